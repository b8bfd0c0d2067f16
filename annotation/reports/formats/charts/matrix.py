"""Every system against every other. A shape says what its colour says."""

from collections import Counter

from annotation.reports.figures.findings import Findings
from annotation.reports.formats.charts.layout import (
    BLUE,
    GREY,
    ORANGE,
    Spec,
    is_crowded,
    layer,
    named_axis,
    system_label,
    titled,
)
from annotation.reports.wording.cells import decimal
from annotation.stats.analysis import Analysis
from autometrics.ordering import natural_order

_BETTER, _UNDECIDED, _WORSE = _OUTCOMES = [
    "Row reliably better",
    "Cannot be told apart",
    "Row reliably worse",
]


def matrix_chart(findings: Findings) -> Spec:
    measure, ranked = findings.headline, _ranked(findings.headline.kept)
    place = {name: index for index, name in enumerate(ranked)}
    cells = []
    for pair in measure.kept.differences:
        a, b, value = place[pair.a], place[pair.b], pair.estimate.value
        cells.append(_cell(a, b, value, _BETTER if pair.reliable else _UNDECIDED))
        cells.append(_cell(b, a, 2 * pair.even - value, _WORSE if pair.reliable else _UNDECIDED))

    crowded = is_crowded(ranked)
    labels = [system_label(findings, name) for name in ranked]
    slant = {"labelAngle": -90 if crowded else -40, "labelAlign": "left", "labelBaseline": "middle"}
    x = named_axis("x", labels, parameter="systems", across=True, orient="top", **slant)
    y = named_axis("y", labels, parameter="systems")
    side = max(12, 420 // len(ranked)) if crowded else max(44, 130 // len(ranked))
    tile = {"type": "rect", "width": side - 1, "height": side - 1}
    symbol = {"type": "point", "filled": True, "opacity": 1, "yOffset": 0 if crowded else -8}
    layers = [
        layer(cells, tile, x=x, y=y, fill=_by_outcome(["#cfe5f3", "#f4f4f4", "#fbe3d0"]) | {"legend": None}),
        layer(
            cells,
            symbol,
            x=x,
            y=y,
            color=_by_outcome([BLUE, GREY, ORANGE]),
            shape=_by_outcome(["triangle-up", "circle", "triangle-down"]),
            size=_by_size(64 if crowded else 110),
        ),
    ]
    test = "a verdict at a planned look" if findings.about.decision else "a Holm-adjusted p under 0.05"
    explanation = f"Reliable means {test}."
    if not crowded:
        layers.append(
            layer(cells, {"type": "text", "dy": 9, "fontSize": 11}, x=x, y=y, text={"field": "text"})
        )
        figure = "the row over the column" if findings.scale.compares else "the row minus the column"
        explanation = f"Figures are {figure}, on the {findings.scale.phrase}. {explanation}"
    if len(cells) < len(ranked) * (len(ranked) - 1):
        explanation += " Blank pairs were not compared."
    size = side * len(ranked)
    chart = {"layer": layers, "width": size, "height": size, "resolve": {"scale": {"fill": "independent"}}}
    return titled(chart, findings, f"{measure.name}: pairwise comparisons", explanation, systems=labels)


def _ranked(analysis: Analysis) -> list[str]:
    """By mean, or else by the pairs won."""
    wins = Counter(pair.a for pair in analysis.differences)
    compared = {name for pair in analysis.differences for name in (pair.a, pair.b)}
    return list(analysis.systems) or sorted(
        compared, key=lambda name: (-wins[name], natural_order(name), name)
    )


def _cell(row: int, column: int, value: float, outcome: str) -> Spec:
    return {"y": row + 0.5, "x": column + 0.5, "text": decimal(value), "outcome": outcome}


def _by_size(size: int) -> Spec:
    return {
        "condition": {"test": {"field": "outcome", "equal": _UNDECIDED}, "value": size / 5},
        "value": size,
    }


def _by_outcome(values: list[object]) -> Spec:
    return {"field": "outcome", "type": "nominal", "scale": {"domain": _OUTCOMES, "range": values}}
