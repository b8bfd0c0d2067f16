"""The reads behind every rater's request."""

from typing import cast

from django.db import connection
from django.http import Http404

from annotation.models import Audio, Item, ListeningTest, Rater, Sitting, Study, Trial, Turn
from annotation.quick_sql import select_joined, select_rows


def find_rater(token: str) -> Rater:
    """With their test and study."""
    source = (
        "FROM annotation_rater JOIN annotation_listeningtest ON annotation_listeningtest.id = test_id "
        "JOIN annotation_study ON annotation_study.id = study_id WHERE annotation_rater.token = %s"
    )
    for rater, test, study in select_joined([Rater, ListeningTest, Study], source, token):
        rater.test, test.study = test, study
        return cast(Rater, rater)
    raise Http404


def last_sitting(rater: Rater) -> Sitting | None:
    for sitting in select_rows(Sitting, "rater_id = %s ORDER BY number DESC LIMIT 1", rater.pk):
        sitting.rater = rater
        return sitting
    return None


def find_trial(token: str) -> Trial:
    """With its sitting, rater and test."""
    source = (
        "FROM annotation_trial JOIN annotation_sitting ON annotation_sitting.id = sitting_id "
        "JOIN annotation_rater ON annotation_rater.id = rater_id "
        "JOIN annotation_listeningtest ON annotation_listeningtest.id = test_id "
        "WHERE annotation_trial.token = %s"
    )
    for trial, sitting, rater, test in select_joined([Trial, Sitting, Rater, ListeningTest], source, token):
        trial.sitting, sitting.rater, rater.test = sitting, rater, test
        return cast(Trial, trial)
    raise Http404


def locked_sitting(pk: int) -> Sitting | None:
    """SQLite needs no row lock: its transactions hold the whole database."""
    lock = " FOR UPDATE" if connection.features.has_select_for_update else ""
    return next(iter(select_rows(Sitting, f"id = %s{lock}", pk)), None)


def trial_at(sitting: Sitting, position: int) -> Trial | None:
    for trial in select_rows(Trial, "sitting_id = %s AND position = %s", sitting.pk, position):
        trial.sitting = sitting
        return trial
    return None


def conversation(item_id: int) -> tuple[Item, list[Turn]]:
    source = (
        "FROM annotation_item LEFT JOIN annotation_turn ON item_id = annotation_item.id "
        "WHERE annotation_item.id = %s ORDER BY position"
    )
    rows = select_joined([Item, Turn], source, item_id)
    return rows[0][0], [turn for _, turn in rows if turn]


def audio_of_clip(clip_id: int) -> Audio:
    return select_rows(Audio, "sha256 = (SELECT audio_id FROM annotation_clip WHERE id = %s)", clip_id)[0]
