"""The report's charts, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from annotation.reports.formats.charts.distributions import distributions_chart
from annotation.reports.formats.charts.drawing import MissingFontError as MissingFontError
from annotation.reports.formats.charts.drawing import draw
from annotation.reports.formats.charts.layout import Spec, is_crowded
from annotation.reports.formats.charts.matrix import matrix_chart
from annotation.reports.formats.charts.means import means_chart
from annotation.reports.formats.charts.metric_means import metric_means_chart, metrics_with_means
from annotation.reports.formats.charts.metrics import metrics_chart

if TYPE_CHECKING:  # it needs the database, and a benchmark's chart is drawn without one
    from annotation.reports.wording.document import Document


CHART_NAMES = ("means", "distributions", "matrix", "metrics")
# Beyond this, a row for each pair fits no page, and the matrix shows them better.
_MOST_PAIRS = 120


@dataclass(frozen=True)
class Chart:
    description: str
    specify: Callable[[], Spec]


def charts_of(document: "Document") -> dict[str, Chart]:
    """Those that have something to show. Nothing is drawn yet."""
    findings = document.findings
    if not findings or not findings.headline.kept.ratings:
        return _charts_without_ratings(document)
    measure, pairs = findings.headline.name, findings.headline.kept.differences
    unit = "pair" if findings.scale.compares else "system"
    charts = {}
    if not findings.scale.compares or len(pairs) <= _MOST_PAIRS:
        charts["means"] = Chart(
            f"{measure} by pair, as in the table of verdicts."
            if findings.about.decision and findings.scale.compares
            else f"{measure} by {unit}, with 95% intervals. The main table has the same figures.",
            lambda: means_chart(findings),
        )
        charts["distributions"] = Chart(
            f"Histograms of how often each {unit} got each rating of {measure}.",
            lambda: distributions_chart(findings),
        )
    # Against a baseline, a large grid would be empty but for one row and column.
    if pairs and not (findings.about.baseline and is_crowded(pairs)):
        charts["matrix"] = Chart(
            f"A grid of which systems are reliably better on {measure}: "
            f"{sum(pair.reliable for pair in pairs):,} of {len(pairs):,} pairs can be told apart.",
            lambda: matrix_chart(findings),
        )
    if comparisons := [comparison for comparison in document.comparisons if comparison.clips]:
        caution = document.report.unfinished_scoring if document.report else ""
        charts["metrics"] = Chart(
            f"{measure} against {', '.join(each.name for each in comparisons)}, by system and by clip.",
            lambda: metrics_chart(findings, comparisons, caution),
        )
    return charts


def _charts_without_ratings(document: "Document") -> dict[str, Chart]:
    report = document.report
    if not report or not (metrics := metrics_with_means(report)):
        return {}
    names = "; ".join(metric.name for metric in metrics)
    description = f"{names} by system, with 95% intervals. The main table has the same figures."
    return {"means": Chart(description, lambda: metric_means_chart(report))}


def draw_chart(document: "Document", name: str, suffix: str, *, narrow: bool = False) -> bytes:
    """KeyError if the report has no such chart."""
    return draw(charts_of(document)[name].specify(), suffix, narrow=narrow)
