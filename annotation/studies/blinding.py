"""Keeping an open listening test blind for those who may be among its raters."""

from django.contrib.auth.models import AnonymousUser, User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest

from annotation.models import Item, ListeningTest, Study
from annotation.studies.access import is_admin


def must_stay_blind(request: HttpRequest, study: Study, items: QuerySet[Item]) -> bool:
    return _is_being_heard(study, items) and not is_admin(request.user, study)


def may_see_answers(user: User | AnonymousUser, test: ListeningTest) -> bool:
    """A test's answers name each clip's system, and another test may still be playing those clips."""
    is_over = test.status == ListeningTest.Status.CLOSED and not _is_being_heard(test.study, test.items.all())
    return is_over or is_admin(user, test.study)


def _is_being_heard(study: Study, items: QuerySet[Item]) -> bool:
    return study.tests.filter(status__in=["preparing", "open"], items__in=items).exists()


def keep_blind(request: HttpRequest, study: Study, items: QuerySet[Item]) -> None:
    if must_stay_blind(request, study, items):
        raise PermissionDenied(
            "While a listening test is open, only admins can see which system made a clip."
        )
