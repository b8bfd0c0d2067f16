"""What becomes of each table in a backup and in an archive. A test holds that none is forgotten."""

from typing import Any

from django.db import models

from annotation.models import Audio
from annotation.models.tokens import new_token

SHARED = ("annotation.audio", "annotation.recipe")
"""Rows that belong to no one study. An archive holds those that its study refers to."""

# Each with its path to the study, and after every table that it refers to, inside JSON too.
IN_ARCHIVE = {
    "annotation.study": "pk",
    "annotation.batch": "study",
    "annotation.item": "study",
    "annotation.speakerprompt": "item__study",
    "annotation.turn": "item__study",
    "annotation.system": "study",
    "annotation.output": "system__study",
    "annotation.scoringsettings": "study",
    "annotation.studymetric": "study",
    "annotation.score": "output__system__study",
    "annotation.listeningtest": "study",
    "annotation.listeningtest_systems": "listeningtest__study",
    "annotation.listeningtest_items": "listeningtest__study",
    "annotation.clip": "test__study",
    "annotation.recording": "test__study",
    "annotation.rater": "test__study",
    "annotation.sitting": "rater__test__study",
    "annotation.trial": "sitting__rater__test__study",
    "annotation.rating": "clip__test__study",
    "annotation.auditentry": "study",
}
IN_BACKUP_ONLY = {
    "auth.user",
    "annotation.apitoken",
    "annotation.cachedresult",
    "annotation.cachedresult_studies",
    "annotation.invitation",
    "annotation.job",
    "annotation.membership",
    "annotation.ratingsfile",
    "annotation.readonlylink",
}
# Throttles, cached figures, browser sessions, and Django's permission tables, which Earwitness does not use.
IN_NEITHER = {
    "annotation.attemptcount",
    "annotation.cachedfigures",
    "annotation.changemark",
    "auth.group",
    "auth.group_permissions",
    "auth.permission",
    "auth.user_groups",
    "auth.user_user_permissions",
    "contenttypes.contenttype",
    "sessions.session",
}
_PRIVATE = {
    "annotation.listeningtest": {"completion_code", "screen_out_code"},
    "annotation.rater": {
        "label",
        "prolific_pid",
        "prolific_study",
        "prolific_session",
        "prolific_fingerprint",
    },
}


def is_withheld(field: "models.Field[Any, Any]") -> bool:
    """An archive neither gives nor sets tokens, raters' identities, or references to tables that it lacks."""
    if isinstance(field.related_model, type):
        return field.related_model._meta.label_lower not in (*SHARED, *IN_ARCHIVE)
    return field.default is new_token or field.name in _PRIVATE.get(field.model._meta.label_lower, ())


def of_study(model: type[models.Model], study_id: int) -> "models.QuerySet[Any]":
    return model._base_manager.filter(**{IN_ARCHIVE[model._meta.label_lower]: study_id})


def audio_columns(model: type[models.Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if field.related_model is Audio]
