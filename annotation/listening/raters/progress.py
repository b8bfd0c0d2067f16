"""What an admin sees of each rater: their progress, the evidence on their ratings, and whether to pay."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from django.db.models import Count, F, Q, QuerySet, Sum
from django.db.models.functions import Coalesce

from annotation import clock
from annotation.listening.checks.attention import has_spoken_instructions
from annotation.listening.kinds.base import kind_of, main_questions
from annotation.listening.pool import IDLE_AFTER
from annotation.listening.sitting.joining import completion_of, was_cut_off
from annotation.models import Clip, ListeningTest, Rater, Rating, Sitting, Trial
from annotation.records import Record, csv_pieces
from annotation.stats.flags import Agreement, flag_raters
from annotation.stats.table import RatingTable, joint_codes
from autometrics.ordering import group_values

_COLUMNS = (
    *("rater", "name", "prolific_pid", "prolific_study", "prolific_session", "code"),
    *("finished", "sittings_finished", "minutes", "attention_failures", "advice", "why"),
)
_FAILURES_THAT_ALLOW_REJECTION = 2
# The post-screening rule of ITU-R BS.1534-3.
_REFERENCE_SCORE = 90
_REFERENCE_MISSES_PERCENT = 15


class RaterProgress:
    def __init__(self, rater: Rater, sittings: list[Sitting]) -> None:
        self.rater, self.sittings = rater, sittings
        self.last_sitting = sittings[-1] if sittings else None
        self.answered = sum(sitting.answered for sitting in sittings)
        self.planned = sum(sitting.length for sitting in sittings)
        self.checks_passed = sum(sitting.checks_passed for sitting in sittings)
        self.checks_failed = sum(sitting.checks_failed for sitting in sittings)
        excluded = [sitting for sitting in sittings if sitting.exclusion]
        self.exclusion = rater.exclusion or (excluded[0].exclusion if excluded else "")
        # False once none of their ratings count. A rater can have one sitting excluded and others kept.
        self.can_be_excluded = not (rater.exclusion or (sittings and excluded == sittings))
        numbers = ", ".join(str(sitting.number) for sitting in excluded)
        self.exclusion_label = f"Session {numbers} excluded" if self.can_be_excluded else "Excluded"

    @property
    def state(self) -> str:
        if self.rater.withdrawn:
            return "Withdrawn"
        if self.rater.turned_away:
            return "Turned away"
        if not (last := self.last_sitting):
            return "Not started"
        if last.finished_at:
            return "Finished"
        if self.rater.test.status == ListeningTest.Status.CLOSED:
            return "Unfinished"
        return "Idle" if clock.now() - last.active_at > IDLE_AFTER else "Rating"


def count_excluded(rows: Iterable[RaterProgress]) -> int:
    """As the table marks them. A report counts only those of them who answered a trial."""
    return sum(not row.can_be_excluded for row in rows)


def rater_progress(test: ListeningTest) -> list[RaterProgress]:
    raters = test.raters.filter(preview=False).prefetch_related("sittings")
    return [RaterProgress(rater, list(rater.sittings.all())) for rater in raters]


def pay_csv(test: ListeningTest) -> Iterator[str]:
    """One row for everyone who consented and has not withdrawn."""
    raters = [progress for progress in rater_progress(test) if progress.rater.consented_at]
    by_sitting = Trial.objects.filter(sitting__rater__test=test).values_list("sitting")
    at_work = by_sitting.filter(seconds_taken__lt=IDLE_AFTER.total_seconds())
    seconds = dict(at_work.annotate(Sum("seconds_taken")))
    failed = dict(by_sitting.filter(purpose=Trial.Purpose.ATTENTION, passed=False).annotate(Count("pk")))
    # Prolific wants the instruction in the question itself, and the rule for beeps stands above the page.
    may_reject = kind_of(test).is_read or has_spoken_instructions(test)

    def record(progress: RaterProgress) -> Record:
        rater, sittings = progress.rater, progress.sittings
        finished = 0 if rater.turned_away else sum(bool(sitting.finished_at) for sitting in sittings)
        completion = completion_of(rater, progress.last_sitting)
        # An admin who restored a sitting has accepted its failures.
        unforgiven = max((failed.get(each.pk, 0) for each in sittings if each.exclusion), default=0)
        advice, why = _advice(progress, finished=bool(finished), failures=unforgiven * may_reject)
        return {
            "rater": rater.pseudonym,
            "name": rater.label,
            "prolific_pid": rater.prolific_pid,
            "prolific_study": rater.prolific_study,
            "prolific_session": rater.prolific_session,
            "code": completion.code if completion else "",
            "finished": bool(finished),
            "sittings_finished": finished,
            "minutes": round(sum(seconds.get(each.pk, 0) for each in sittings) / 60, 1),
            "attention_failures": sum(failed.get(each.pk, 0) for each in sittings),
            "advice": advice,
            "why": why,
        }

    return csv_pieces(_COLUMNS, map(record, raters))


def _advice(progress: RaterProgress, *, finished: bool, failures: int) -> tuple[str, str]:
    if progress.rater.turned_away:
        return "screened out", "Turned away before rating: pay for the screening, and do not reject"
    if failures >= _FAILURES_THAT_ALLOW_REJECTION:
        return "may reject", f"Failed {failures} attention checks in one session"
    if not finished:
        answered, last = f"Answered {progress.answered} of {progress.planned} trials", progress.last_sitting
        if last and was_cut_off(progress.rater, last):
            return "pay", f"{answered} before the test closed"
        return "not finished", answered
    if progress.exclusion:
        return "pay", f"Ratings are excluded, which is no ground for rejection: {progress.exclusion}"
    return "pay", "Finished"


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
    taken = Coalesce("seconds_taken", 0.0)
    times = answered.filter(purpose=Trial.Purpose.SCORED).values_list("sitting__rater", taken)
    seconds = {pk: median(each) for pk, each in group_values(times.iterator(10_000)).items()}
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
    repeats = group_values(zip(rater[again].tolist(), gaps[again].tolist(), strict=True))
    return agreement, {pk: Consistency(len(each), fmean(each)) for pk, each in repeats.items()}


def _checks(answered: QuerySet[Trial]) -> dict[int, dict[str, Passes]]:
    # A gold check that takes two pages is marked on one of them.
    groups = answered.filter(passed__isnull=False).values_list("sitting__rater", "purpose")
    checks: dict[int, dict[str, Passes]] = defaultdict(dict)
    counted = groups.annotate(passes=Count("pk", filter=Q(passed=True)), taken=Count("pk"))
    for rater, purpose, passes, taken in counted:
        checks[rater][purpose] = Passes(passes, taken)
    return checks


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
