"""The evidence on each rater of a test, for the admin who decides whose ratings count."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from django.db.models import Count, Q, QuerySet

from annotation.listening import checks as all_checks
from annotation.listening.kinds.base import kind_of
from annotation.listening.raters.agreement import Consistency, agreement_and_consistency
from annotation.listening.raters.progress import RaterProgress, rater_progress
from annotation.models import Clip, ListeningTest, Rating, Trial
from annotation.stats.flags import Agreement

CHECKS = tuple(name for name, each in (all_checks.CHECKS | all_checks.SCREENING).items() if each.is_marked)
# The post-screening rule of ITU-R BS.1534-3.
_REFERENCE_SCORE = 90
_REFERENCE_MISSES_PERCENT = 15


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
