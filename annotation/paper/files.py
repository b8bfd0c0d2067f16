"""The paper's table as a file, through the report's writers."""

import json
from collections.abc import Callable
from pathlib import Path

from annotation.paper.table import PaperTable
from annotation.records import csv_pieces
from annotation.reports.formats.latex import latex_table
from annotation.reports.formats.markdown import markdown_table
from annotation.reports.formats.webpage import table_page
from annotation.reports.wording.export_text import full_stopped
from autometrics.errors import InputError

_FIGURES = ["system", "group", "measure", "value", "low", "high", "n", "absent", "bold"]


def _csv(table: PaperTable) -> str:
    """A CSV file has neither bold nor a caption, so each has a column."""
    shown = table.shown
    headings = shown.full_headings
    words = " ".join([full_stopped(shown.title), shown.caption, *shown.notes])
    rows = [
        [
            *(cell.text for cell in row),
            "; ".join(heading for heading, cell in zip(headings, row, strict=True) if cell.strong),
            "" if place else words,
        ]
        for place, row in enumerate(shown.rows)
    ]
    # By position, and as rows, so that headings may repeat and are guarded as any other cell is.
    places = [str(place) for place in range(len(headings) + 2)]
    records = (dict(zip(places, row, strict=True)) for row in [[*headings, "Bold in", "Caption"], *rows])
    _, *lines = csv_pieces(places, records)
    return "\ufeff" + "".join(lines)


def _workbook(table: PaperTable) -> bytes:
    from annotation.reports.formats.excel import table_workbook

    figures = table.as_dict()
    records = (
        {
            **row["cells"][column["id"]],
            "system": row["name"],
            "group": column["group"],
            "measure": column["id"],
        }
        for row in figures["rows"]
        for column in figures["columns"]
    )
    return table_workbook(table.shown, "".join(csv_pieces(_FIGURES, records)))


WRITERS: dict[str, Callable[[PaperTable], str | bytes]] = {
    "tex": lambda table: latex_table(table.shown),
    "md": lambda table: markdown_table(table.shown),
    "csv": _csv,
    "xlsx": _workbook,
    "html": lambda table: table_page(table.shown),
    "json": lambda table: json.dumps(table.as_dict(), indent=2, ensure_ascii=False) + "\n",
}


def format_of(path: Path) -> str:
    if (suffix := path.suffix.lower().removeprefix(".")) not in WRITERS:
        known = ", ".join(f".{each}" for each in WRITERS)
        raise InputError(f"Cannot tell which format {path} should have. End its name with one of {known}.")
    return suffix


def table_file(table: PaperTable, suffix: str) -> bytes:
    content = WRITERS[suffix](table)
    return content.encode() if isinstance(content, str) else content
