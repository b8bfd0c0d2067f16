"""Showing a study to people who have no account: a read-only link, or a page of samples."""

import tempfile
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from annotation.accounts.members import make_read_only_link, revoke_read_only_link
from annotation.form_parts import errors_on, form_fields
from annotation.links import is_local, public_url
from annotation.models import Study
from annotation.models.tokens import digest_of
from annotation.pages.navigation import render_page
from annotation.pages.samples import SamplePage
from annotation.studies.access import (
    READ_ONLY_COOKIE,
    admin_action,
    keep_blind,
    live_links,
    study_member,
)
from autometrics.options import SampleOptions


class LinkForm(forms.Form):
    label = forms.CharField(label="Whom it is for", max_length=150, required=False, help_text="Optional.")
    days = forms.IntegerField(label="Days until it expires", min_value=1, max_value=366, initial=30)


class SamplesForm(forms.Form):
    def __init__(self, study: Study, query: QueryDict | None = None) -> None:
        super().__init__(query, initial=vars(SampleOptions()))
        self.fields = form_fields(SampleOptions)
        del self.fields["sets"]
        self.fields["systems"] = forms.MultipleChoiceField(
            # A name alone could mean a later version too.
            choices=[(f"{system.name} (v{system.version})", system.label) for system in study.systems.all()],
            required=False,
            widget=forms.CheckboxSelectMultiple,
            help_text="Leave empty to show all that are in use.",
        )


@study_member
def download_samples(request: HttpRequest, study: Study) -> HttpResponseBase:
    form = SamplesForm(study, request.GET)
    with errors_on(form):
        if form.is_valid():
            return samples_response(request, study, SampleOptions(**form.cleaned_data))
    return share_page(request, study, samples_form=form)


def samples_response(request: HttpRequest, study: Study, options: SampleOptions) -> FileResponse:
    keep_blind(request, study, study.items.all())
    page, file = SamplePage(study, options), tempfile.TemporaryFile()  # noqa: SIM115  The response closes it.
    page.write_zip(file)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename="samples.zip")


@never_cache
@admin_action
def make_link(request: HttpRequest, study: Study) -> HttpResponse:
    form = LinkForm(request.POST)
    if not form.is_valid():
        return share_page(request, study, link_form=form)
    token = make_read_only_link(study, by=cast(User, request.user), **form.cleaned_data)
    return share_page(request, study, link=public_url(request, reverse("read_only_link", args=[token])))


@admin_action
def revoke_link(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    revoke_read_only_link(get_object_or_404(study.read_only_links, pk=pk), by=request.user)
    messages.success(request, "The link is revoked. It has stopped working, for those who opened it too.")
    return redirect("share", study.slug)


@require_safe
@never_cache
def open_link(request: HttpRequest, token: str) -> HttpResponse:
    """The secret moves into a cookie, so visitors read the members' own pages, and no address holds it."""
    if not (link := live_links().filter(digest=digest_of(token)).first()):
        return render(request, "studies/dead_link.html", status=404)
    response = redirect(link.study)
    response.set_cookie(
        READ_ONLY_COOKIE,
        token,
        expires=link.expires_at,
        path=link.study.get_absolute_url(),
        secure=request.is_secure(),
        httponly=True,
        samesite="Lax",
    )
    return response


def share_page(request: HttpRequest, study: Study, **context: Any) -> HttpResponse:
    usual = {
        "links": live_links().filter(study=study).select_related("made_by").order_by("pk"),
        "link_form": LinkForm(),
        "samples_form": SamplesForm(study),
        "is_local": is_local(public_url(request, "/")),
    }
    return render_page(request, study, "studies/share.html", **usual | context)
