"""A whole report, of a study or of ratings from elsewhere: what the page and every export show."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from annotation.models import ListeningTest, Study
from annotation.reports.figures.comparisons import Comparison
from annotation.reports.figures.findings import Findings
from annotation.reports.figures.report import Report, build_report
from annotation.reports.wording.cells import Table
from annotation.reports.wording.sections import Sections, lay_out
from annotation.reports.wording.sentences import set_note
from annotation.reports.wording.study_sections import lay_out_report


@dataclass(frozen=True)
class Document:
    """Ratings from elsewhere have no `report`, and a study with no listening test has no `findings`."""

    title: str
    slug: str
    findings: Findings | None
    report: Report | None = None
    cautions: Sequence[str] = field(default=(), kw_only=True)
    """What was left out of a file of ratings, or is doubtful in it."""

    @cached_property
    def sections(self) -> Sections:
        if self.report:
            return lay_out_report(self.report)
        return lay_out(self.findings) if self.findings else Sections()

    @cached_property
    def tables(self) -> dict[str, Table]:
        """By name, in reading order."""
        parts = self.sections
        differences = [*parts.differences, *parts.metric_differences]
        named = {
            "main": parts.scores or parts.overview,
            "verdicts": parts.verdicts,
            "metrics": parts.overview if parts.scores else None,
            **{f"ranking-{number}": table for number, table in enumerate(parts.rankings, 1)},
            **{f"differences-{number}": table for number, table in enumerate(differences, 1)},
            "causes": parts.causes,
            "agreement": parts.agreement,
            "repeatability": parts.repeatability,
            "exclusions": parts.exclusions,
            "flags": parts.flags,
            "correlations": parts.correlations,
            **{f"metric-{number}": table for number, table in enumerate(parts.metrics, 1)},
        }
        return {name: table for name, table in named.items() if table}

    @property
    def verdict(self) -> list[str]:
        return [*self.sections.verdict, *self.sections.metric_verdict]

    @property
    def test_set_note(self) -> str:
        """Which set it is about, if it is about one."""
        if self.findings:
            return set_note(self.findings.about.test_set, self.findings.about.other_sets)
        return set_note(self.report.test_set or "", ()) if self.report else ""

    @property
    def own_methods(self) -> str:
        """The methods paragraph of a report that is not about listening."""
        return ""

    def own_figures(self, suffix: str) -> str:
        """Its figures, as "csv" or "json"."""
        return ""

    def own_charts(self) -> dict[str, bytes]:
        """Its charts, each an SVG file by its description."""
        return {}

    @property
    def simulated(self) -> bool:
        if self.report:
            return self.report.study.simulated
        return bool(self.findings and self.findings.about.simulated)

    @cached_property
    def comparisons(self) -> list[Comparison]:
        metrics = self.report.shown_metrics if self.report else []
        return [each.comparison for each in metrics if each.comparison]


def study_document(study: Study, test: ListeningTest | None, test_set: str | None = None) -> Document:
    report = build_report(study, test, test_set)
    return Document(study.name, study.slug, report.findings, report)
