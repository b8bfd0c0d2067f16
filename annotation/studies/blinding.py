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
