"""One writer for each format. Each takes any `Document`."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from annotation.records import csv_pieces
from annotation.results.charts.drawing import draw
from annotation.results.document import PICTURE_TYPES, Document
from annotation.results.writers.excel import workbook
from annotation.results.writers.html import html_page
from annotation.results.writers.latex import latex
from annotation.results.writers.text import markdown
from autometrics.errors import InputError

CHART_NAMES = ("means", "distributions", "matrix", "metrics")
_WHOLE: dict[str, Callable[[Document], str | bytes]] = {
    "xlsx": workbook,
    "tex": latex,
    "md": markdown,
    "html": html_page,
    "txt": lambda document: "\n\n".join([*document.cautions, document.methods]) + "\n",
}


def write(document: Document, suffix: str, part: str = "", *, narrow: bool = False) -> bytes:
    """`part` names the chart of a picture, by default the main one, or one of several files of figures."""
    if suffix in PICTURE_TYPES:
        charts = document.charts
        if not (chart := charts.get(part or next(iter(charts), ""))):
            cure = (
                f"It has: {', '.join(charts)}." if charts else "A chart needs ratings that count, or scores."
            )
            raise InputError(f"There is nothing to show in the chart{f' {part!r}' * bool(part)}. {cure}")
        return draw(chart.specify(), suffix, narrow=narrow)
    if suffix == "json":
        text = json.dumps(document.as_dict(part), ensure_ascii=False, indent=2, allow_nan=False)
        return f"{text}\n".encode()
    content = "".join(csv_pieces(*document.as_csv(part))) if suffix == "csv" else _WHOLE[suffix](document)
    return content.encode() if isinstance(content, str) else content


def format_of(path: Path, allowed: Sequence[str] = Document.suffixes) -> str:
    if (suffix := path.suffix.lower().removeprefix(".")) not in allowed:
        known = ", ".join(f".{each}" for each in allowed)
        raise InputError(f"Cannot tell which format {path} should have. End its name with one of {known}.")
    return suffix


def chart_for(path: Path, chart: str | None) -> str:
    """The chart that belongs in this file: the one asked for, or the one that its name ends with."""
    if chart and chart not in CHART_NAMES:
        raise InputError(f"There is no chart called '{chart}'. Choose one of {', '.join(CHART_NAMES)}.")
    if format_of(path) in PICTURE_TYPES:
        return chart or next((name for name in CHART_NAMES if path.stem.lower().endswith(name)), "means")
    if chart:
        raise InputError(f"A chart cannot be written into {path}. End its name with .svg, .png or .pdf.")
    return ""
