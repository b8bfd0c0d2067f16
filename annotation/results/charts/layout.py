"""What the charts share."""

import textwrap
import unicodedata
from collections.abc import Sequence

from annotation.results.document import Spec
from autometrics.scoring.tables import Cell

# From Okabe and Ito's palette for colour-blind readers.
BLUE = "#0072b2"
ORANGE = "#d55e00"
GREY = "#555555"
COLOURS = [BLUE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
# They tell systems apart in grey, and once the colours repeat.
SHAPES = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-left"]

_ROOMY_UP_TO = 12
_LABEL_LIMIT = 420
_ROW_WIDTH = 340


def is_crowded(names: Sequence[object]) -> bool:
    return len(names) > _ROOMY_UP_TO


def is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F")


def text_width(text: str, size: int) -> int:
    """A server with no Chinese font would measure Chinese too narrow, and cut it off."""
    return sum(size if is_wide(each) else size // 2 for each in text)


def field(name: str, **options: object) -> Spec:
    return {"field": name, "type": "quantitative", **options}


def by_name(name: str, names: Sequence[str], looks: Sequence[object], **options: object) -> Spec:
    """A look, such as a colour, for each of the names that this field can hold."""
    return {"field": name, "type": "nominal", "scale": {"domain": names, "range": looks}, **options}


def layer(values: Sequence[Spec], mark: Spec, **encoding: Spec) -> Spec:
    return {"data": {"values": values}, "mark": mark, "encoding": encoding}


def named_axis(
    name: str, labels: Sequence[str], *, parameter: str, across: bool = False, **axis: object
) -> Spec:
    """Label number n runs from n to n + 1. The labels come from a parameter, so that none is ever code."""
    size = 10 if is_crowded(labels) else 12
    if not across:
        widest = max(text_width(label, size) for label in labels)
        axis = {"minExtent": min(widest, _LABEL_LIMIT) + 8, **axis}
    return field(
        name,
        scale={"domain": [0, len(labels)], "nice": False, "reverse": not across},
        axis={
            "values": [place + 0.5 for place in range(len(labels))],
            "labelExpr": f"{parameter}[floor(datum.value)]",
            "labelFontSize": size,
            "labelLimit": _LABEL_LIMIT,
            "labelPadding": 6,
            "title": None,
            **dict.fromkeys(["ticks", "domain", "grid", "labelOverlap", "labelFlush"], False),
            **axis,
        },
    )


def finished(chart: Spec, title: str, subtitle: Sequence[str], **labels: Sequence[str]) -> Spec:
    """`labels` are the parameters of the chart's named axes."""
    return {
        **chart,
        "title": {"text": title, "subtitle": [line for text in subtitle for line in textwrap.wrap(text, 88)]},
        "params": [{"name": name, "value": value} for name, value in labels.items()],
        "padding": 8,
        "config": {
            "aria": False,
            "view": {"stroke": None},
            "axis": {
                "labelFontSize": 11,
                "titleFontSize": 12,
                "titleFontWeight": "normal",
                "gridColor": "#e4e4e4",
            },
            "legend": {"orient": "bottom", "title": None, "labelFontSize": 11, "labelLimit": 0},
            "title": {
                "anchor": "start",
                "fontSize": 14,
                "subtitleColor": GREY,
                "subtitleFontSize": 11,
                "offset": 12,
            },
        },
    }


def interval_rows(
    points: Sequence[Spec], x: Spec, labels: Sequence[str], line: int, *under: Spec, **looks: Spec
) -> Spec:
    """For each point, a dot at its `mean`, a rule from `low` to `high`, and its `text` beside.

    Unless a point has a `row`, it is in the middle of its own. `looks` are its dot's colour and shape.
    """
    crowded = is_crowded(labels) and not looks
    y = named_axis("row", labels, parameter="rows", grid=crowded, gridColor="#f0f0f0")
    rows = [{"row": place + 0.5, **point} for place, point in enumerate(points)]
    rule = {"type": "rule", "color": BLUE, "strokeWidth": 1.8}
    dot = {"type": "point", "filled": True, "color": BLUE, "opacity": 1, "size": 32 if crowded else 70}
    figures = {"type": "text", "align": "left", "fontSize": 10 if crowded else 11}
    ends = {"x": x | {"field": "low"}, "x2": {"field": "high"}, "color": looks.get("color", {"value": BLUE})}
    layers = [
        layer([p for p in rows if p.get("low") is not None], rule, y=y, **ends),
        layer([p for p in rows if p.get("mean") is not None], dot, x=x, y=y, **looks),
        layer(rows, figures, x={"value": _ROW_WIDTH + 12}, y=y, text={"field": "text"}),
    ]
    height = len(labels) * (13 if crowded else line)
    return {"layer": [*under, *layers], "width": _ROW_WIDTH, "height": height}


def point_of(cell: Cell) -> Spec:
    """For `interval_rows`."""
    text = f"{cell.text} {cell.bracketed if cell.ends else f'({cell.note})'}"
    return {"mean": cell.value, "low": cell.low, "high": cell.high, "text": text}
