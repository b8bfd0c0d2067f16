"""The evidence on each rater of a test, for the admin who decides whose ratings count."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

import numpy as np
from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Coalesce
from numpy.typing import NDArray

from annotation.listening import checks as all_checks
from annotation.listening.kinds.base import kind_of, questions_of
from annotation.listening.raters.progress import RaterProgress, rater_progress
from annotation.models import Clip, ListeningTest, Rating, Trial
from annotation.stats.flags import Agreement, flag_raters
from annotation.stats.table import Codes, Floats, RatingTable, joint_codes

CHECKS = tuple(name for name, each in (all_checks.CHECKS | all_checks.SCREENING).items() if each.is_marked)
# The post-screening rule of ITU-R BS.1534-3.
_REFERENCE_SCORE = 90
_REFERENCE_MISSES_PERCENT = 15


@dataclass(frozen=True)
class Consistency:
    answers: int
    mean_difference: float
    """Between a repeated answer and the first, in points of the scale."""


@dataclass(frozen=True, eq=False)
class _Answers:
    rater: Codes
    unit: Codes
    """The clip or, in a kind that compares, the pair of clips whichever way round."""
    question: Codes
    score: Floats
    repeated: NDArray[np.bool_]


def agreement_and_consistency(test: ListeningTest) -> tuple[dict[int, Agreement], dict[int, Consistency]]:
    """By rater id. Excluded raters take part, so that excluding one never raises a flag on the next."""
    keys = [question.key for question in questions_of(test)]
    answers = _load(test, keys)
    headline = [code for code, key in enumerate(keys) if key in kind_of(test).headline] or [0]
    one_system = np.zeros_like(answers.unit)
    table = RatingTable(answers.rater, one_system, answers.unit, answers.score, system_names=("",))
    scored = ~answers.repeated & np.isin(answers.question, headline)
    return flag_raters(table.select(scored)), _consistency(
        answers, 1 if kind_of(test).has_options else np.inf
    )


def _load(test: ListeningTest, keys: list[str]) -> _Answers:
    wanted = Q(counted=True) | Q(trial__purpose=Trial.Purpose.REPEAT)
    stored = Rating.objects.filter(wanted, clip__test=test).annotate(other=Coalesce(F("versus"), F("clip")))
    # Raters who are always right have equal scores, so in a choice it is their picks that must agree.
    answer = "choice" if kind_of(test).has_options else "value"
    rows = stored.values_list("trial__sitting__rater", "clip", "other", answer, "counted", "question")
    coded = ((*row[:-1], keys.index(row[-1])) for row in rows.iterator(10_000))
    rater, clip, other, value, counted, question = np.fromiter(coded, dtype=np.dtype((np.int64, 6))).T
    unit = joint_codes(np.minimum(clip, other), np.maximum(clip, other))
    score = value.astype(np.float64)
    if kind_of(test).compares:
        # Every second pair faces the other way. If all faced one way, a rater who rightly preferred
        # the better system every time would have scores that are all equal.
        score *= np.where((clip > other) == (unit % 2 == 0), 1, -1)
    return _Answers(rater, unit, question, score, repeated=counted == 0)


def _consistency(answers: _Answers, widest_gap: float) -> dict[int, Consistency]:
    asked = joint_codes(joint_codes(answers.rater, answers.unit), answers.question)
    first = np.full(len(asked), np.nan)
    first[asked[~answers.repeated]] = answers.score[~answers.repeated]
    again = answers.repeated & ~np.isnan(first[asked])
    raters, rater, counts = np.unique(answers.rater[again], return_inverse=True, return_counts=True)
    totals = np.bincount(rater, np.abs(answers.score[again] - first[asked[again]]).clip(max=widest_gap))
    return {
        int(pk): Consistency(int(count), float(total / count))
        for pk, count, total in zip(raters, counts, totals, strict=True)
    }


@dataclass(frozen=True)
class Passes:
    passed: int
    taken: int


@dataclass(frozen=True)
class HiddenReference:
    missed: int
    heard: int

    @property
    def flagged(self) -> bool:
        return 100 * self.missed > _REFERENCE_MISSES_PERCENT * self.heard


@dataclass(frozen=True)
class RaterQuality:
    progress: RaterProgress
    checks: dict[str, Passes]
    median_seconds: float | None
    consistency: Consistency | None
    agreement: Agreement | None
    hidden_reference: HiddenReference | None

    @property
    def flagged(self) -> bool:
        return any(advice and advice.flagged for advice in (self.agreement, self.hidden_reference))


def rater_quality(test: ListeningTest) -> list[RaterQuality]:
    """The same few queries, however many raters there are."""
    answered = Trial.objects.filter(sitting__rater__test=test, submitted_at__isnull=False)
    checks, seconds = _checks(answered), _median_seconds(answered)
    agreement, consistency = agreement_and_consistency(test)
    hidden_reference = _hidden_reference(test) if kind_of(test).hidden_reference else {}
    return [
        RaterQuality(
            progress=progress,
            checks=checks.get(progress.rater.pk, {}),
            median_seconds=seconds.get(progress.rater.pk),
            consistency=consistency.get(progress.rater.pk),
            agreement=agreement.get(progress.rater.pk),
            hidden_reference=hidden_reference.get(progress.rater.pk),
        )
        for progress in rater_progress(test)
    ]


def _checks(answered: QuerySet[Trial]) -> dict[int, dict[str, Passes]]:
    # A gold check that takes two pages is marked on one of them.
    groups = answered.filter(purpose__in=CHECKS, passed__isnull=False).values_list(
        "sitting__rater", "purpose"
    )
    checks: dict[int, dict[str, Passes]] = defaultdict(dict)
    counted = groups.annotate(passes=Count("pk", filter=Q(passed=True)), taken=Count("pk"))
    for rater, purpose, passes, taken in counted:
        checks[rater][purpose] = Passes(passes, taken)
    return checks


def _median_seconds(answered: QuerySet[Trial]) -> dict[int, float]:
    times = defaultdict(list)
    scored = answered.filter(purpose=Trial.Purpose.SCORED)
    for rater, seconds in scored.values_list("sitting__rater", "seconds_taken").iterator(10_000):
        times[rater].append(seconds or 0.0)
    return {rater: median(seconds) for rater, seconds in times.items()}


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
