"""A report: at most one listening test, with the automatic metrics set beside its ratings."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from importlib.metadata import version
from typing import Any, TypeVar

import numpy as np

from annotation.results.charts.metrics import correlations_chart, curves_chart, metric_means_chart
from annotation.results.charts.ratings import rating_charts
from annotation.results.correlations import Correlated, correlated, correlations_table, correlations_verdict
from annotation.results.curves import Curve
from annotation.results.document import Chart, Document, Sheet
from annotation.results.figures import summary_as_json, summary_as_rows
from annotation.results.findings import Findings
from annotation.results.joining import UNNAMED_SET
from annotation.results.observations import SCORES_DUE, SIMULATED, Caveat
from annotation.results.rated import RatedResult
from annotation.results.result import Result, caveat_lines, listed
from annotation.results.scored import ScoredResult
from annotation.results.wording import rating_tables, reliability_tables
from annotation.results.wording.looks import verdicts_table
from annotation.results.wording.methods import listening_methods, metric_methods
from annotation.results.wording.metric_tables import metric_differences_table, metric_table, with_metrics
from annotation.results.wording.verdicts import Verdict, metrics_verdict, verdict_of
from autometrics.reading.batches.contents import Checkpoint
from autometrics.scoring.tables import Table

_MOST_PAIRS_PRINTED = 66
_Made = TypeVar("_Made")
Section = Table | list[Table] | None


@dataclass(frozen=True, eq=False)
class Report(Document):
    """Its JSON and its rows cover every test set. The rest is about `test_set`, or with None about all."""

    name: str
    slug: str
    findings_by_set: Mapping[str, Findings]
    test_set: str | None = None
    metrics: Sequence[ScoredResult] = ()
    """Those in force, with any that scoring has not reached."""
    simulated: bool = False
    sets: Sequence[str] = ()
    is_study: bool = False
    """Only a study knows the rest."""
    language: str = ""
    has_tests: bool = False
    leaves_out_systems: bool = False
    """Whether the study has systems that the report's test did not play."""
    is_scoring: bool = False
    scoring_problems: Sequence[str] = ()
    earlier: Sequence[ScoredResult] = ()
    """Under recipes that have since been replaced."""
    steps: Mapping[str, Checkpoint] = field(default_factory=dict)
    others: Sequence[str] = ()
    """With `steps`, the systems that a curve shows."""
    takes_heard: Mapping[str, Mapping[tuple[str, str], str]] = field(default_factory=dict)
    """By set, and then by system and item."""
    design: Sequence[str] = ()
    screening: Sequence[str] = ()

    @property
    def shown_findings(self) -> list[Findings]:
        return [each for name, each in self.findings_by_set.items() if self.test_set in (None, name)]

    @property
    def findings(self) -> Findings | None:
        return next(iter(self.shown_findings), None)

    @cached_property
    def tried(self) -> list[ScoredResult]:
        return [each for each in self.metrics if each.was_tried]

    @property
    def tried_in_set(self) -> list[ScoredResult]:
        return [each for each in self.tried if self.test_set in (None, each.test_set)]

    @property
    def shown_metrics(self) -> list[ScoredResult]:
        """Those of its set, but for a WER that only repeats the CER."""
        return [each for each in self.tried_in_set if each.by_default]

    @cached_property
    def scores_due(self) -> list[Caveat]:
        """However scoring stopped, and even if it has not reached a metric or a set at all."""
        is_begun = self.tried or self.is_scoring
        return [SCORES_DUE] if is_begun and any(each.progress[0] for each in self.metrics) else []

    @cached_property
    def _rated_beside(self) -> dict[ScoredResult, RatedResult]:
        """The raters' answers to each metric's own question, if they had it, or else their main score."""
        found = {}
        for metric in self.tried:
            findings = self.findings_by_set.get(metric.test_set)
            if rated := [each for each in (findings.results if findings else ()) if len(each.ratings)]:
                found[metric] = next((r for r in rated if r.measure.key == metric.measure.key), rated[0])
        return found

    @cached_property
    def heard(self) -> dict[ScoredResult, ScoredResult]:
        """Each metric on the items that kept raters heard."""
        found = {}
        for metric, rated in self._rated_beside.items():
            items = {rated.ratings.item_names[code] for code in np.unique(rated.ratings.item).tolist()}
            found[metric] = metric if metric.scored_items <= items else metric.on(items)
        return found

    @cached_property
    def correlated(self) -> dict[ScoredResult, Correlated]:
        return {
            metric: found
            for metric, rated in self._rated_beside.items()
            if (found := correlated(metric, rated, self.takes_heard.get(metric.test_set, {})))
        }

    @cached_property
    def curves(self) -> dict[ScoredResult, Curve]:
        """Each metric against training step. With no checkpoints, a curve is empty."""
        return {each: Curve(each, self.steps, self.others) for each in self.tried}

    @property
    def file_prefix(self) -> str:
        test = self.findings and self.findings.test
        words = [f"test{test.id}" if test else "", slug_of(self.test_set or ""), "simulated" * self.simulated]
        return "-".join(filter(None, [self.slug, *words]))

    def _of_ratings(self, make: Callable[[Findings], _Made]) -> _Made | None:
        return make(self.findings) if self.findings else None

    @cached_property
    def sections(self) -> dict[str, Callable[[], Section]]:
        """In reading order. Each is made when it is first called, which a template does by naming it."""
        makers: dict[str, Callable[[], Section]] = {
            "main": self._main_table,
            "verdicts": partial(self._of_ratings, verdicts_table),
            "metrics": lambda: self._with_metrics(None) if self._rates_pairs else None,
            "ranking": partial(self._of_ratings, rating_tables.ranking_tables),
            "differences": self._differences_tables,
            "picks": partial(self._of_ratings, rating_tables.picks_table),
            "causes": partial(self._of_ratings, rating_tables.causes_table),
            "agreement": partial(self._of_ratings, reliability_tables.agreement_table),
            "repeatability": partial(self._of_ratings, reliability_tables.repeatability_table),
            "exclusions": partial(self._of_ratings, reliability_tables.exclusions_table),
            "flags": partial(self._of_ratings, reliability_tables.flags_table),
            "correlations": lambda: correlations_table(self._correlations),
            "metric": self._metric_tables,
        }
        return {name: cache(make) for name, make in makers.items()}

    @cached_property
    def tables(self) -> dict[str, Table]:
        if self._by_set:
            return {
                f"{name}-{number}": replace(table, title=f"{table.title}, {test_set}")
                for number, (test_set, report) in enumerate(self._by_set.items(), 1)
                for name, table in report.tables.items()
            }
        named: dict[str, Table] = {}
        for name, make in self.sections.items():
            if isinstance(made := make(), list):
                named |= {f"{name}-{number}": table for number, table in enumerate(made, 1)}
            elif made:
                named[name] = made
        of_ratings = self._cautions_of(self.findings.results if self.findings else [], has_scores=False)
        return {name: replace(table, cautions=table.cautions or of_ratings) for name, table in named.items()}

    @cached_property
    def _by_set(self) -> dict[str, "Report"]:
        """Empty unless it shows the ratings of several sets."""
        names = list(self.findings_by_set) if len(self.shown_findings) > 1 else []
        return {name or UNNAMED_SET: replace(self, test_set=name) for name in names}

    @property
    def _rates_pairs(self) -> bool:
        """Its table of scores then has no row for each system to put the metrics in."""
        return bool(self.findings and self.findings.is_rated and self.findings.scale.compares)

    def _main_table(self) -> Table | None:
        scores = self._of_ratings(rating_tables.scores_table)
        return scores if self._rates_pairs else self._with_metrics(scores)

    def _with_metrics(self, scores: Table | None) -> Table | None:
        if not self.shown_metrics:
            return scores
        table = with_metrics(scores, self.shown_metrics, self.heard)
        hidden = (each for each in self.tried_in_set if not each.by_default)
        notes = [f"{each.name} equals the CER, so it has no column." for each in hidden]
        return replace(table, notes=[*table.notes, *notes], cautions=self.cautions)

    def _differences_tables(self) -> list[Table]:
        tables = self._of_ratings(rating_tables.differences_tables) or []
        for metric in (each for each in self.shown_metrics if each.differences):
            table = metric_differences_table(metric, self.curves[metric].yardsticks)
            tables.append(replace(table, cautions=self._cautions_of([metric])))
        return tables

    def _metric_tables(self) -> list[Table]:
        tables = [replace(metric_table(m), cautions=self._cautions_of([m])) for m in self.tried]
        return [*tables, *(metric_table(each, f"{each.name}, earlier recipe") for each in self.earlier)]

    @property
    def _correlations(self) -> list[Correlated]:
        return [self.correlated[each] for each in self.shown_metrics if each in self.correlated]

    @property
    def why_no_correlations(self) -> str:
        if self._correlations or not (self.shown_metrics and self.findings and self.findings.is_rated):
            return ""
        if self._rates_pairs:
            return "This test compares pairs, so no clip has a score of its own to set beside a metric."
        return "No clip has both ratings and an automatic score yet."

    @property
    def flags_note(self) -> str | None:
        return self._of_ratings(reliability_tables.flags_note)

    @property
    def scoring_note(self) -> str:
        pending, total = (sum(each.progress[place] for each in self.metrics) for place in (0, 1))
        if self.is_scoring and (pending or not total):
            return f"Scoring is under way: {total - pending:,} of {total:,} scores are in."
        if not self.tried:
            return "No automatic scores yet."
        return f"{pending:,} of {total:,} scores are not computed." if pending else ""

    def _cautions_of(self, results: Sequence[Result], *, has_scores: bool = True) -> list[str]:
        """What must travel with these results."""
        more = [*[SIMULATED] * self.simulated, *(self.scores_due if has_scores else ())]
        return [*filter(None, [self._test_set_note]), *caveat_lines(results, *more)]

    @cached_property
    def cautions(self) -> list[str]:
        rated = (each for findings in self.shown_findings for each in findings.results)
        return self._cautions_of([*rated, *self.shown_metrics])

    @property
    def doubts(self) -> list[str]:
        """For a page, which shows its test set elsewhere."""
        return self.cautions[bool(self._test_set_note) :]

    @property
    def _test_set_note(self) -> str:
        others = self.findings.other_sets if self.findings else ()
        return "" if self.test_set is None else _set_note(self.test_set, others)

    @cached_property
    def listeners_verdict(self) -> Verdict:
        why_none = "Listening tests are left out here." if self.has_tests else "No listening test yet."
        return self._of_ratings(verdict_of) or Verdict(why_none)

    @cached_property
    def metrics_verdict(self) -> list[str]:
        curves = [self.curves[each] for each in self.shown_metrics]
        return [*metrics_verdict(curves), *correlations_verdict(self._correlations)]

    @property
    def verdict(self) -> list[str]:
        if self._by_set:
            return [f"{name}: {each}" for name, report in self._by_set.items() for each in report.verdict]
        return [*self.listeners_verdict.sentences, *self.metrics_verdict]

    @property
    def methods(self) -> str:
        return self._methods(with_reasons=True)

    @property
    def public_methods(self) -> str:
        """An admin's reason for an exclusion can tell who a rater is."""
        return self._methods(with_reasons=False)

    def _methods(self, *, with_reasons: bool) -> str:
        heard = []
        for findings in self.shown_findings:
            heard += [_set_note(findings.test_set, ())] if self._by_set else []
            heard += listening_methods(findings, self.design, self.screening, with_reasons=with_reasons)
        sentences = [*(heard or ["There are no listening results yet."]), *metric_methods(self.tried_in_set)]
        return " ".join([*filter(None, sentences), f"The analysis used Earwitness {version('earwitness')}."])

    @cached_property
    def charts(self) -> dict[str, Chart]:
        """Of the first set, where it shows the ratings of several."""
        findings, metrics = self.findings, [each for each in self.shown_metrics if each.scored_items]
        if findings and findings.is_rated:
            charts = rating_charts(findings)
            if found := self._correlations:
                names = ", ".join(each.metric.name for each in found)
                cautions = caveat_lines([findings.headline, *metrics], *self.scores_due)
                charts["metrics"] = Chart(
                    f"{findings.headline.measure.label} against {names}, by system and by clip.",
                    partial(correlations_chart, findings, found, cautions),
                )
            return charts
        if not metrics:
            return {}
        cautions = self._cautions_of(metrics)
        specify = partial(metric_means_chart, metrics, cautions)
        if any(curve.yardsticks for curve in self.curves.values()):
            # A row for each of many checkpoints would hide the one thing that orders them.
            curves = [self.curves[each] for each in metrics if self.curves[each].checkpoints]
            specify = partial(curves_chart, curves, cautions)
        names = "; ".join(each.name for each in metrics)
        description = f"{names} by system, with 95% intervals. The main table has the same figures."
        return {"means": Chart(description, specify)}

    def in_reading_order(self) -> Iterator[str | Table]:
        """A terminal is too narrow for the metrics beside the ratings, so they follow them."""
        if self.is_study:
            yield ": ".join([self.title, *([self.findings.title] if self.findings else [])])
        for findings in self.findings_by_set.values():
            yield from filter(None, _findings_text(findings))
        if not self.is_study:
            return
        if not self.findings:
            yield from [SIMULATED.text * self.simulated, self.listeners_verdict.basis]
        yield from [self.scoring_note, *self.scoring_problems, "\n".join(self.metrics_verdict)]
        yield "\n".join(caveat_lines(self.tried, *self.scores_due))
        yield from filter(None, [*self._metric_tables(), correlations_table(self._correlations)])

    def as_dict(self, part: str = "") -> dict[str, Any]:
        return summary_as_json(self)

    def unrounded(self, part: str = "") -> Sheet:
        return summary_as_rows(self)


def _findings_text(findings: Findings) -> Iterator[str | Table | None]:
    verdict, raters = verdict_of(findings), findings.raters
    yield _set_note(findings.test_set, findings.other_sets)
    yield "\n".join([verdict.basis, *verdict.sentences, *verdict.notes])
    yield "\n".join(filter(None, [*caveat_lines(findings.results), findings.provisional * findings.is_rated]))
    yield verdicts_table(findings)
    yield from [*rating_tables.ranking_tables(findings), rating_tables.scores_table(findings)]
    differences = rating_tables.differences_tables(findings)
    for table in differences if findings.scale.compares else differences[:1]:
        note = (
            f"{table.title}: the {len(table.rows):,} pairs are in the summary, which --out or --json gives."
        )
        yield table if len(table.rows) <= _MOST_PAIRS_PRINTED else note
    yield from [rating_tables.picks_table(findings), rating_tables.causes_table(findings)]
    counts = f"Raters: {raters.kept} kept, {raters.excluded} excluded, {raters.pending} pending."
    yield "\n".join([counts, *(f"  {reason}: {count}" for reason, count in raters.reasons.items())])
    yield reliability_tables.exclusions_table(findings)
    yield reliability_tables.agreement_table(findings)
    yield reliability_tables.repeatability_table(findings)
    yield reliability_tables.flags_table(findings) or reliability_tables.flags_note(findings)


def slug_of(name: str) -> str:
    """For a file's name."""
    return "-".join(re.findall(r"\w+", name.lower()))


def _set_note(test_set: str, others: Sequence[str]) -> str:
    if not (test_set or others):
        return ""
    apart = [name or UNNAMED_SET for name in others]
    rest = f" The ratings of {listed(apart)} are reported apart." if apart else ""
    return f"Test set: {test_set or 'the unnamed one'}.{rest}"
