"""Each automatic metric's means with their intervals: the chart of a study that has no ratings."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from annotation.reports.formats.charts.curves import curves_chart
from annotation.reports.formats.charts.layout import (
    BLUE,
    Spec,
    field,
    finished,
    is_crowded,
    layer,
    named_axis,
)
from annotation.reports.wording.cells import decimal
from annotation.reports.wording.sentences import SIMULATED

if TYPE_CHECKING:  # they need the database, and a benchmark's chart is drawn without one
    from annotation.reports.figures.metric_findings import MetricFindings
    from annotation.reports.figures.report import Report
    from autometrics.metrics.base import Summary


_WIDTH = 340
_DIRECTIONS = {True: ", lower is better", False: ", higher is better", None: ""}


def metrics_with_means(report: "Report") -> list["MetricFindings"]:
    return [metric for metric in report.shown_metrics if any(s.n for s in metric.result.systems.values())]


def metric_means_chart(report: "Report") -> Spec:
    """Every panel lists the systems in one order: best first on the first metric."""
    from annotation.reports.figures.curves import charted_systems, metric_curve

    metrics = metrics_with_means(report)
    labels: dict[int, str] = {}
    for result in (metric.result for metric in metrics):
        sign = 1 if result.lower_is_better else -1
        ranked = sorted(result.systems.items(), key=lambda s: (s[1].mean is None, sign * (s[1].mean or 0)))
        labels |= {system: report.system_labels[system] for system, _ in ranked}
    subtitle = ["Means with unadjusted 95% intervals over items."]
    if report.unfinished_scoring:
        subtitle.append(report.unfinished_scoring)
    if report.study.simulated:
        subtitle.append(SIMULATED)
    if any(metric.curve for metric in metrics):
        # A row for each of many checkpoints would hide the one thing that orders them.
        systems = charted_systems(report.systems)
        curves = [metric.curve or metric_curve(metric.result, systems) for metric in metrics]
        return curves_chart(list(filter(None, curves)), subtitle[1:])
    panels = {"vconcat": [_panel(metric, labels) for metric in metrics]}
    return finished(panels, "Automatic metrics by system", subtitle, rows=list(labels.values()))


def _panel(metric: "MetricFindings", labels: Mapping[int, str]) -> Spec:
    result, names = metric.result, list(labels.values())
    places, crowded = 2 if result.unit == "%" else 3, is_crowded(names)
    points = [
        {"row": row + 0.5, **_point(result.systems.get(system), places, metric.items)}
        for row, system in enumerate(labels)
    ]
    y = named_axis("row", names, parameter="rows", grid=crowded, gridColor="#f0f0f0")
    axis = {"title": metric.name + _DIRECTIONS[result.lower_is_better], "tickCount": 5}
    x = field("mean", scale={"zero": result.unit == "%"}, axis=axis)
    line = {"type": "rule", "color": BLUE, "strokeWidth": 1.8}
    dot = {"type": "circle", "color": BLUE, "opacity": 1, "size": 32 if crowded else 70}
    figures = {"type": "text", "align": "left", "fontSize": 10 if crowded else 11}
    layers = [
        layer([p for p in points if "low" in p], line, x=x | {"field": "low"}, x2={"field": "high"}, y=y),
        layer([p for p in points if "mean" in p], dot, x=x, y=y),
        layer(points, figures, x={"value": _WIDTH + 12}, y=y, text={"field": "text"}),
    ]
    return {"layer": layers, "width": _WIDTH, "height": len(names) * (13 if crowded else 24)}


def _point(summary: "Summary | None", places: int, items: int) -> Spec:
    if summary is None:
        return {"text": "not in this set"}
    mean, low, high = summary.mean, summary.low, summary.high
    if mean is None:
        return {"text": "no scores"}
    extent = f", {summary.n:,} of {items:,} items" if summary.n < items else ""
    if low is None or high is None:
        return {"mean": mean, "text": f"{decimal(mean, places)} (no interval){extent}"}
    text = f"{decimal(mean, places)} [{decimal(low, places)}, {decimal(high, places)}]{extent}"
    return {"mean": mean, "low": low, "high": high, "text": text}
