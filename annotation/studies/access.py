"""Who may see and change a study."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.models import AnonymousUser, User
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import reverse

from annotation.models import Membership, Study

_View = Callable[..., HttpResponseBase]


def visible_studies(user: User | AnonymousUser) -> QuerySet[Study]:
    if user.is_superuser:
        return Study.objects.all()
    return Study.objects.filter(memberships__user=user) if isinstance(user, User) else Study.objects.none()


def is_admin(user: User | AnonymousUser, study: Study) -> bool:
    if not isinstance(user, User):
        return False
    return user.is_superuser or study.memberships.filter(user=user, role=Membership.Role.ADMIN).exists()


def study_member(view: _View) -> _View:
    """Turn the URL's `slug` into the view's second argument. To others the study does not exist."""

    @wraps(view)
    def guarded(request: HttpRequest, slug: str, **arguments: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            # Logging in ends in a GET, which the address of a button may not take.
            is_form = request.method == "POST"
            return redirect_to_login(reverse("study", args=[slug]) if is_form else request.get_full_path())
        return view(request, get_object_or_404(visible_studies(request.user), slug=slug), **arguments)

    return guarded


def study_admin(view: _View) -> _View:
    """As `study_member`, for the study's admins alone."""

    @study_member
    @wraps(view)
    def guarded(request: HttpRequest, study: Study, **arguments: Any) -> HttpResponseBase:
        if not is_admin(request.user, study):
            raise PermissionDenied("Only this study's admins can do that.")
        return view(request, study, **arguments)

    return guarded
