"""A benchmark's results by category, for one system or several."""

import math
from collections.abc import Mapping, Sequence
from itertools import product

from annotation.results.charts.layout import (
    BLUE,
    COLOURS,
    ORANGE,
    SHAPES,
    by_name,
    field,
    finished,
    interval_rows,
    layer,
    named_axis,
)
from annotation.results.document import Spec
from annotation.results.result import tallied
from annotation.results.suite_run import Figure, RunResult
from autometrics.ordering import natural_order
from autometrics.suites.base import Suite

_PREFERRED_FIELDS = ("direction", "task", "category")
_MOST_ROWS = 40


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
