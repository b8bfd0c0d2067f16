"""A small histogram of the ratings of each system, or of each pair when the answers compare two."""

from itertools import pairwise

import numpy as np

from annotation.reports.figures.description import Scale
from annotation.reports.figures.findings import Findings
from annotation.reports.formats.charts.layout import (
    BLUE,
    GREY,
    Spec,
    is_crowded,
    layer,
    named_axis,
    system_label,
    titled,
)
from annotation.reports.wording.sentences import how_to_read
from annotation.stats.table import Floats

_MOST_COLUMNS = 11
_RANGES = 10
_PREFERENCES = ["The second", "Neither", "The first"]


def distributions_chart(findings: Findings) -> Spec:
    scale, measure, rows = findings.scale, findings.headline, _scores_by_row(findings)
    labels = [label for label, _ in rows]
    columns, edges = _bins(scale, measure.kept_ratings.score)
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
    title = "Preferred system" if scale.is_share else measure.name
    x = named_axis("left", columns, parameter="columns", across=True, title=title, labelFontSize=11)
    y = named_axis("base", labels, parameter="rows")
    figure = {"type": "text", "align": "left", "baseline": "bottom", "dx": 2, "fontSize": 10, "color": GREY}
    layers = [
        layer([{"base": row + 0.95} for row in range(len(rows))], {"type": "rule", "color": "#cccccc"}, y=y),
        layer(bars, {"type": "rect", "color": BLUE}, x=x, x2={"field": "right"}, y=y, y2={"field": "top"}),
        layer(bars, figure, x=x | {"field": "right"}, y=y, text={"field": "text"}),
    ]
    width, height = max(360, 52 * len(columns)), len(rows) * (15 if is_crowded(rows) else 48)
    unit = "pair" if scale.compares else "system"
    reading = "" if scale.is_share else f", on a {how_to_read(scale)}"
    return titled(
        {"layer": layers, "width": width, "height": height},
        findings,
        f"Distribution of {measure.name} by {unit}",
        f"Per cent of each {unit}'s ratings{reading}.",
        rows=labels,
        columns=columns,
    )


def _scores_by_row(findings: Findings) -> list[tuple[str, Floats]]:
    kept, table = findings.headline.kept, findings.headline.kept_ratings
    code = {name: place for place, name in enumerate(table.system_names)}
    if table.versus is None or not findings.scale.compares:
        return [
            (system_label(findings, name), table.score[table.system == code[name]]) for name in kept.systems
        ]

    def with_sides(on_b: str, on_a: str) -> Floats:
        scores: Floats = table.score[(table.system == code[on_b]) & (table.versus == code[on_a])]
        return scores

    # A positive answer favours side B, so those with the first system on side A change sign.
    return [
        (f"{pair.a} over {pair.b}", np.concatenate([with_sides(pair.a, pair.b), -with_sides(pair.b, pair.a)]))
        for pair in kept.differences
    ]


def _bins(scale: Scale, scores: Floats) -> tuple[list[str], Floats]:
    """Labels and edges: a bin for each whole or half point where there are few, or else ten ranges."""
    for step in (1, 0.5):
        if (scale.high - scale.low) / step < _MOST_COLUMNS and not np.any((scores - scale.low) % step):
            points = np.arange(scale.low, scale.high + step / 2, step, dtype=np.float64)
            labels = _PREFERENCES if scale.is_share else [_short(point) for point in points]
            return labels, np.append(points, points[-1] + step) - step / 2
    edges = np.linspace(scale.low, scale.high, _RANGES + 1).round(9)
    return [f"{_short(low)}–{_short(high)}" for low, high in pairwise(edges)], edges


def _short(value: float) -> str:
    return f"{value:zg}".replace("-", "−")
