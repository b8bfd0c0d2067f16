"""Logging in, passwords, and the pages on a study's members and its log."""

from contextlib import suppress
from datetime import timedelta
from typing import Any, cast

from django import forms
from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth import views as auth_views
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, UserCreationForm
from django.contrib.auth.models import User
from django.contrib.messages.views import SuccessMessageMixin
from django.core.exceptions import NON_FIELD_ERRORS
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import include, path, reverse, reverse_lazy
from django.views.decorators.cache import never_cache

from annotation import throttle
from annotation.accounts import members
from annotation.form_parts import errors_as_messages, errors_on
from annotation.links import public_url
from annotation.models import Membership, Study
from annotation.models.tokens import digest_of
from annotation.studies.access import admin_action, is_admin, study_admin
from autometrics.errors import InputError

_ENTRIES_ON_PAGE = 100
_THROTTLED = "throttled"
_LOGIN_MINUTES = 15
_PASSWORD_HELP = "At least 8 characters, and not a common password."
_ROLE = forms.ChoiceField(choices=Membership.Role.choices, initial=Membership.Role.RESEARCHER)


class LoginForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        if self.errors or self.request is None:
            return self.cleaned_data
        limits = {
            f"login from {throttle.client_address(self.request)}": settings.LOGINS_PER_ADDRESS,
            f"login as {self.cleaned_data['username']}": settings.LOGINS_PER_ACCOUNT,
        }
        counted = []
        for name, limit in limits.items():
            if not throttle.allow(name, limit=limit, window=timedelta(minutes=_LOGIN_MINUTES)):
                break
            counted.append(name)
        # A wrong password raises here, and so is the only attempt that stays counted.
        cleaned = super().clean() if len(counted) == len(limits) else None
        for name in counted:
            throttle.refund(name)
        if cleaned is None:
            message = f"Too many failed logins. Try again in {_LOGIN_MINUTES} minutes."
            raise forms.ValidationError(message, _THROTTLED)
        return cleaned


class PasswordForm(PasswordChangeForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = _PASSWORD_HELP


class MemberForm(forms.Form):
    username = forms.CharField(max_length=150)
    role = _ROLE


class InvitationForm(forms.Form):
    colleague = forms.CharField(label="Their name", max_length=150)
    role = _ROLE


class LoginView(auth_views.LoginView):
    form_class = LoginForm

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_invalid(form)
        if form.has_error(NON_FIELD_ERRORS, _THROTTLED):
            response.status_code = 429
        return response


class PasswordView(SuccessMessageMixin[PasswordForm], auth_views.PasswordChangeView):
    form_class = PasswordForm
    template_name = "accounts/password.html"
    success_url = reverse_lazy("study_list")
    success_message = "Your password is changed, and your other browsers are logged out."


@study_admin
def show_members(request: HttpRequest, study: Study) -> HttpResponse:
    form = MemberForm(request.POST or None)
    if form.is_valid():
        with errors_on(form, "username"):
            members.add_member(study, by=request.user, **form.cleaned_data)
            return redirect("members", study.slug)
    return _members_page(request, study, member_form=form)


@admin_action
def change_member(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    member, role = get_object_or_404(study.memberships, pk=pk), request.POST.get("role", "")
    with errors_as_messages(request):
        if "remove" in request.POST:
            members.remove_member(member, by=request.user)
        elif role in Membership.Role.values:
            members.change_role(member, role, by=request.user)
        else:
            raise InputError("A member is an admin or a researcher.")
    return redirect("members", study.slug) if is_admin(request.user, study) else redirect("study_list")


@never_cache
@admin_action
def invite(request: HttpRequest, study: Study) -> HttpResponse:
    form = InvitationForm(request.POST, prefix="invite")
    if not form.is_valid():
        return _members_page(request, study, invitation_form=form)
    token = members.invite(study, by=cast(User, request.user), **form.cleaned_data)
    link = public_url(request, reverse("invitation", args=[token]))
    return _members_page(request, study, link=link, colleague=form.cleaned_data["colleague"])


@admin_action
def cancel_invitation(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    members.cancel_invitation(get_object_or_404(study.invitations, pk=pk), by=request.user)
    return redirect("members", study.slug)


@never_cache
def accept_invitation(request: HttpRequest, token: str) -> HttpResponse:
    if invitation := members.open_invitations().filter(digest=digest_of(token)).first():
        form = UserCreationForm[User](request.POST or None)
        form.fields["password1"].help_text = _PASSWORD_HELP
        if not form.is_valid():
            return render(request, "accounts/invitation.html", {"invitation": invitation, "form": form})
        with suppress(InputError):  # someone else has just used the link
            members.accept_invitation(invitation, newcomer := form.save(commit=False))
            login(request, newcomer)
            return redirect(invitation.study)
    return render(request, "accounts/spent.html", status=404)


@study_admin
def show_log(request: HttpRequest, study: Study) -> HttpResponse:
    page = Paginator(study.audit_entries.all(), _ENTRIES_ON_PAGE).get_page(request.GET.get("page"))
    return render(request, "accounts/log.html", {"study": study, "page": page})


def _members_page(request: HttpRequest, study: Study, **context: Any) -> HttpResponse:
    usual = {
        "study": study,
        "members": study.memberships.select_related("user").order_by("role", "user__username"),
        "invitations": members.open_invitations().filter(study=study),
        "days": members.INVITATION_LIFE.days,
        "member_form": MemberForm(),
        "invitation_form": InvitationForm(prefix="invite"),
    }
    return render(request, "accounts/members.html", usual | context)


_study_pages = [
    path("members/", show_members, name="members"),
    path("members/<int:pk>/", change_member, name="member"),
    path("invitations/", invite, name="invite"),
    path("invitations/<int:pk>/cancel/", cancel_invitation, name="cancel_invitation"),
    path("log/", show_log, name="study_log"),
]

urlpatterns = [
    path("login/", LoginView.as_view(), name="login"),
    path("logout/", auth_views.LogoutView.as_view(), name="logout"),
    path("password/", PasswordView.as_view(), name="password"),
    path("invitation/<slug:token>/", accept_invitation, name="invitation"),
    path("studies/<str:slug>/", include(_study_pages)),
]
