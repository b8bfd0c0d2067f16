"""Charts of automatic scores: by system, against listeners, by training step and by a suite's category."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from random import Random
from typing import TYPE_CHECKING

from annotation.results.charts.layout import (
    BLUE,
    COLOURS,
    GREY,
    ORANGE,
    SHAPES,
    by_name,
    field,
    finished,
    interval_rows,
    is_crowded,
    layer,
    named_axis,
    point_of,
)
from annotation.results.correlations import Correlated
from annotation.results.document import Spec
from annotation.results.findings import Findings
from annotation.results.result import tallied
from annotation.results.scored import ScoredResult
from annotation.results.suite_run import Figure, RunResult
from annotation.results.wording.metric_tables import DIRECTIONS, summary_cell
from annotation.results.wording.rating_tables import how_to_read
from autometrics.ordering import natural_order
from autometrics.suites.base import Suite

if TYPE_CHECKING:
    from annotation.results.curves import Curve

_MOST_CLIPS = 1000
_SCATTER_WIDTH, _SCATTER_HEIGHT = 250, 170
_LINE = 12
CURVES_KEY = "A ring marks the best checkpoint, and filled points those that cannot be told from it."

_WIDTH, _HEIGHT = 290, 190
_DASHES = [[7, 3], [2, 2], [9, 3, 2, 3], [1, 0], [4, 6], [14, 3]]
_LEGEND = {"direction": "vertical", "labelLimit": 130}
_STEP_LABEL = "format(datum.value, '~s')"
_LOG_TICKS = [0, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000]
# Early checkpoints can err so much that, on an even scale, the later ones would lie flat.
_LOG_BEYOND = 8
_FEW_POINTS = 12
_PREFERRED_FIELDS = ("direction", "task", "category")
_MOST_ROWS = 40


def metric_means_chart(metrics: Sequence[ScoredResult], cautions: Sequence[str]) -> Spec:
    """Every panel lists the systems in one order: best first on the first metric."""
    systems = list(dict.fromkeys(system for metric in metrics for system in metric.ranked()))
    panels = []
    for metric in metrics:
        x = field("mean", scale={"zero": metric.measure.unit == "%"}, axis=_axis(metric))
        panels.append(interval_rows([_mean_point(metric, system) for system in systems], x, systems, 24))
    subtitle = ["Means with unadjusted 95% intervals over items.", *cautions]
    return finished({"vconcat": panels}, "Automatic metrics by system", subtitle, rows=systems)


def _mean_point(metric: ScoredResult, system: str) -> Spec:
    summary, items = metric.estimates.get(system), len(metric.scored_items)
    if summary is None or summary.mean is None:
        return {"text": "no scores" if summary else "not in this set"}
    point = point_of(summary_cell(metric.measure, summary))
    return point | {"text": point["text"] + f", {summary.n:,} of {items:,} items" * (summary.n < items)}


def _axis(metric: ScoredResult) -> Spec:
    lower = metric.measure.lower_is_better
    return {"title": metric.name if lower is None else f"{metric.name}, {DIRECTIONS[lower]}", "tickCount": 5}


def correlations_chart(findings: Findings, found: Sequence[Correlated], cautions: Sequence[str]) -> Spec:
    """By system on the left, and by clip on the right."""
    rows, scale, ends = [], {"zero": False, "nice": False}, findings.scale.ends
    for each in found:
        x = field("metric", scale=scale | {"padding": 8}, axis=_axis(each.metric))
        y = field("human", scale=scale | {"domain": ends}, axis={"title": each.human_name, "tickCount": 4})
        rows.append({"hconcat": [_by_system(each, x, y), _by_clip(each, x, y)]})
    title = ", ".join(filter(None, ["Automatic metrics against listening scores", findings.test_set]))
    subtitle = [f"Listeners' means are on a {how_to_read(findings.scale)}.", *cautions]
    return finished({"vconcat": rows}, title, subtitle)


def _by_system(comparison: Correlated, x: Spec, y: Spec) -> Spec:
    points = [{"name": name, "metric": m, "human": h} for name, (m, h) in comparison.systems.items()]
    dot = {"type": "circle", "color": BLUE, "opacity": 1, "size": 28 if is_crowded(points) else 60}
    layers = [layer(points, dot, x=x, y=y)]
    if not is_crowded(points):
        # Names stand in the margin, each at the end of a line from its dot, so that none covers another.
        names, margin = _names(points, *y["scale"]["domain"]), {"value": _SCATTER_WIDTH + 8}
        line = {"type": "rule", "color": "#999999", "strokeWidth": 0.7, "strokeDash": [2, 2]}
        text = {"type": "text", "align": "left", "dx": 2, "fontSize": 11}
        layers.insert(0, layer(names, line, x=x, y=y, x2=margin, y2={"field": "level"}))
        layers.append(layer(names, text, x=margin, y=y | {"field": "level"}, text={"field": "name"}))
    return _scatter(f"{len(points)} system{'s' * (len(points) != 1)}", layers)


def _by_clip(comparison: Correlated, x: Spec, y: Spec) -> Spec:
    clips: Sequence[int] = range(len(comparison.values))
    title = f"{len(clips):,} clips"
    if len(clips) > _MOST_CLIPS:
        clips, title = Random(0).sample(clips, _MOST_CLIPS), f"A random {_MOST_CLIPS:,} of {title}"
    dot = {"type": "circle", "color": BLUE, "opacity": 0.5 if len(clips) < 300 else 0.25, "size": 20}
    values = [{"metric": comparison.values[clip], "human": comparison.means[clip]} for clip in clips]
    return _scatter(title, [layer(values, dot, x=x, y=y)])


def _names(points: Sequence[Spec], low: float, high: float) -> list[Spec]:
    gap, level = (high - low) * _LINE / _SCATTER_HEIGHT, float("inf")
    names: list[Spec] = []
    for place, point in enumerate(sorted(points, key=lambda point: -point["human"]), 1):
        level = max(min(point["human"], level - gap), low + gap * (len(points) - place))
        names.append(point | {"level": level})
    return names


def _scatter(title: str, layers: list[Spec]) -> Spec:
    heading = {"text": title, "fontSize": 12, "fontWeight": "normal", "offset": 6, "frame": "group"}
    return {"title": heading, "layer": layers, "width": _SCATTER_WIDTH, "height": _SCATTER_HEIGHT}


def curves_chart(curves: Sequence["Curve"], cautions: Sequence[str]) -> Spec:
    panels = [{**_panel(curve, curves), "title": {"text": curve.title, "fontSize": 12}} for curve in curves]
    apart = {"resolve": {"scale": dict.fromkeys(["color", "shape", "strokeDash"], "independent")}}
    rows = [{"hconcat": panels[first : first + 2], **apart} for first in range(0, len(panels), 2)]
    grid = {"vconcat": rows, **apart}
    subtitle = ["Means with unadjusted 95% intervals. Grey lines are baselines.", CURVES_KEY, *cautions]
    return finished(grid, "Checkpoints by training step", subtitle)


def curve_chart(curve: "Curve", among: Sequence["Curve"]) -> Spec:
    """With no title, for a page that gives it a heading."""
    chart = finished(_panel(curve, among), "", [])
    del chart["title"]
    return chart


def _panel(curve: "Curve", among: Sequence["Curve"]) -> Spec:
    """All the panels of a chart have the same steps, and draw a run in the same way."""
    everywhere = [other.steps[name] for other in among for name in other.checkpoints]
    runs, steps = list(dict.fromkeys(s.run for s in everywhere)), [s.step for s in everywhere]
    points = [
        {
            **{**curve.steps[name]._asdict(), "mean": each.value},
            **({} if each.low is None else {"low": each.low, "high": each.high}),
            "best": name == curve.best,
            "leads": name in (curve.best, *curve.level_with_best),
        }
        for name in curve.checkpoints
        for each in [summary_cell(curve.result.measure, curve.estimates[name])]
    ]
    margin = (max(steps) - min(steps)) * 0.03 or 1
    x = field(
        "step",
        scale={"domain": [min(steps) - margin, max(steps) + margin], "nice": False, "zero": False},
        axis={"title": "Step", "tickCount": 5, "labelExpr": _STEP_LABEL, "tickMinStep": 1, "grid": False},
    )
    y = _height(curve)
    legend = _LEGEND | {"symbolOpacity": 1}
    colour, shape = (by_name("run", runs, looks, legend=legend) for looks in (COLOURS, SHAPES))
    size = 16 if len(points) > 25 else 45
    dot = {"type": "point", "size": size, "opacity": 1, "strokeWidth": 1}
    filled = dot | {"filled": True, "size": size * 2}
    spread = {"type": "rule", "strokeWidth": 1.8} if curve.test else {"type": "area", "opacity": 0.16}
    # A band would hide a lone interval, and suggest one where a point has none.
    if not curve.test and (len(points) <= _FEW_POINTS or not all("low" in point for point in points)):
        spread = {"type": "rule", "opacity": 0.6}
    ends = {"y": y | {"field": "low"}, "y2": {"field": "high"}}
    ring = {"type": "point", "size": 200, "color": ORANGE, "strokeWidth": 2, "opacity": 1}
    by_run = {"x": x, "y": y, "color": colour}
    baselines = [{"name": name, "mean": curve.estimates[name].mean} for name in curve.baselines]
    of_lines = _LEGEND | {"symbolStrokeColor": GREY, "symbolSize": 500}
    dash = by_name("name", curve.baselines, _DASHES, legend=of_lines)
    layers = [
        layer([p for p in points if "low" in p], spread, x=x, color=colour, **ends),
        layer(baselines, {"type": "rule", "color": GREY, "strokeWidth": 1.3}, y=y, strokeDash=dash),
        layer([] if curve.test else points, {"type": "line", "strokeWidth": 1.3}, **by_run),
        layer([p for p in points if not p["leads"]], dot | {"fill": "white"}, shape=shape, **by_run),
        layer([p for p in points if p["leads"]], filled, shape=shape, **by_run),
        layer([p for p in points if p["best"]], ring, x=x, y=y),
    ]
    return {"layer": [each for each in layers if each["data"]["values"]], "width": _WIDTH, "height": _HEIGHT}


def _height(curve: "Curve") -> Spec:
    means = [curve.estimates[name].mean or 0 for name in curve.checkpoints]
    measure, scale = curve.result.measure, {"zero": False, "nice": False, "padding": 9}
    title = "" if measure.lower_is_better is None else DIRECTIONS[measure.lower_is_better].capitalize()
    if measure.unit == "%" and min(means) >= 0 and max(means) > _LOG_BEYOND * max(min(means), 1):
        axis = {"title": f"{title} (log scale)".strip(), "values": _LOG_TICKS, "labelOverlap": "greedy"}
        return field("mean", scale={"type": "symlog", **scale}, axis=axis)
    return field("mean", scale=scale, axis={"title": title, "tickCount": 5})


def telling_field(results: Mapping[str, RunResult]) -> str:
    """The field to draw by. It is empty if no group has a figure."""
    drawn: dict[str, set[str]] = {name: set() for name in _PREFERRED_FIELDS}
    for result in results.values():
        for name, groups in result.groups.items():
            drawn.setdefault(name, set()).update(key for key in groups if groups[key].value is not None)
    fields = ["", *(name for name in drawn if name != "language"), "language"]
    return max(fields, key=lambda name: min(len(drawn.get(name, ())), 2))


def category_chart(suite: Suite, results: Mapping[str, RunResult], cautions: Sequence[str]) -> Spec:
    """By the categories, or else by the language."""
    by = telling_field(results)
    figures = {system: result.groups.get(by, {}) for system, result in results.items()}
    groups = {name: figure for found in figures.values() for name, figure in found.items()}
    rows = _rows(suite, groups)
    systems, metrics = list(figures), sorted({groups[name].metric for name in rows})
    labels = [
        f"{label} ({groups[name].metric + ', ' if metrics[1:] else ''}n = {groups[name].n:,})"
        for name, label in rows.items()
    ]
    points = []
    for (row, name), (place, system) in product(enumerate(rows), enumerate(systems, 1)):
        if figure := figures[system].get(name):
            cell = suite.cell(figure.value, figure.low, figure.high)
            text = "no figure" if figure.value is None else f"{cell.text} {cell.bracketed}".strip()
            text = ", ".join([text, *tallied(missing=figure.missing, failed=figure.failed)])
            at = {"row": row + place / (len(systems) + 1), "system": system}
            points.append({**at, "mean": figure.value, "low": figure.low, "high": figure.high, "text": text})
    stripes = layer(
        [{"row": row, "end": row + 1} for row in range(0, len(rows), 2)],
        {"type": "rect", "color": "#000000", "opacity": 0.04},
        y=named_axis("row", labels, parameter="rows"),
        y2={"field": "end"},
    )
    colours = [BLUE, ORANGE, *COLOURS[1:]]
    looks = {"color": by_name("system", systems, colours), "shape": by_name("system", systems, SHAPES[:6])}
    x = _value_axis(suite, points, " or ".join(metrics))
    chart = interval_rows(points, x, labels, 13 * (len(systems) + 1), stripes, **looks)
    subtitle = f"Lines are 95% intervals. {'Lower' if suite.best < suite.worst else 'Higher'} is better."
    if len(groups) > _MOST_ROWS:
        subtitle += f" These are the {_MOST_ROWS} largest of {len(groups):,} groups."
    chart = finished(chart, f"{suite.title} by {by}", [subtitle, *cautions], rows=labels)
    chart["config"]["legend"] |= {"columns": 3, "labelLimit": 220}
    return chart


def _rows(suite: Suite, groups: Mapping[str, Figure]) -> dict[str, str]:
    """Each group that is drawn, with its label."""
    if groups.keys() <= suite.tasks.keys():
        return {task: column for task, column in suite.tasks.items() if task in groups}
    largest = sorted(groups, key=lambda name: -groups[name].n)[:_MOST_ROWS]
    return {name: name if len(name) <= 40 else f"{name[:39]}…" for name in sorted(largest, key=natural_order)}


def _value_axis(suite: Suite, points: Sequence[Spec], metric: str) -> Spec:
    low, high = sorted((suite.worst, suite.best))
    if suite.best < suite.worst:  # error rates crowd near zero, and have no ceiling
        high = math.ceil(max(point["high"] or point["mean"] or 0 for point in points)) or 1
    unit = " (%)" if suite.cell(1).percent and not suite.is_fraction else ""
    axis = {"title": metric[:1].upper() + metric[1:] + unit, "format": ".0%" if suite.is_fraction else "~f"}
    return field("mean", scale={"domain": [low, high], "nice": False, "zero": False}, axis=axis)
