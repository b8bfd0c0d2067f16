"""A chart's specification drawn as SVG, PNG or PDF, with no browser and no network."""

import json
import re
from functools import lru_cache
from xml.etree import ElementTree

import vl_convert

from annotation.results.charts.layout import is_wide
from annotation.results.charts.narrow import narrowed
from annotation.results.document import Spec
from autometrics.errors import InputError

_LATIN = "Helvetica, Arial, 'Liberation Sans', sans-serif"
# Left to fall back by itself, the renderer might pick a bold, serif or Japanese face.
_CHINESE = f"'Noto Sans CJK SC', 'PingFang SC', 'Microsoft YaHei', {_LATIN}"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_IN_NO_FONT = "\U0010fffd"
_DOTS_PER_INCH = 300
_LONGEST_PNG_SIDE = 8000


class MissingFontError(InputError):
    """The picture would have boxes in place of some characters."""


def draw(chart: Spec, suffix: str, *, narrow: bool = False) -> bytes:
    """An SVG's text is set by whatever shows it; the others need the fonts on this computer."""
    chart = narrowed(chart) if narrow else chart
    chinese = any(map(is_wide, set(json.dumps(chart, ensure_ascii=False))))
    config = {**chart["config"], "font": _CHINESE if chinese else _LATIN}
    svg = _svg(json.dumps({**chart, "config": config}))
    if suffix == "svg":
        return svg.encode()
    picture = ElementTree.fromstring(svg)
    _require_fonts("".join(picture.itertext()), config["font"])
    if suffix == "pdf":
        return vl_convert.svg_to_pdf(svg)
    inches = max(float(picture.attrib[side]) for side in ("width", "height")) / 72
    return vl_convert.svg_to_png(svg, ppi=min(_DOTS_PER_INCH, _LONGEST_PNG_SIDE / inches))


@lru_cache(maxsize=16)
def _svg(specification: str) -> str:
    return _NOT_XML.sub("", vl_convert.vegalite_to_svg(specification, allowed_base_urls=[]))


def _require_fonts(text: str, font: str) -> None:
    unusual = (each for each in dict.fromkeys(text) if each.isprintable() and not each.isascii())
    missing = "".join(each for each in unusual if _glyph(each, font) == _glyph(_IN_NO_FONT, font))
    if missing:
        raise MissingFontError(
            f"The computer that runs Earwitness has no font for '{missing[:12]}', so the chart would show "
            "boxes. Choose SVG instead, or install a font there and restart Earwitness. "
            "For Chinese on Debian or Ubuntu, that is the package fonts-noto-cjk."
        )


@lru_cache(maxsize=1024)
def _glyph(character: str, font: str) -> bytes:
    """The renderer does not say which characters it lacks, but draws them all alike."""
    return vl_convert.svg_to_png(
        '<svg xmlns="http://www.w3.org/2000/svg" width="32" height="32">'
        f'<text x="8" y="22" font-size="16" font-family="{font}">{character}</text></svg>'
    )
