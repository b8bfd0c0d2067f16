"""Keeping an open listening test blind for those who may be among its raters."""

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest

from annotation.access import is_admin
from annotation.models import Item, Study

__all__ = ["keep_blind", "must_stay_blind"]


def must_stay_blind(request: HttpRequest, study: Study, items: QuerySet[Item]) -> bool:
    being_heard = study.tests.filter(status__in=["preparing", "open"], items__in=items)
    return being_heard.exists() and not is_admin(request.user, study)


def keep_blind(request: HttpRequest, study: Study, items: QuerySet[Item]) -> None:
    if must_stay_blind(request, study, items):
        raise PermissionDenied(
            "While a listening test is open, only admins can see which system made a clip."
        )
