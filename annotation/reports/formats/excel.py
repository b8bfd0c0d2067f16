"""A report as a workbook: a sheet for each table, and one of every figure unrounded."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from openpyxl import Workbook
from openpyxl.styles import Alignment, Border, Font, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

from annotation.reports.formats.summary import figures_csv
from annotation.reports.wording.cells import ABSENT, Cell, Table
from annotation.reports.wording.document import Document
from annotation.reports.wording.export_text import (
    INTERVAL,
    NUMBER,
    cautions,
    full_stopped,
    one_line,
    warnings,
)
from annotation.reports.wording.methods import methods_paragraph

_LONGEST_SHEET_NAME = 31
_NOT_IN_SHEET_NAMES = re.compile(r"[\\/*?:\[\]']")
# A system may be called 007.
_NAME_COLUMNS = {"measure", "system", "versus", "note", "scale", "study", "test", "group"}
_UNROUNDED = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?", re.ASCII)
_CSV_GUARD = re.compile(r"^'(?='*(\s*[=+\-@]|[\t\r]))")
_BOLD = Font(bold=True)


@dataclass(frozen=True)
class _Number:
    value: float
    format: str = "General"


_Value = str | _Number


def workbook(document: Document, *, figures: str = "") -> bytes:
    """`figures`, a CSV file, replaces those of a listening test."""
    book, marks = Workbook(), warnings(document)
    about = book.worksheets[0]
    about.title, about.column_dimensions["A"].width = "About", 120
    head = [document.title, *marks, *cautions(document)]
    for row, text in enumerate([*head, methods_paragraph(document), *document.verdict], 1):
        _write(about, row, [text], bold=row <= len(head))
        about.cell(row, 1).alignment = Alignment(wrap_text=True, vertical="top")
    for number, table in enumerate(document.tables.values(), 1):
        name = one_line(_NOT_IN_SHEET_NAMES.sub(" ", f"{number} {table.title}"))[:_LONGEST_SHEET_NAME]
        _write_table(book.create_sheet(name.strip()), table, marks)
    _write_figures(book.create_sheet("Unrounded"), figures or figures_csv(document))
    return _saved(book)


def table_workbook(table: Table, figures: str) -> bytes:
    """One table as it reads, and then `figures`, a CSV file."""
    book = Workbook()
    book.worksheets[0].title = "Table"
    _write_table(book.worksheets[0], table, [])
    _write_figures(book.create_sheet("Unrounded"), figures)
    return _saved(book)


def _saved(book: Workbook) -> bytes:
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _write_table(sheet: Worksheet, table: Table, marks: list[str]) -> None:
    _write(sheet, 1, [" ".join([full_stopped(table.title), *marks])], bold=True)
    _write(sheet, 2, [table.caption])
    columns: list[list[_Value]] = []
    starts = []
    for place, heading in enumerate(table.columns):
        starts.append(len(columns) + 1)
        columns += _split(heading, [row[place] for row in table.rows], names=place == 0)
    for row, values in enumerate(zip(*columns, strict=True), 4):
        _write(sheet, row, values, bold=row == 4)
    _mark(sheet, table, starts)
    for row, note in enumerate(table.notes, len(table.rows) + 6):
        _write(sheet, row, [note])
    for place, column in enumerate(columns, 1):
        longest = max(len(value) for value in column if isinstance(value, str))
        sheet.column_dimensions[get_column_letter(place)].width = min(50, max(10, longest + 3))
    sheet.freeze_panes = "B5"


def _mark(sheet: Worksheet, table: Table, starts: list[int]) -> None:
    """Groups, bold cells and the rule below references. `starts` has each of the table's columns' first."""
    _write(sheet, 3, [text for name, size in table.spans for text in (name, *[""] * (size - 1))], bold=True)
    for row, cells in enumerate(table.rows, 5):
        for start, cell in zip(starts, cells, strict=True):
            if cell.strong:
                sheet.cell(row, start).font = _BOLD
            if row - 4 == table.apart:
                sheet.cell(row, start).border = Border(bottom=Side("thin"))


def _split(heading: str, cells: Sequence[Cell], *, names: bool) -> list[list[_Value]]:
    """A table's column as a sheet's columns: the figure, its interval's ends, and whatever else it says."""
    if names:
        return [[heading, *(f"{cell.text} {cell.detail}".strip() for cell in cells)]]
    columns: list[list[_Value]] = [[heading, *(_value(cell.text) for cell in cells)]]
    intervals = [INTERVAL.match(cell.detail) for cell in cells]
    if any(intervals):
        for group, end in enumerate(["low", "high"], 1):
            columns.append(
                [f"{heading}, {end}", *(_value(each[group]) if each else "" for each in intervals)]
            )
    rest = [cell.detail[each.end() if each else 0 :] for cell, each in zip(cells, intervals, strict=True)]
    if any(rest):
        columns.append([f"{heading}, note", *rest])
    return columns


def _value(text: str) -> _Value:
    if not re.fullmatch(NUMBER, text, re.ASCII):
        return "" if text == ABSENT.text else text
    digits = text.removesuffix("%").replace(",", "").replace("−", "-")
    shown = f"#,##0.{'0' * len(digits.partition('.')[2])}".removesuffix(".")
    return _Number(float(digits) / 100, f"{shown}%") if text.endswith("%") else _Number(float(digits), shown)


def _write_figures(sheet: Worksheet, figures: str) -> None:
    columns, *records = csv.reader(io.StringIO(figures.removeprefix("\ufeff")))
    _write(sheet, 1, columns, bold=True)
    for row, record in enumerate(records, 2):
        values = (
            _Number(float(text))
            if column not in _NAME_COLUMNS and _UNROUNDED.fullmatch(text)
            else _CSV_GUARD.sub("", text)
            for column, text in zip(columns, record, strict=True)
        )
        _write(sheet, row, values)
    sheet.freeze_panes = "A2"


def _write(sheet: Worksheet, row: int, values: Iterable[_Value], *, bold: bool = False) -> None:
    for column, value in enumerate(values, 1):
        if isinstance(value, _Number):
            sheet.cell(row, column, value.value).number_format = value.format
        elif text := one_line(value):
            cell = sheet.cell(row, column, text)
            cell.data_type = "s"
            if text[0] in "=+-@":
                # Keeps it text even after someone edits the cell.
                cell.quotePrefix = True
            if bold:
                cell.font = _BOLD
