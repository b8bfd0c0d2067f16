"""What an archive holds, and what even a backup leaves out. A test holds that no table is forgotten."""

import re
from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.db import models

from annotation.backups.bundle import read_rows
from annotation.models import Audio, Batch, Output, Recipe, Score, ScoringSettings, Study, StudyMetric
from annotation.models.tokens import new_token
from annotation.quick_sql import Row
from autometrics.options import Options, declared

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
_MAY_NAME_THE_JUDGE = {Recipe: "description", StudyMetric: "problem", Score: "error"}
_AT_ADDRESS = re.compile(r" at https?://\S*[^\s,;.]", re.IGNORECASE)


def portable_rows(rows: "models.QuerySet[Any]") -> Iterator[Row]:
    """All that may pass between installations. The importer applies this too, as it trusts no exporter."""
    if rows.model is Batch:
        rows = rows.filter(status=Batch.Status.IMPORTED)
    columns = [field.attname for field in rows.model._meta.concrete_fields if not _is_withheld(field)]
    for row in read_rows(rows, columns):
        if rows.model is ScoringSettings:
            # An address may hold a password, and a worker would send its own key there, or run the function.
            offered = [name for name, option in declared(Options).items() if option.label]
            row["options"] = {name: value for name, value in row["options"].items() if name in offered}
        elif rows.model is Recipe:
            row["settings"].pop("endpoint", None)
        elif rows.model is Output and isinstance(facts := row["synthesis"], dict) and "error" in facts:
            facts["error"] = _AT_ADDRESS.sub("", str(facts["error"]))
        if column := _MAY_NAME_THE_JUDGE.get(rows.model):
            row[column] = _AT_ADDRESS.sub("", row[column])
        yield row


def _is_withheld(field: "models.Field[Any, Any]") -> bool:
    """An archive neither gives nor sets tokens, raters' identities, or references to tables that it lacks."""
    if isinstance(field.related_model, type):
        return field.related_model._meta.label_lower not in (*SHARED, *IN_ARCHIVE)
    return field.default is new_token or field.name in _PRIVATE.get(field.model._meta.label_lower, ())


def of_study(model: type[models.Model], study_id: int) -> "models.QuerySet[Any]":
    return model._base_manager.filter(**{IN_ARCHIVE[model._meta.label_lower]: study_id})


def used_by(study: Study, shared: type[models.Model]) -> "models.QuerySet[Any]":
    """The audio or recipes that the study's rows refer to."""
    first, *others = (
        of_study(model, study.pk).order_by().values(field.name)
        for model in map(apps.get_model, IN_ARCHIVE)
        for field in model._meta.concrete_fields
        if field.related_model is shared
    )
    return shared._base_manager.filter(pk__in=first.union(*others))


def audio_columns(model: type[models.Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if field.related_model is Audio]
