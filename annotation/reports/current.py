"""A study's results, report and curves as they stand now, each computed once for each state of its data."""

import json
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache, partial
from typing import NamedTuple, TypeVar

from django.db import transaction

from annotation.figure_cache.store import remembered, state_of
from annotation.listening.setup.item_choice import ItemChoice
from annotation.listening.setup.lifecycle import create_test
from annotation.models import ListeningTest, Study, System
from annotation.reports.listening import (
    findings_by_set,
    opened_tests,
    outputs_played,
    rated_findings,
    read_findings,
)
from annotation.reports.methods import design_sentences, screening_sentences
from annotation.reports.scores import benchmark_of, score_observations
from annotation.results.benchmark import Benchmark
from annotation.results.charts.drawing import draw
from annotation.results.curves import Curve, Curves
from annotation.results.document import PICTURE_TYPES
from annotation.results.joining import results_of
from annotation.results.observations import SCORES_DUE, Observations, Source
from annotation.results.report import Report
from annotation.results.result import listed
from annotation.results.writers import write
from annotation.scoring.progress import ScoringProgress
from annotation.studies.sets import set_names
from autometrics.errors import InputError
from autometrics.ordering import natural_order
from autometrics.reading.batches.contents import Checkpoint

_T = TypeVar("_T")


def source_of(study: Study) -> Source:
    """Its metrics, its benchmark and each of its listening tests, for `results_of`."""
    return remembered(study, "observations", _source)


def _source(study: Study) -> Source:
    systems = list(study.systems.all())
    observations: list[Observations] = [*score_observations(study, systems)[0]]
    observations += benchmark_of(study).source.observations if study.suite else []
    references: set[str] = set()
    for test in opened_tests(study):
        for findings in findings_by_set(test).values():
            # An open test counts before it is rated, so that a gate waits for it.
            if findings.is_rated or test.status == ListeningTest.Status.OPEN:
                observations += [each.observed for each in findings.results]
                references |= findings.roles.keys()
    return Source(observations, references, {each.label for each in systems if each.retired})


def current_benchmark(study: Study) -> Benchmark:
    def compute(study: Study) -> Benchmark:
        benchmark = benchmark_of(study)
        _ = benchmark.tables  # laying them out computes the figures that wait to be asked for
        return benchmark

    return remembered(study, "benchmark", compute)


def build_report(study: Study, test: ListeningTest | None, test_set: str | None = None) -> Report:
    """A test's report has the test's systems alone, so that importing another changes nothing in it."""
    # Progress comes first, so that scores which were still arriving are never shown as final.
    scoring = ScoringProgress(study)
    everyone = list(study.systems.all())
    systems = list(test.systems.all()) if test and test.opened_at else everyone
    current, earlier = score_observations(study, systems)
    findings = read_findings(test) if test else {}
    steps, others = _charted(systems)
    return Report(
        name=study.name,
        slug=study.slug,
        findings_by_set=findings,
        test_set=next(iter(findings), None) if test_set is None else test_set,
        metrics=results_of(Source(current)).scored,
        is_study=True,
        language=study.language,
        simulated=study.simulated,
        sets=set_names(study),
        has_tests=study.tests.exists(),
        leaves_out_systems=len(systems) < len(everyone),
        is_scoring=scoring.is_active,
        scoring_problems=scoring.problems,
        earlier=[each for old in earlier for each in results_of(Source([old])).scored if each.was_tried],
        steps=steps,
        others=others,
        takes_heard=outputs_played(test, "take", output__take__gt="") if test else {},
        design=design_sentences(test) if test and test.opened_at else [],
        screening=list(screening_sentences(test)) if test else [],
    )


class Outline(NamedTuple):
    """All that a download needs besides its content, so that a page's charts need not load every figure."""

    file_prefix: str
    charts: dict[str, str]
    """Each as JSON, which loads at once."""


@lru_cache(maxsize=1)
def _last_report(study: Study, test_id: int | None, test_set: str | None, state: str) -> Report:
    """Kept in this process alone: storing every score would take a third as long as the report does."""
    fresh = Study._base_manager.filter(pk=study.pk).first() or study
    return build_report(fresh, fresh.tests.get(pk=test_id) if test_id else None, test_set)


class CurrentReport:
    """For one request. What is made from the report is shared through the database."""

    def __init__(self, study: Study, test: ListeningTest | None, test_set: str | None = None) -> None:
        self._study, self._test_id, self._test_set = study, test.pk if test else None, test_set
        self._state = state_of(study)

    @cached_property
    def report(self) -> Report:
        build = _last_report if self._state else _last_report.__wrapped__
        return build(self._study, self._test_id, self._test_set, self._state)

    def made(self, name: object, make: Callable[[Report], _T]) -> _T:
        """`name`'s repr must hold all that `make` depends on besides the study's rows."""
        return self._remembered(name, lambda study: make(self.report))

    @cached_property
    def outline(self) -> Outline:
        def outline(report: Report) -> Outline:
            charts = {name: json.dumps(chart.specify()) for name, chart in report.charts.items()}
            return Outline(report.file_prefix, charts)

        return self.made("outline", outline)

    def file(self, suffix: str, part: str = "", *, narrow: bool = False) -> bytes:
        if suffix in PICTURE_TYPES and (chart := self.outline.charts.get(part)):
            name = (part, suffix, narrow)
            return self._remembered(name, lambda study: draw(json.loads(chart), suffix, narrow=narrow))
        return self.made(("file", suffix), lambda report: write(report, suffix, part))

    def _remembered(self, name: object, compute: Callable[[Study], _T]) -> _T:
        return remembered(self._study, (name, self._test_id, self._test_set), compute, state=self._state)


def current_curves(study: Study, run: str = "") -> Curves:
    return remembered(study, ("curves", run), partial(_curves, run=run))


def _curves(study: Study, run: str) -> Curves:
    everyone = list(study.systems.all())
    runs = list(dict.fromkeys(each.run for each in _charted(everyone)[0].values()))
    if run and run not in runs:
        cure = f"Choose {listed(runs, 'or', 20)}." if runs else "It has no checkpoints."
        raise InputError(f"'{study.name}' has no run '{run}'. {cure}")
    if not runs:
        return Curves(study.name, study.slug, study.simulated, [], "", [])
    steps, others = _charted(everyone, run)
    shown = [each for each in everyone if each.label in steps or each.label in others]
    metrics = results_of(Source(score_observations(study, shown)[0])).scored
    charted = [*steps, *others]
    found = [Curve(each.among(charted), steps, others) for each in metrics if each.by_default]
    found += [Curve(each.headline.among(charted), steps, others, each.test) for each in rated_findings(study)]
    curves = sorted((c for c in found if c.checkpoints), key=lambda c: natural_order(c.result.test_set))
    is_due = any(each.was_tried for each in metrics) and any(each.progress[0] for each in metrics)
    made = Curves(study.name, study.slug, study.simulated, runs, run, curves, [SCORES_DUE] * is_due)
    _ = made.as_dict()  # this computes the figures that wait to be asked for, so that they are stored
    return made


def _charted(systems: Iterable[System], run: str = "") -> tuple[dict[str, Checkpoint], list[str]]:
    """The checkpoints by run and step, each in its newest version in use, and then the other systems."""
    in_use = [system for system in systems if not system.retired]
    by_version = sorted((s for s in in_use if s.is_checkpoint), key=lambda system: system.version)
    newest = {(s.name, s.run, s.step): s for s in by_version if not run or s.run == run}
    ordered = sorted(newest.values(), key=lambda s: (natural_order(s.run), s.step, natural_order(s.name)))
    others = [system.label for system in in_use if not system.is_checkpoint]
    return {system.label: Checkpoint(system.run, system.step or 0) for system in ordered}, others


def draft_of_best(
    study: Study, *, metric: str = "", test_set: str = "", language: str = "", run: str = ""
) -> ListeningTest:
    """Of the checkpoints that lead the first curve that fits. Asked again, it gives the same draft."""
    found = current_curves(study, run)
    ranked = {(c.result.measure.key, c.result.test_set, c.language): c for c in found.curves if c.shortlist}
    for (its_metric, its_set, its_language), curve in ranked.items():
        if metric in ("", its_metric) and test_set in ("", its_set) and language in ("", its_language):
            return _draft(study, curve, f"Best checkpoints on {curve.title}"[:200])
    known = "; ".join(", ".join(filter(None, facts)) for facts in ranked)
    cure = f"These do: {known}." if known else " ".join(found.verdict)
    raise InputError(f"No such curve has a best checkpoint. {cure}".strip())


@transaction.atomic
def _draft(study: Study, curve: Curve, name: str) -> ListeningTest:
    systems = [system for system in study.systems.all() if system.label in curve.shortlist]
    for draft in study.tests.filter(name=name, status=ListeningTest.Status.DRAFT):
        if set(draft.systems.all()) == set(systems):
            return draft
    return create_test(
        study=study,
        name=name,
        systems=systems,
        items=ItemChoice(mode="sample"),
        sets=[curve.result.test_set] if curve.result.test_set else [],
        language="" if curve.language == study.language else curve.language,
    )
