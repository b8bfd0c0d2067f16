"""The charts of a listening test's main score."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from annotation.results.charts.layout import (
    BLUE,
    GREY,
    ORANGE,
    by_name,
    field,
    finished,
    interval_rows,
    is_crowded,
    layer,
    named_axis,
    point_of,
)
from annotation.results.document import Chart, Spec
from annotation.results.findings import Findings
from annotation.results.observations import Scale
from annotation.results.result import caveat_lines
from annotation.results.wording.rating_tables import estimate_cell, how_to_read
from annotation.stats.analysis import baseline_second
from annotation.stats.table import Floats
from autometrics.scoring.tables import decimal

# Beyond this, a row for each pair fits no page, and the matrix shows them better.
_MOST_PAIRS = 120
_MOST_COLUMNS = 11
_RANGES = 10
_PREFERENCES = ["The second", "Neither", "The first"]


_BETTER, _UNDECIDED, _WORSE = _OUTCOMES = [
    "Row reliably better",
    "Cannot be told apart",
    "Row reliably worse",
]


def rating_charts(findings: Findings) -> dict[str, Chart]:
    name, pairs = findings.headline.measure.label, findings.headline.differences
    unit = "pair" if findings.scale.compares else "system"
    charts = {}
    if not findings.scale.compares or len(pairs) <= _MOST_PAIRS:
        charts["means"] = Chart(
            f"{name} by pair, as in the table of verdicts."
            if findings.decision and findings.scale.compares
            else f"{name} by {unit}, with 95% intervals. The main table has the same figures.",
            partial(_means_chart, findings),
        )
        description = f"Histograms of how often each {unit} got each rating of {name}."
        charts["distributions"] = Chart(description, partial(_distributions_chart, findings))
    # Against a baseline, a large grid would be empty but for one row and column.
    if pairs and not (findings.baseline and is_crowded(pairs)):
        charts["matrix"] = Chart(
            f"A grid of which systems are reliably better on {name}: "
            f"{sum(pair.reliable for pair in pairs):,} of {len(pairs):,} pairs can be told apart.",
            partial(_matrix_chart, findings),
        )
    return charts


def _means_chart(findings: Findings) -> Spec:
    result, scale, (low, high) = findings.headline, findings.scale, findings.scale.ends
    if scale.compares:
        pairs = baseline_second(findings.baseline, result.differences)
        estimates = {f"{pair.a} over {pair.b}": pair.estimate for pair in pairs}
    else:
        means = result.analysis.systems
        estimates = {
            _labelled(findings, name): means[name].estimate for name in findings.systems if name in means
        }
    axis = {"title": result.measure.label, "tickCount": 6 if high - low == 6 else 4, "format": ".2~f"}
    x = field("mean", scale={"domain": [low, high], "nice": False, "zero": False}, axis=axis)
    even = [{"mean": (low + high) / 2}] if scale.compares else []
    points = [point_of(estimate_cell(each, scale.ends)) for each in estimates.values()]
    has_looks = findings.decision and scale.compares
    intervals = "the intervals of their looks" if has_looks else "unadjusted 95% intervals"
    even_line = layer(even, {"type": "rule", "color": GREY, "strokeDash": [4, 3]}, x=x)
    chart = interval_rows(points, x, [*estimates], 30, even_line)
    title = f"{result.measure.label} by {'pair' if scale.compares else 'system'}"
    explanation = f"Means and {intervals} on a {how_to_read(scale)}."
    return _titled(chart, findings, title, explanation, rows=[*estimates])


def _distributions_chart(findings: Findings) -> Spec:
    scale, result, rows = findings.scale, findings.headline, _scores_by_row(findings)
    labels = [label for label, _ in rows]
    columns, edges = _bins(scale, result.ratings.score)
    shares = np.array([np.histogram(scores, edges)[0] / len(scores) for _, scores in rows])
    tallest = shares.max()
    bars = [
        {
            "left": column + 0.27,
            "right": column + 0.73,
            "base": row + 0.95,
            "top": row + 0.95 - 0.82 * share / tallest,
            "text": "<1" if share < 0.005 else f"{100 * share:.0f}",
        }
        for (row, column), share in np.ndenumerate(shares)
        if share
    ]
    title = "Preferred system" if scale.is_share and not scale.tells_apart else result.measure.label
    x = named_axis("left", columns, parameter="columns", across=True, title=title, labelFontSize=11)
    y = named_axis("base", labels, parameter="rows")
    figure = {"type": "text", "align": "left", "baseline": "bottom", "dx": 2, "fontSize": 10, "color": GREY}
    layers = [
        layer([{"base": row + 0.95} for row in range(len(rows))], {"type": "rule", "color": "#cccccc"}, y=y),
        layer(bars, {"type": "rect", "color": BLUE}, x=x, x2={"field": "right"}, y=y, y2={"field": "top"}),
        layer(bars, figure, x=x | {"field": "right"}, y=y, text={"field": "text"}),
    ]
    width, height = max(360, 52 * len(columns)), len(rows) * (15 if is_crowded(rows) else 48)
    chart = {"layer": layers, "width": width, "height": height}
    unit = "pair" if scale.compares else "system"
    reading = "" if scale.is_share else f", on a {how_to_read(scale)}"
    heading = f"Distribution of {result.measure.label} by {unit}"
    explanation = f"Per cent of each {unit}'s ratings{reading}."
    return _titled(chart, findings, heading, explanation, rows=labels, columns=columns)


def _scores_by_row(findings: Findings) -> list[tuple[str, Floats]]:
    result, table = findings.headline, findings.headline.by_clip
    scores = {name: table.score[table.system == code] for code, name in enumerate(table.system_names)}
    if not findings.scale.compares:
        return [(_labelled(findings, name), scores[name]) for name in result.analysis.systems]
    # A look may have put the other system of a pair first.
    names = [(f"{pair.a} over {pair.b}", f"{pair.b} over {pair.a}") for pair in result.differences]
    return [(name, scores[name] if name in scores else -scores[turned]) for name, turned in names]


def _bins(scale: Scale, scores: Floats) -> tuple[list[str], Floats]:
    """Labels and edges: a bin for each whole or half point where there are few, or else ten ranges."""
    if scale.tells_apart:
        return ["Wrong", "Right"], np.linspace(scale.low, scale.high, 3)
    for step in (1, 0.5):
        if (scale.high - scale.low) / step < _MOST_COLUMNS and not np.any((scores - scale.low) % step):
            points = np.arange(scale.low, scale.high + step / 2, step, dtype=np.float64)
            labels = _PREFERENCES if scale.is_share else [_short(point) for point in points]
            return labels, np.append(points, points[-1] + step) - step / 2
    edges = np.linspace(scale.low, scale.high, _RANGES + 1).round(9)
    return [f"{_short(low)}–{_short(high)}" for low, high in pairwise(edges)], edges


def _short(value: float) -> str:
    return f"{value:zg}".replace("-", "−")


def _matrix_chart(findings: Findings) -> Spec:
    result, ranked = findings.headline, [name for name in findings.systems if findings.headline.has(name)]
    place = {name: index for index, name in enumerate(ranked)}
    cells = []
    for pair in result.analysis.differences:
        a, b, value = place[pair.a] + 0.5, place[pair.b] + 0.5, pair.estimate.value
        of_a, of_b = (_BETTER, _WORSE) if pair.reliable else (_UNDECIDED, _UNDECIDED)
        cells.append({"y": a, "x": b, "text": decimal(value), "outcome": of_a})
        cells.append({"y": b, "x": a, "text": decimal(2 * pair.even - value), "outcome": of_b})

    crowded = is_crowded(ranked)
    labels = [_labelled(findings, name) for name in ranked]
    slant = {"labelAngle": -90 if crowded else -40, "labelAlign": "left", "labelBaseline": "middle"}
    x = named_axis("x", labels, parameter="systems", across=True, orient="top", **slant)
    y = named_axis("y", labels, parameter="systems")
    side = max(12, 420 // len(ranked)) if crowded else max(44, 130 // len(ranked))
    tile = {"type": "rect", "width": side - 1, "height": side - 1}
    symbol = {"type": "point", "filled": True, "opacity": 1, "yOffset": 0 if crowded else -8}
    fill = by_name("outcome", _OUTCOMES, ["#cfe5f3", "#f4f4f4", "#fbe3d0"], legend=None)
    colour = by_name("outcome", _OUTCOMES, [BLUE, GREY, ORANGE])
    shape = by_name("outcome", _OUTCOMES, ["triangle-up", "circle", "triangle-down"])
    area = 64 if crowded else 110
    smaller = {"test": {"field": "outcome", "equal": _UNDECIDED}, "value": area / 5}
    layers = [
        layer(cells, tile, x=x, y=y, fill=fill),
        layer(cells, symbol, x=x, y=y, color=colour, shape=shape, size={"value": area, "condition": smaller}),
    ]
    test = "a verdict at a planned look" if findings.decision else "a Holm-adjusted p under 0.05"
    explanation = f"Reliable means {test}."
    if not crowded:
        text = {"type": "text", "dy": 9, "fontSize": 11}
        layers.append(layer(cells, text, x=x, y=y, text={"field": "text"}))
        figure = "the row over the column" if findings.scale.compares else "the row minus the column"
        explanation = f"Figures are {figure}, on the {findings.scale.phrase}. {explanation}"
    if len(cells) < len(ranked) * (len(ranked) - 1):
        explanation += " Blank pairs were not compared."
    size = side * len(ranked)
    chart = {"layer": layers, "width": size, "height": size, "resolve": {"scale": {"fill": "independent"}}}
    title = f"{result.measure.label}: pairwise comparisons"
    return _titled(chart, findings, title, explanation, systems=labels)


def _labelled(findings: Findings, name: str) -> str:
    role = findings.roles.get(name)
    return f"{name} ({role})" if role else name


def _titled(chart: Spec, findings: Findings, title: str, explanation: str, **labels: Sequence[str]) -> Spec:
    title = ", ".join(filter(None, [title, findings.test_set]))
    return finished(chart, title, [explanation, *caveat_lines([findings.headline])], **labels)
