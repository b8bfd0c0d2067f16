"""Gathering a study's report: at most one listening test, and the automatic metrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from annotation.listening.kinds.base import KINDS
from annotation.models import ListeningTest, Rating, Study, System
from annotation.reports.figures.findings import Findings
from annotation.reports.figures.listening import findings_of
from annotation.reports.figures.metric_findings import MetricFindings, metric_findings
from annotation.scoring.progress import Progress, scoring_progress
from annotation.scoring.results import MetricResult, metric_results
from annotation.studies.sets import set_names
from autometrics.errors import InputError

NO_TEST = "none"
"""Asks for the automatic metrics alone, in which all of a study's systems are compared."""


@dataclass(frozen=True)
class Report:
    """`system_labels` and `item_keys` are keyed by id, as the metrics' results are."""

    study: Study
    findings: Findings | None
    metrics: list[MetricResult]
    scoring: Progress
    system_labels: dict[int, str]
    item_keys: dict[int, str]
    outside_test: tuple[str, ...] = ()
    """The systems that its test does not play. Importing one must not change the test's verdicts."""
    sets: Sequence[str] = ("",)
    """The study's test sets. `metrics` covers them all."""
    test_set: str | None = None
    """The set that it is about: that of its findings, if it has any. None for all."""
    systems: Sequence[System] = ()

    @property
    def has_checkpoints(self) -> bool:
        return any(system.is_checkpoint for system in self.systems)

    @property
    def has_sets(self) -> bool:
        return any(self.sets)

    @cached_property
    def findings_by_set(self) -> dict[str, Findings]:
        if not (own := self.findings):
            return {}
        others = {name: findings_of(own.test, name) for name in own.about.other_sets if own.test}
        every = {own.about.test_set: own, **others}
        return {name: every[name] for name in self.sets if name in every} or every

    @cached_property
    def metric_findings(self) -> list[MetricFindings]:
        """One for each of `metrics`."""
        return metric_findings(
            self.metrics, self.system_labels, self.item_keys, self.findings, self.outside_test, self.systems
        )

    @property
    def unfinished_scoring(self) -> str:
        """What must travel with the metrics while some are not computed, however scoring stopped."""
        if not (self.scoring.pending and (self.metrics or self.scoring.is_active)):
            return ""
        return f"Provisional: automatic scoring is {'under way' if self.scoring.is_active else 'unfinished'}."

    @property
    def shown_metrics(self) -> list[MetricFindings]:
        """Those in force on its set, less a WER that only repeats the CER."""
        own = (each for each in self.metric_findings if self.test_set in (None, each.result.test_set))
        return [each for each in own if each.result.is_current and not each.repeats_cer]


def build_report(study: Study, test: ListeningTest | None, test_set: str | None = None) -> Report:
    # Progress comes first, so that scores which were still arriving are never shown as final.
    scoring = scoring_progress(study)
    metrics = metric_results(study)
    systems = list(study.systems.all())
    labels = {system.pk: system.label for system in systems}
    findings = findings_of(test, test_set) if test else None
    played = set(test.systems.values_list("pk", flat=True)) if test and test.opened_at else set(labels)
    outside = tuple(label for pk, label in labels.items() if pk not in played)
    item_keys = dict(study.items.values_list("pk", "key"))
    test_set = findings.about.test_set if findings else test_set
    return Report(
        study, findings, metrics, scoring, labels, item_keys, outside, set_names(study), test_set, systems
    )


def choose_test(study: Study, wanted: str | None = None) -> ListeningTest | None:
    """The test with this id or name. By default, the newest that has ratings, or else the newest."""
    tests = list(study.tests.filter(kind__in=KINDS).order_by("-pk"))
    if not wanted:
        rated = (test for test in tests if Rating.objects.filter(clip__test=test).exists())
        return next(rated, tests[0] if tests else None)
    found = [test for test in tests if str(test.pk) == wanted] or [t for t in tests if t.name == wanted]
    if len(found) == 1:
        return found[0]
    if not found and wanted == NO_TEST:
        return None
    problem = "several listening tests called" if found else "no listening test"
    known = ", ".join(f"{test.pk} ({test.name})" for test in reversed(tests))
    cure = f"Choose one by its id: {known}." if tests else "It has none yet."
    raise InputError(f"'{study.name}' has {problem} '{wanted}'. {cure}")
