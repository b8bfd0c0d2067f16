"""A chart's specification drawn as SVG, PNG or PDF, for a page or a phone, with no browser and no network."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from xml.etree import ElementTree

import vl_convert

from annotation.results.charts.layout import is_wide, text_width
from annotation.results.document import Spec
from autometrics.errors import InputError

_LATIN = "Helvetica, Arial, 'Liberation Sans', sans-serif"
# Left to fall back by itself, the renderer might pick a bold, serif or Japanese face.
_CHINESE = f"'Noto Sans CJK SC', 'PingFang SC', 'Microsoft YaHei', {_LATIN}"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_IN_NO_FONT = "\U0010fffd"
_DOTS_PER_INCH = 300
_LONGEST_PNG_SIDE = 8000
# On a phone:
_WIDTH = 284
_LEAST_PLOT = 130
_VALUE_AXIS = 40
_LABEL_LINE = 17
_GRID_LABELS = 84
_ROOM_FOR_FIGURES = 32


def draw(chart: Spec, suffix: str, *, narrow: bool = False) -> bytes:
    """An SVG's text is set by whatever shows it; the others need the fonts on this computer."""
    chart = narrowed(chart) if narrow else chart
    chinese = any(map(is_wide, set(json.dumps(chart, ensure_ascii=False))))
    config = {**chart["config"], "font": _CHINESE if chinese else _LATIN}
    svg = _svg(json.dumps({**chart, "config": config}))
    if suffix == "svg":
        return svg.encode()
    picture, font = ElementTree.fromstring(svg), config["font"]
    unusual = (c for c in dict.fromkeys("".join(picture.itertext())) if c.isprintable() and not c.isascii())
    if missing := "".join(each for each in unusual if _glyph(each, font) == _glyph(_IN_NO_FONT, font)):
        raise InputError(
            f"The computer that runs Earwitness has no font for '{missing[:12]}', so the chart would show "
            "boxes. Choose SVG instead, or install a font there and restart Earwitness. "
            "For Chinese on Debian or Ubuntu, that is the package fonts-noto-cjk."
        )
    if suffix == "pdf":
        return vl_convert.svg_to_pdf(svg)
    inches = max(float(picture.attrib[side]) for side in ("width", "height")) / 72
    return vl_convert.svg_to_png(svg, ppi=min(_DOTS_PER_INCH, _LONGEST_PNG_SIDE / inches))


@lru_cache(maxsize=16)
def _svg(specification: str) -> str:
    return _NOT_XML.sub("", vl_convert.vegalite_to_svg(specification, allowed_base_urls=[]))


@lru_cache(maxsize=1024)
def _glyph(character: str, font: str) -> bytes:
    """The renderer does not say which characters it lacks, but draws them all alike."""
    return vl_convert.svg_to_png(
        '<svg xmlns="http://www.w3.org/2000/svg" width="32" height="32">'
        f'<text x="8" y="22" font-size="16" font-family="{font}">{character}</text></svg>'
    )


def narrowed(wide: Spec) -> Spec:
    """Any of the charts laid out again for a phone, with text of the same size."""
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
