"""Metrics and listening scores against training step."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from annotation.reports.formats.charts.layout import BLUE, GREY, ORANGE, Spec, field, finished, layer

if TYPE_CHECKING:  # it needs the database, and a benchmark's chart is drawn without one
    from annotation.reports.figures.curves import Curve

KEY = "A ring marks the best checkpoint, and filled points those that cannot be told from it."

_WIDTH, _HEIGHT = 290, 190
_COLOURS = [BLUE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
_SHAPES = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-left"]
_DASHES = [[7, 3], [2, 2], [9, 3, 2, 3], [1, 0], [4, 6], [14, 3]]
_STEP_LABEL = "format(datum.value, '~s')"
_LOG_TICKS = [0, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000]
# Early checkpoints can err so much that, on an even scale, the later ones would lie flat.
_LOG_BEYOND = 8
_FEW_POINTS = 12


def curves_chart(curves: Sequence["Curve"], cautions: Sequence[str]) -> Spec:
    from annotation.reports.wording.curves import curve_title

    panels = [
        {**_panel(curve, curves), "title": {"text": curve_title(curve, curves), "fontSize": 12}}
        for curve in curves
    ]
    apart = {"resolve": {"scale": dict.fromkeys(["color", "shape", "strokeDash"], "independent")}}
    rows = [{"hconcat": panels[first : first + 2], **apart} for first in range(0, len(panels), 2)]
    grid = {"vconcat": rows, **apart}
    subtitle = ["Means with unadjusted 95% intervals. Grey lines are baselines.", KEY, *cautions]
    return finished(grid, "Checkpoints by training step", subtitle)


def curve_chart(curve: "Curve", among: Sequence["Curve"]) -> Spec:
    """With no title, for a page that gives it a heading."""
    chart = finished(_panel(curve, among), "", [])
    del chart["title"]
    return chart


def _panel(curve: "Curve", among: Sequence["Curve"]) -> Spec:
    """All the panels of a chart have the same steps, and draw a run in the same way."""
    everywhere = [each.system for other in among for each in other.checkpoints]
    runs, steps = list(dict.fromkeys(s.run for s in everywhere)), [s.step or 0 for s in everywhere]
    points = [
        {
            **{"run": each.system.run, "step": each.system.step, "mean": each.mean},
            **({} if each.low is None else {"low": each.low, "high": each.high}),
            "best": each.system == curve.best,
            "leads": each.system == curve.best or each.system in curve.level_with_best,
        }
        for each in curve.checkpoints
    ]
    margin = (max(steps) - min(steps)) * 0.03 or 1
    x = field(
        "step",
        scale={"domain": [min(steps) - margin, max(steps) + margin], "nice": False, "zero": False},
        axis={"title": "Step", "tickCount": 5, "labelExpr": _STEP_LABEL, "tickMinStep": 1, "grid": False},
    )
    y = _height(curve)
    legend = {"direction": "vertical", "labelLimit": 130, "symbolOpacity": 1}
    by_run = {"field": "run", "type": "nominal", "legend": legend}
    colour = by_run | {"scale": {"domain": runs, "range": _COLOURS}}
    shape = by_run | {"scale": {"domain": runs, "range": _SHAPES}}
    size = 16 if len(points) > 25 else 45
    dot = {"type": "point", "size": size, "opacity": 1, "strokeWidth": 1}
    spread = {"type": "rule", "strokeWidth": 1.8} if curve.test else {"type": "area", "opacity": 0.16}
    # A band would hide a lone interval, and suggest one where a point has none.
    if not curve.test and (len(points) <= _FEW_POINTS or not all("low" in point for point in points)):
        spread = {"type": "rule", "opacity": 0.6}
    ends = {"y": y | {"field": "low"}, "y2": {"field": "high"}}
    ring = {"type": "point", "size": 200, "color": ORANGE, "strokeWidth": 2, "opacity": 1}
    layers = [
        layer([p for p in points if "low" in p], spread, x=x, color=colour, **ends),
        *_baselines(curve, y),
        layer([] if curve.test else points, {"type": "line", "strokeWidth": 1.3}, x=x, y=y, color=colour),
        layer(
            [p for p in points if not p["leads"]],
            dot | {"fill": "white"},
            x=x,
            y=y,
            color=colour,
            shape=shape,
        ),
        layer(
            [p for p in points if p["leads"]],
            dot | {"filled": True, "size": size * 2},
            x=x,
            y=y,
            color=colour,
            shape=shape,
        ),
        layer([p for p in points if p["best"]], ring, x=x, y=y),
    ]
    return {"layer": [each for each in layers if each["data"]["values"]], "width": _WIDTH, "height": _HEIGHT}


def _height(curve: "Curve") -> Spec:
    means = [each.mean for each in curve.checkpoints]
    title = {True: "Lower is better", False: "Higher is better", None: ""}[curve.lower_is_better]
    if curve.unit == "%" and min(means) >= 0 and max(means) > _LOG_BEYOND * max(min(means), 1):
        axis = {"title": f"{title} (log scale)".strip(), "values": _LOG_TICKS, "labelOverlap": "greedy"}
        return field("mean", scale={"type": "symlog", "zero": False, "nice": False, "padding": 9}, axis=axis)
    return field(
        "mean", scale={"zero": False, "nice": False, "padding": 9}, axis={"title": title, "tickCount": 5}
    )


def _baselines(curve: "Curve", y: Spec) -> list[Spec]:
    names = [each.system.label for each in curve.baselines]
    legend = {"direction": "vertical", "labelLimit": 130, "symbolStrokeColor": GREY, "symbolSize": 500}
    dash = {
        "field": "name",
        "type": "nominal",
        "scale": {"domain": names, "range": _DASHES},
        "legend": legend,
    }
    lines = [{"name": each.system.label, "mean": each.mean} for each in curve.baselines]
    return [layer(lines, {"type": "rule", "color": GREY, "strokeWidth": 1.3}, y=y, strokeDash=dash)]
