"""Any of the charts laid out again for a phone, with text of the same size."""

import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence

from annotation.results.charts.layout import text_width
from annotation.results.document import Spec

_WIDTH = 284
_LEAST_PLOT = 130
_VALUE_AXIS = 40
_LABEL_LINE = 17
_GRID_LABELS = 84
_ROOM_FOR_FIGURES = 32


def narrowed(wide: Spec) -> Spec:
    # Layers share their parts, and each must be changed once.
    chart: Spec = json.loads(json.dumps(wide))
    title = chart["title"]
    title["text"] = textwrap.wrap(title["text"], 36)
    title["subtitle"] = textwrap.wrap(" ".join(title["subtitle"]), 52)
    chart["config"]["legend"] |= {"direction": "vertical", "columns": 1}
    labels = {each["name"]: each.get("value") for each in chart.get("params", ())}
    for panel in _stacked(chart):
        rows, columns = (_names(panel, channel, labels) for channel in "yx")
        if rows and rows == columns:
            _shrink_grid(panel, len(rows))
            continue
        _shrink_plot(panel, _WIDTH if rows else _WIDTH - _VALUE_AXIS)
        if rows:
            _name_rows_above(panel, len(rows))
        if columns and max(text_width(name, 11) for name in columns) > _WIDTH / len(columns):
            _set_axis(panel, "x", labelAngle=-90, labelAlign="right", labelBaseline="middle")
    return chart


def _stacked(view: Spec) -> Iterator[Spec]:
    """Each panel, once those side by side are one above another."""
    if "hconcat" in view:
        view["vconcat"] = view.pop("hconcat")
    for part in view.get("vconcat", ()):
        yield from _stacked(part)
    if "layer" in view:
        yield view


def _axes(panel: Spec, channel: str) -> list[Spec]:
    return [axis for each in panel["layer"] if (axis := each["encoding"].get(channel, {}).get("axis"))]


def _set_axis(panel: Spec, channel: str, **options: object) -> None:
    for axis in _axes(panel, channel):
        axis.update(options)


def _names(panel: Spec, channel: str, labels: Mapping[str, Sequence[str]]) -> Sequence[str]:
    """The labels of a named axis."""
    named = (axis.get("labelExpr", "").partition("[")[0] for axis in _axes(panel, channel))
    return next((labels[name] for name in named if name in labels), ())


def _shrink_plot(panel: Spec, room: int) -> None:
    """Text in the right margin keeps its size, and the plot takes what is left."""
    wide, margin = panel["width"], 0
    for each in panel["layer"]:
        if "text" in each["encoding"] and each["encoding"]["x"].get("value", 0) > wide:
            texts = [row[each["encoding"]["text"]["field"]] for row in each["data"]["values"]]
            margin = 12 + max((text_width(text, 11) for text in texts), default=0)
    panel["width"] = max(_LEAST_PLOT, room - margin)
    for each in panel["layer"]:
        for place in (each["encoding"].get(channel, {}) for channel in ("x", "x2")):
            if place.get("value", 0) > wide:
                place["value"] += panel["width"] - wide
    for axis in _axes(panel, "x"):
        if "labelExpr" not in axis:
            axis |= {"tickCount": min(4, axis.get("tickCount", 4)), "labelOverlap": True}
            axis["title"] = textwrap.wrap(axis.get("title") or "", panel["width"] // 6)


def _name_rows_above(panel: Spec, rows: int) -> None:
    """Each row gains a line at its top for its name, and its marks move down into the rest."""
    panel["height"] += rows * _LABEL_LINE
    line = rows * _LABEL_LINE / panel["height"]
    for each in panel["layer"]:
        fields = {each["encoding"].get(channel, {}).get("field") for channel in ("y", "y2")}
        for point in each["data"]["values"]:
            for name in fields & point.keys():
                row, part = divmod(point[name], 1)
                point[name] = row + (part and line + part * (1 - line))
    places = [row + 0.6 * line for row in range(rows)]
    inside = {"labelAlign": "left", "labelPadding": -2, "labelLimit": _WIDTH, "minExtent": 0, "grid": False}
    _set_axis(panel, "y", values=places, zindex=1, **inside)


def _shrink_grid(panel: Spec, systems: int) -> None:
    was = panel["width"] / systems
    side = max(9, min(was, (_WIDTH - _GRID_LABELS) // systems))
    panel["width"] = panel["height"] = side * systems
    if side < _ROOM_FOR_FIGURES:
        panel["layer"] = [each for each in panel["layer"] if "text" not in each["encoding"]]
    for each in panel["layer"]:
        if each["mark"]["type"] == "rect":
            each["mark"] |= {"width": side - 1, "height": side - 1}
        elif side < _ROOM_FOR_FIGURES:
            each["mark"]["yOffset"] = 0
            for size in (each["encoding"]["size"], each["encoding"]["size"]["condition"]):
                size["value"] *= min(1, side / 14) ** 2
    _set_axis(panel, "x", labelAngle=-90, labelLimit=_GRID_LABELS * 2)
    _set_axis(panel, "y", labelLimit=_GRID_LABELS, minExtent=_GRID_LABELS)
    if side < 12:
        for channel in "xy":
            _set_axis(panel, channel, labelFontSize=side)
