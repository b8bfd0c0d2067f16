"""Who may see and change a study, and keeping an open test blind for those who may be among its raters."""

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
from django.views.decorators.http import require_POST

from annotation import clock
from annotation.models import Item, ListeningTest, Membership, ReadOnlyLink, Study
from annotation.models.tokens import digest_of
from annotation.studies.lifecycle import audio_checked

READ_ONLY_COOKIE = "read-only"

_View = Callable[..., HttpResponseBase]


def visible_studies(user: User | AnonymousUser) -> QuerySet[Study]:
    if user.is_superuser:
        return Study.objects.all()
    return Study.objects.filter(memberships__user=user) if isinstance(user, User) else Study.objects.none()


def is_admin(user: User | AnonymousUser, study: Study) -> bool:
    if not isinstance(user, User):
        return False
    return user.is_superuser or study.memberships.filter(user=user, role=Membership.Role.ADMIN).exists()


def is_visitor(request: HttpRequest, study: Study) -> bool:
    """Of someone who was let in: true if only a read-only link admits them."""
    return not visible_studies(request.user).filter(pk=study.pk).exists()


def live_links() -> QuerySet[ReadOnlyLink]:
    return ReadOnlyLink.objects.filter(expires_at__gt=clock.now(), study__hidden=False)


def with_rows(study: Study, ids: dict[str, Any]) -> dict[str, Any]:
    """The parts of an address, with the study's own batch, system or test in place of its number."""
    owned: dict[str, Any] = {"batch": study.batches, "system": study.systems, "test": study.tests}
    return ids | {name: get_object_or_404(owned[name], pk=ids[name]) for name in owned if name in ids}


def study_reader(view: _View) -> _View:
    """As `study_member`, but a read-only link opens it too. It must change nothing and name no rater."""
    for_members = study_member(view)

    @wraps(view)
    def guarded(request: HttpRequest, slug: str, **arguments: Any) -> HttpResponseBase:
        token = request.COOKIES.get(READ_ONLY_COOKIE)
        if token and (link := live_links().filter(digest=digest_of(token), study__slug=slug).first()):
            return view(request, audio_checked(link.study), **with_rows(link.study, arguments))
        return for_members(request, slug, **arguments)

    return guarded


def study_member(view: _View) -> _View:
    """Gives the view the study and the rows that the address names. To others the study does not exist."""

    @wraps(view)
    def guarded(request: HttpRequest, slug: str, **arguments: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            # Logging in ends in a GET, which the address of a button may not take.
            is_form = request.method == "POST"
            return redirect_to_login(reverse("study", args=[slug]) if is_form else request.get_full_path())
        study = audio_checked(get_object_or_404(visible_studies(request.user), slug=slug))
        return view(request, study, **with_rows(study, arguments))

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


def admin_action(view: _View) -> _View:
    """As `study_admin`, for an address that only a form is posted to."""
    return require_POST(study_admin(view))


def must_stay_blind(request: HttpRequest, study: Study, items: QuerySet[Item]) -> bool:
    return _is_being_heard(study, items) and not is_admin(request.user, study)


def may_see_answers(user: User | AnonymousUser, test: ListeningTest) -> bool:
    """A test's answers name each clip's system, and another test may still be playing those clips.

    Colleagues often rate, and the answers would tell them which system they had heard.
    """
    is_over = test.status == ListeningTest.Status.CLOSED and not _is_being_heard(test.study, test.items.all())
    return is_over or is_admin(user, test.study)


def items_open_to(user: User | AnonymousUser, study: Study) -> QuerySet[Item]:
    """Those whose clips this reader may hear together with their systems' names."""
    if is_admin(user, study):
        return study.items.all()
    return study.items.exclude(pk__in=Item.objects.filter(tests__in=_unfinished_tests(study)))


def _unfinished_tests(study: Study) -> QuerySet[ListeningTest]:
    return study.tests.filter(status__in=["preparing", "open"])


def _is_being_heard(study: Study, items: QuerySet[Item]) -> bool:
    return _unfinished_tests(study).filter(items__in=items).exists()


def keep_blind(request: HttpRequest, study: Study, items: QuerySet[Item]) -> None:
    if must_stay_blind(request, study, items):
        raise PermissionDenied(
            "While a listening test is open, only admins can see which system made a clip."
        )
