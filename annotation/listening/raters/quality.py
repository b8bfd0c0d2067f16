"""The evidence on each rater of a test, for the admin who decides whose ratings count."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Coalesce

from annotation.listening.kinds.base import kind_of, main_questions
from annotation.listening.raters.progress import RaterProgress, rater_progress
from annotation.models import Clip, ListeningTest, Rating, Trial
from annotation.stats.flags import Agreement, flag_raters
from annotation.stats.table import RatingTable, joint_codes
from autometrics.ordering import group_values

# The post-screening rule of ITU-R BS.1534-3.
_REFERENCE_SCORE = 90
_REFERENCE_MISSES_PERCENT = 15


class Passes(NamedTuple):
    passed: int
    taken: int


class Consistency(NamedTuple):
    answers: int
    mean_difference: float
    """Between a repeated answer and the first, in points of the scale."""


class HiddenReference(NamedTuple):
    missed: int
    heard: int

    @property
    def flagged(self) -> bool:
        return 100 * self.missed > _REFERENCE_MISSES_PERCENT * self.heard


@dataclass(frozen=True)
class RaterQuality:
    progress: RaterProgress
    consistency: Consistency | None
    agreement: Agreement | None
    hidden_reference: HiddenReference | None
    checks: dict[str, Passes]
    median_seconds: float | None

    @property
    def flagged(self) -> bool:
        return any(advice and advice.flagged for advice in (self.agreement, self.hidden_reference))


def rater_quality(test: ListeningTest) -> list[RaterQuality]:
    """The same few queries, however many raters there are."""
    answered = Trial.objects.filter(sitting__rater__test=test, submitted_at__isnull=False)
    times = answered.filter(purpose=Trial.Purpose.SCORED).values_list("sitting__rater", "seconds_taken")
    seconds = {pk: median(each) for pk, each in _by_rater(times.iterator(10_000)).items()}
    checks = _checks(answered)
    agreement, consistency = _agreement_and_consistency(test)
    missed = _hidden_reference(test) if kind_of(test).hidden_reference else {}
    rows = {progress.rater.pk: progress for progress in rater_progress(test)}
    return [
        RaterQuality(row, consistency.get(pk), agreement.get(pk), missed.get(pk), checks[pk], seconds.get(pk))
        for pk, row in rows.items()
    ]


def _agreement_and_consistency(test: ListeningTest) -> tuple[dict[int, Agreement], dict[int, Consistency]]:
    """By rater id. Excluded raters take part, so that excluding one never raises a flag on the next."""
    kind, keys = kind_of(test), [question["key"] for question in test.questions]
    wanted = Q(counted=True) | Q(trial__purpose=Trial.Purpose.REPEAT)
    stored = Rating.objects.filter(wanted, clip__test=test).annotate(other=Coalesce(F("versus"), F("clip")))
    # Raters who are always right have equal scores, so in a choice it is their picks that must agree.
    answer, widest_gap = ("choice", 1) if kind.has_options else ("value", np.inf)
    rows = stored.values_list("trial__sitting__rater", "clip", "other", answer, "counted", "question")
    coded = ((*row[:-1], keys.index(row[-1])) for row in rows.iterator(10_000))
    rater, clip, other, value, counted, question = np.fromiter(coded, dtype=np.dtype((np.int64, 6))).T
    # The clip or, in a kind that compares, the pair of clips whichever way round.
    unit = joint_codes(np.minimum(clip, other), np.maximum(clip, other))
    score = value.astype(np.float64)
    if kind.compares:
        # Every second pair faces the other way. If all faced one way, a rater who rightly preferred
        # the better system every time would have scores that are all equal.
        score *= np.where((clip > other) == (unit % 2 == 0), 1, -1)
    table, is_first = RatingTable(rater, np.zeros_like(unit), unit, score, system_names=("",)), counted == 1
    is_main = np.isin(question, [keys.index(key) for key in main_questions(test)])
    agreement = flag_raters(table.select(is_first & is_main))

    asked = joint_codes(joint_codes(rater, unit), question)
    first = np.full(len(asked), np.nan)
    first[asked[is_first]] = score[is_first]
    gaps = np.abs(score - first[asked]).clip(max=widest_gap)
    again = ~is_first & ~np.isnan(gaps)
    repeats = _by_rater(zip(rater[again].tolist(), gaps[again].tolist(), strict=True))
    return agreement, {pk: Consistency(len(each), fmean(each)) for pk, each in repeats.items()}


def _checks(answered: QuerySet[Trial]) -> dict[int, dict[str, Passes]]:
    # A gold check that takes two pages is marked on one of them.
    groups = answered.filter(passed__isnull=False).values_list("sitting__rater", "purpose")
    checks: dict[int, dict[str, Passes]] = defaultdict(dict)
    counted = groups.annotate(passes=Count("pk", filter=Q(passed=True)), taken=Count("pk"))
    for rater, purpose, passes, taken in counted:
        checks[rater][purpose] = Passes(passes, taken)
    return checks


def _by_rater(rows: Iterable[tuple[int, float | None]]) -> dict[int, list[float]]:
    return group_values((rater, value or 0.0) for rater, value in rows)


def _hidden_reference(test: ListeningTest) -> dict[int, HiddenReference]:
    ratings = Rating.objects.filter(
        counted=True,
        question=test.questions[0]["key"],
        clip__test=test,
        clip__variant=Clip.Variant.PLAIN,
        clip__output__system=test.reference_system_id,
    )
    counted = ratings.values_list("trial__sitting__rater").annotate(
        missed=Count("pk", filter=Q(value__lt=_REFERENCE_SCORE)), heard=Count("pk")
    )
    return {rater: HiddenReference(missed, heard) for rater, missed, heard in counted}
