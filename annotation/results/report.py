"""A report: at most one listening test, and the automatic metrics beside it."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any

import numpy as np

from annotation.results.charts.metrics import correlations_chart, curves_chart, metric_means_chart
from annotation.results.charts.ratings import rating_charts
from annotation.results.correlations import Correlated, correlated, correlations_table, correlations_verdict
from annotation.results.curves import Curve
from annotation.results.document import Chart, Document, Sheet
from annotation.results.figures import (
    SUMMARY_COLUMNS,
    findings_as_dict,
    findings_records,
    metric_as_dict,
    metric_records,
)
from annotation.results.findings import Findings
from annotation.results.joining import UNNAMED_SET
from annotation.results.observations import SCORES_DUE, SIMULATED, Caveat, Checkpoint
from annotation.results.rated import RatedResult
from annotation.results.result import Result, caveat_lines, caveats_json, gathered, listed
from annotation.results.scored import ScoredResult
from annotation.results.wording.methods import listening_methods, metric_methods
from annotation.results.wording.metric_tables import metric_differences_table, metric_table, with_metrics
from annotation.results.wording.sections import Sections, findings_text, lay_out, verdict_of
from annotation.results.wording.verdicts import metrics_verdict
from autometrics.metrics.base import Summary
from autometrics.scoring.tables import Table


@dataclass(frozen=True, kw_only=True)
class StudyFacts:
    """What only a study knows."""

    language: str
    simulated: bool
    sets: Sequence[str]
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


@dataclass(frozen=True, eq=False)
class Report(Document):
    """Its JSON and its rows cover every test set. The rest is about `test_set`, or with None about all."""

    name: str
    slug: str
    findings_by_set: Mapping[str, Findings]
    test_set: str | None = None
    metrics: Sequence[ScoredResult] = ()
    """Those in force, with any that scoring has not reached."""
    study: StudyFacts | None = None

    @property
    def findings(self) -> Findings | None:
        return next(iter(self._shown_findings), None)

    @property
    def _shown_findings(self) -> list[Findings]:
        return [each for name, each in self.findings_by_set.items() if self.test_set in (None, name)]

    @property
    def simulated(self) -> bool:
        return (
            self.study.simulated if self.study else any(each.about.simulated for each in self._shown_findings)
        )

    @property
    def has_sets(self) -> bool:
        return any(self.study.sets if self.study else self.findings_by_set)

    @property
    def file_prefix(self) -> str:
        test = self.findings and self.findings.about.test
        words = [
            self.slug,
            f"test{test.id}" if test else "",
            slug_of(self.test_set or ""),
            "simulated" * self.simulated,
        ]
        return "-".join(filter(None, words))

    @cached_property
    def tried(self) -> list[ScoredResult]:
        return [each for each in self.metrics if each.was_tried]

    @property
    def _tried_in_set(self) -> list[ScoredResult]:
        return [each for each in self.tried if self.test_set in (None, each.test_set)]

    @cached_property
    def shown_metrics(self) -> list[ScoredResult]:
        """Those of its set, but for a WER that only repeats the CER."""
        return [each for each in self._tried_in_set if each.by_default]

    @cached_property
    def scores_due(self) -> list[Caveat]:
        """However scoring stopped, and even if it has not reached a metric or a set at all."""
        is_begun = self.tried or (self.study and self.study.is_scoring)
        return [SCORES_DUE] if is_begun and any(each.progress[0] for each in self.metrics) else []

    def _rated_beside(self, metric: ScoredResult) -> RatedResult | None:
        """The raters' answers to the metric's own question, if they had it, or else their main score."""
        if not (findings := self.findings_by_set.get(metric.test_set)):
            return None
        own = [each for each in findings.results if each.measure.key == metric.measure.key]
        return next((each for each in (*own, findings.headline) if len(each.ratings)), None)

    @cached_property
    def heard(self) -> dict[ScoredResult, ScoredResult]:
        """Each metric on the items that kept raters heard."""
        found = {}
        for metric in self.tried:
            if rated := self._rated_beside(metric):
                items = {rated.ratings.item_names[code] for code in np.unique(rated.ratings.item).tolist()}
                found[metric] = metric if metric.scored_items <= items else metric.on(items)
        return found

    def partly_heard(self, metric: ScoredResult) -> dict[str, Summary]:
        """Empty unless some of its items were heard, and some were not."""
        part = self.heard.get(metric, metric)
        return {} if part is metric else {name: each for name, each in part.estimates.items() if each.n}

    @cached_property
    def correlated(self) -> dict[ScoredResult, Correlated]:
        takes = self.study.takes_heard if self.study else {}
        return {
            metric: found
            for metric in self.tried
            if (rated := self._rated_beside(metric))
            and (found := correlated(metric, rated, takes.get(metric.test_set, {})))
        }

    @cached_property
    def long_runs(self) -> dict[ScoredResult, Curve]:
        """The curves of the metrics that have too many checkpoints for every pair to be listed."""
        study = self.study
        curves = {each: Curve(each, study.steps, study.others) for each in self.tried} if study else {}
        return {metric: curve for metric, curve in curves.items() if curve.yardsticks}

    def yardsticks(self, metric: ScoredResult) -> list[str]:
        return self.long_runs[metric].yardsticks if metric in self.long_runs else []

    def _lines(self, results: Sequence[Result]) -> list[str]:
        """What must travel with these results."""
        has_scores = any(isinstance(each, ScoredResult) for each in results) or results is self._results
        more = [*[SIMULATED] * self.simulated, *(self.scores_due if has_scores else ())]
        return [*filter(None, [self.test_set_note]), *caveat_lines(results, *more)]

    @cached_property
    def _results(self) -> list[Result]:
        return [
            *(each for findings in self._shown_findings for each in findings.results),
            *self.shown_metrics,
        ]

    @cached_property
    def cautions(self) -> list[str]:
        return self._lines(self._results)

    @property
    def doubts(self) -> list[str]:
        """For a page, which shows its test set elsewhere."""
        return self.cautions[bool(self.test_set_note) :]

    @property
    def test_set_note(self) -> str:
        if self.test_set is None:
            return ""
        return _set_note(self.test_set, self.findings.about.other_sets if self.findings else ())

    @cached_property
    def sections(self) -> Sections:
        findings, metrics = self.findings, self.shown_metrics
        sections = lay_out(findings) if findings else Sections(why_no_scores=self._why_no_test)
        sections.metrics, sections.scoring_note = self._metric_tables(), self._scoring_note
        if not metrics:
            return sections
        if findings and sections.scores and not findings.scale.compares:
            sections.scores = self._with_metrics(sections.scores)
        else:
            sections.overview = self._with_metrics(None)
        sections.metric_differences = [
            replace(metric_differences_table(each, self.yardsticks(each)), cautions=self._lines([each]))
            for each in metrics
            if each.differences
        ]
        sections.metric_verdict = self._metric_verdict
        if self._correlations:
            sections.correlations = correlations_table(self._correlations)
        elif findings and sections.scores:
            sections.why_no_correlations = (
                "This test compares pairs, so no clip has a score of its own to set beside a metric."
                if findings.scale.compares
                else "No clip has both ratings and an automatic score yet."
            )
        return sections

    def _with_metrics(self, scores: Table | None) -> Table:
        table = with_metrics(scores, self.shown_metrics, self.heard)
        hidden = (each for each in self._tried_in_set if not each.by_default)
        notes = [f"{each.name} equals the CER, so it has no column." for each in hidden]
        return replace(table, notes=[*table.notes, *notes], cautions=self.cautions)

    def _metric_tables(self) -> list[Table]:
        earlier = self.study.earlier if self.study else ()
        return [
            *(replace(metric_table(each), cautions=self._lines([each])) for each in self.tried),
            *(metric_table(each, f"{each.name}, earlier recipe") for each in earlier),
        ]

    @property
    def _correlations(self) -> list[Correlated]:
        return [self.correlated[each] for each in self.shown_metrics if each in self.correlated]

    @property
    def _metric_verdict(self) -> list[str]:
        return [
            *metrics_verdict(self.shown_metrics, self.long_runs),
            *correlations_verdict(self._correlations),
        ]

    @property
    def _why_no_test(self) -> str:
        return (
            "Listening tests are left out here."
            if self.study and self.study.has_tests
            else Sections.why_no_scores
        )

    @property
    def _scoring_note(self) -> str:
        if not self.study:
            return ""
        pending, total = (sum(each.progress[place] for each in self.metrics) for place in (0, 1))
        if self.study.is_scoring and (pending or not total):
            return f"Scoring is under way: {total - pending:,} of {total:,} scores are in."
        if not self.tried:
            return "No automatic scores yet."
        return f"{pending:,} of {total:,} scores are not computed." if pending else ""

    @cached_property
    def _by_set(self) -> dict[str, "Report"]:
        """Empty unless it shows the ratings of several sets."""
        names = list(self.findings_by_set) if len(self._shown_findings) > 1 else []
        return {name or UNNAMED_SET: replace(self, test_set=name) for name in names}

    @cached_property
    def tables(self) -> dict[str, Table]:
        if self._by_set:
            return {
                f"{name}-{number}": replace(table, title=f"{table.title}, {test_set}")
                for number, (test_set, report) in enumerate(self._by_set.items(), 1)
                for name, table in report.tables.items()
            }
        parts = self.sections
        differences = [*parts.differences, *parts.metric_differences]
        named = {
            "main": parts.scores or parts.overview,
            "verdicts": parts.verdicts,
            "metrics": parts.overview if parts.scores else None,
            **{f"ranking-{number}": table for number, table in enumerate(parts.rankings, 1)},
            **{f"differences-{number}": table for number, table in enumerate(differences, 1)},
            **{
                name: getattr(parts, name)
                for name in (
                    "picks",
                    "causes",
                    "agreement",
                    "repeatability",
                    "exclusions",
                    "flags",
                    "correlations",
                )
            },
            **{f"metric-{number}": table for number, table in enumerate(parts.metrics, 1)},
        }
        of_ratings = self._lines(self.findings.results if self.findings else [])
        return {
            name: replace(table, cautions=table.cautions or of_ratings)
            for name, table in named.items()
            if table
        }

    @property
    def verdict(self) -> list[str]:
        if self._by_set:
            return [f"{name}: {each}" for name, report in self._by_set.items() for each in report.verdict]
        return [*(verdict_of(self.findings) if self.findings else ()), *self._metric_verdict]

    @property
    def methods(self) -> str:
        return self._methods(with_reasons=True)

    @property
    def public_methods(self) -> str:
        """An admin's reason for an exclusion can tell who a rater is."""
        return self._methods(with_reasons=False)

    def _methods(self, *, with_reasons: bool) -> str:
        design, screening = (self.study.design, self.study.screening) if self.study else ((), ())
        heard = [
            sentence
            for findings in self._shown_findings
            for sentence in [
                *([_set_note(findings.about.test_set, ())] if self._by_set else []),
                *listening_methods(findings, design, screening, with_reasons=with_reasons),
            ]
        ]
        sentences = [*(heard or ["There are no listening results yet."]), *metric_methods(self._tried_in_set)]
        return " ".join([*filter(None, sentences), f"The analysis used Earwitness {version('earwitness')}."])

    @cached_property
    def charts(self) -> dict[str, Chart]:
        """Of the first set, where it shows the ratings of several."""
        findings, metrics = self.findings, [each for each in self.shown_metrics if each.scored_items]
        if findings and len(findings.headline.ratings):
            charts = rating_charts(findings)
            if found := self._correlations:
                names = ", ".join(each.metric.name for each in found)
                charts["metrics"] = Chart(
                    f"{findings.headline.measure.label} against {names}, by system and by clip.",
                    partial(
                        correlations_chart,
                        findings,
                        found,
                        caveat_lines([findings.headline, *metrics], *self.scores_due),
                    ),
                )
            return charts
        if not metrics:
            return {}
        cautions = self._lines(metrics)
        specify = partial(metric_means_chart, metrics, cautions)
        if self.long_runs and self.study:
            # A row for each of many checkpoints would hide the one thing that orders them.
            curves = (Curve(each, self.study.steps, self.study.others) for each in metrics)
            specify = partial(curves_chart, [each for each in curves if each.checkpoints], cautions)
        names = "; ".join(each.name for each in metrics)
        return {
            "means": Chart(
                f"{names} by system, with 95% intervals. The main table has the same figures.", specify
            )
        }

    def in_reading_order(self) -> Iterator[str | Table]:
        """A terminal is too narrow for the metrics beside the ratings, so they follow them."""
        if self.study:
            yield ": ".join([self.title, *([self.findings.about.title] if self.findings else [])])
        for name, findings in self.findings_by_set.items():
            yield _set_note(name, findings.about.other_sets)
            yield from findings_text(findings)
        if not self.study:
            return
        if not self.findings:
            yield from [SIMULATED.text * self.simulated, self._why_no_test]
        yield from [self._scoring_note, *self.study.scoring_problems, "\n".join(self._metric_verdict)]
        yield "\n".join(caveat_lines(self.tried, *self.scores_due))
        yield from self._metric_tables()
        if self._correlations:
            yield correlations_table(self._correlations)

    @property
    def _every_metric(self) -> list[ScoredResult]:
        return [*self.tried, *(self.study.earlier if self.study else ())]

    def as_dict(self, part: str = "") -> dict[str, Any]:
        tests = {name: findings_as_dict(each) for name, each in self.findings_by_set.items()}
        results = [
            *(each for findings in self.findings_by_set.values() for each in findings.results),
            *self.tried,
        ]
        summary = {
            "study": self.title,
            **(
                {"language": self.study.language, "unfinished_scoring": bool(self.scores_due)}
                if self.study
                else {}
            ),
            "simulated": self.simulated,
            "test": tests[self.findings.about.test_set] if self.findings else None,
            "metrics": [metric_as_dict(each, self) for each in self._every_metric],
            "caveats": caveats_json(gathered(results, *[SIMULATED] * self.simulated, *self.scores_due)),
        }
        if self.has_sets:
            summary["sets"] = {
                name: {"test": tests.get(name)} for name in (self.study.sets if self.study else tests)
            }
        return summary

    def unrounded(self, part: str = "") -> Sheet:
        heard = (
            record for findings in self.findings_by_set.values() for record in findings_records(findings)
        )
        scored = (record for metric in self._every_metric for record in metric_records(metric, self))
        about = {"study": self.title, "simulated": self.simulated} if self.study else {}
        has_looks = any(findings.about.decision for findings in self.findings_by_set.values())
        # A plain study's file has no column that only test sets or looks would fill.
        columns = ("set",) * self.has_sets + SUMMARY_COLUMNS + ("verdict", "level") * has_looks
        return Sheet(columns, ({**record, **about} for record in itertools.chain(heard, scored)))


def slug_of(name: str) -> str:
    """For a file's name."""
    return "-".join(re.findall(r"\w+", name.lower()))


def _set_note(test_set: str, others: Sequence[str]) -> str:
    if not (test_set or others):
        return ""
    rest = (
        f" The ratings of {listed([name or UNNAMED_SET for name in others])} are reported apart."
        if others
        else ""
    )
    return f"Test set: {test_set or 'the unnamed one'}.{rest}"
