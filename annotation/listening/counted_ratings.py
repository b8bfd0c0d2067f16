"""Whose ratings count, and reading them for analysis."""

from collections.abc import Mapping, Sequence

import numpy as np
from django.db import connection
from django.db.models import Case, F, IntegerField, Q, QuerySet, When
from django.db.models.functions import Coalesce

from annotation.listening.kinds.base import kind_of, main_questions
from annotation.listening.planning.plans import ANCHORS
from annotation.models import Clip, ListeningTest, Rating, Sitting
from annotation.stats.table import Answers, RaterCounts, RatingTable, joint_codes
from autometrics.reading.layouts.sets import id_in_set

_UNPROVEN = "Has not yet passed a check"


def not_excluded(prefix: str = "") -> Q:
    """A filter on sittings; `prefix` is the path to them from another model, such as `trial__sitting__`."""
    fields = {"exclusion": "", "rater__exclusion": "", "rater__preview": False}
    return Q(**{prefix + name: value for name, value in fields.items()})


def counting(prefix: str = "") -> Q:
    """Sittings whose ratings count. Without the last rule, leaving early would dodge the checks."""
    finished = Q(**{f"{prefix}finished_at__isnull": False})
    passing = Q(**{f"{prefix}checks_passed__gt": F(f"{prefix}checks_failed")})
    return not_excluded(prefix) & (finished | passing)


def counted_ratings(test: ListeningTest) -> QuerySet[Rating]:
    """Of the systems' own clips, and so without MUSHRA's anchors."""
    scored = Rating.objects.filter(clip__test=test, clip__variant=Clip.Variant.PLAIN, counted=True)
    return scored.filter(counting("trial__sitting__"))


def why_not_counted(sitting: Sitting) -> str:
    """The rule of `counting` in words; empty when the sitting counts."""
    if reason := sitting.rater.exclusion or sitting.exclusion:
        return reason
    return "" if sitting.finished_at or sitting.checks_passed > sitting.checks_failed else _UNPROVEN


def rater_tally(test: ListeningTest) -> RaterCounts:
    sittings = Sitting.objects.filter(rater__test=test, rater__preview=False, answered__gt=0)
    return RaterCounts.of(
        (each.rater_id, not why_not_counted(each), each.rater.exclusion or each.exclusion)
        for each in sittings.select_related("rater")
    )


def load_answers(
    test: ListeningTest, ratings: QuerySet[Rating], keys: Sequence[str], names: Mapping[int, str]
) -> Answers:
    """The scored answers to these questions. `names` has those of the systems and anchors, by id."""
    rated = Case(
        *(When(clip__variant=variant, then=pk) for variant, pk in ANCHORS.items()),
        default=F("clip__output__system"),
        output_field=IntegerField(),
    )
    other = Coalesce("versus__output__system", rated, output_field=IntegerField())
    asked = Case(*(When(question=key, then=code) for code, key in enumerate(keys)))
    rows = ratings.filter(counted=True, question__in=keys).values_list(
        "trial__sitting", "trial", "slot", rated, other, "clip__output__item", "value", asked
    )
    with connection.cursor() as cursor:  # the ORM would convert each computed cell in Python
        cursor.execute(*rows.query.sql_with_params())
        columns = np.fromiter(cursor, dtype=np.dtype((np.int64, 8)))
    sitting_id, trial, slot, system_id, other_id, item_id, value, question = columns.T

    # Read after the ratings, so that a sitting begun meanwhile is not missing.
    sittings = Sitting.objects.filter(rater__test=test)
    pseudonyms = {each.pk: each.rater.pseudonym for each in sittings.select_related("rater")}
    kept = np.isin(sitting_id, list(sittings.filter(counting()).values_list("pk", flat=True)))
    item_keys = {
        pk: id_in_set(key, name) for pk, key, name in test.study.items.values_list("pk", "key", "test_set")
    }
    sitting_ids, sitting = np.unique(sitting_id, return_inverse=True)
    raters, rater = np.unique([pseudonyms[pk] for pk in sitting_ids.tolist()], return_inverse=True)
    system_ids = np.union1d(system_id, other_id)
    item_ids, item = np.unique(item_id, return_inverse=True)
    table = RatingTable(
        rater=rater[sitting],
        system=np.searchsorted(system_ids, system_id),
        item=item,
        score=value.astype(np.float64),
        system_names=tuple(names[pk] for pk in system_ids.tolist()),
        rater_names=tuple(raters.tolist()),
        item_names=tuple(item_keys[pk] for pk in item_ids.tolist()),
        versus=np.searchsorted(system_ids, other_id) if kind_of(test).compares else None,
    )
    return Answers(table, keys, question.copy(), joint_codes(trial, slot), kept)


def headline_ratings(test: ListeningTest, *which: Q) -> RatingTable:
    """The main score of each hearing that counts."""
    keys, labels = main_questions(test), {system.pk: system.label for system in test.systems.all()}
    return load_answers(test, counted_ratings(test).filter(*which), keys, labels).scores(keys, kept_only=True)
