"""A workbook: a sheet for each table, and one of every figure unrounded."""

import io
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from annotation.results.document import Document, Sheet
from annotation.results.writers.text import one_line
from autometrics.errors import InputError
from autometrics.scoring.tables import ABSENT, Cell, Table

_LONGEST_SHEET_NAME = 31
_NOT_IN_SHEET_NAMES = re.compile(r"[\\/*?:\[\]']")
_MOST_ROWS = 1_048_576


class _Entry(NamedTuple):
    value: object
    shown_as: str = ""
    bold: bool = False


def workbook(document: Document) -> bytes:
    from xlsxwriter import Workbook  # no rater's request should wait for it

    file = io.BytesIO()
    book = Workbook(file, {"in_memory": True})
    if not document.is_one_table:
        _Tab(book, "About").add_about(document)
    for number, table in enumerate(document.tables.values(), 1):
        name = one_line(_NOT_IN_SHEET_NAMES.sub(" ", f"{number} {table.title}"))[:_LONGEST_SHEET_NAME]
        _Tab(book, "Table" if document.is_one_table else name.strip()).add_table(table)
    _Tab(book, "Unrounded").add_figures(document.unrounded())
    book.close()
    return file.getvalue()


class _Tab:
    def __init__(self, book: Any, name: str) -> None:
        self._sheet = book.add_worksheet(name)
        self._format = cache(lambda **looks: book.add_format({k: v for k, v in looks.items() if v}))

    def add_about(self, document: Document) -> None:
        heading = [document.title, *document.cautions]
        self._sheet.set_column(0, 0, 120)
        for row, text in enumerate([*heading, document.methods, *document.verdict]):
            self._put(row, 0, text, bold=row < len(heading), text_wrap=True, valign="top")

    def add_table(self, table: Table) -> None:
        self._put(0, 0, " ".join([table.title, *table.cautions]), bold=True)
        self._put(1, 0, table.caption)
        place = 0
        for index, heading in enumerate(table.columns):
            if table.groups and table.groups[index] != table.groups[index - 1] * bool(index):
                self._put(2, place, table.groups[index], bold=True)
            for title, entries in _columns(heading, [row[index] for row in table.rows], are_names=not index):
                self._put(3, place, title, bold=True)
                for row, (value, shown_as, bold) in enumerate(entries, 1):
                    rule = int(row == table.apart)
                    self._put(row + 3, place, value, num_format=shown_as, bold=bold, bottom=rule)
                texts = [title, *(each.value for each in entries if isinstance(each.value, str))]
                self._sheet.set_column(place, place, min(50, max(10, max(map(len, texts)) + 3)))
                place += 1
        for row, note in enumerate(table.notes, len(table.rows) + 5):
            self._put(row, 0, note)
        self._sheet.freeze_panes(4, 1)

    def add_figures(self, figures: Sheet) -> None:
        for place, column in enumerate(figures.columns):
            self._put(0, place, column, bold=True)
        for row, record in enumerate(figures.records, 1):
            if row == _MOST_ROWS:
                raise InputError(
                    f"A workbook holds {_MOST_ROWS:,} rows, and these figures need more. Choose CSV."
                )
            for place, value in enumerate(map(record.get, figures.columns)):
                if value is not None:
                    self._put(row, place, str(value).lower() if isinstance(value, bool) else value)
        self._sheet.freeze_panes(1, 0)

    def _put(self, row: int, place: int, value: object, **looks: object) -> None:
        if isinstance(value, int | float):
            self._sheet.write_number(row, place, value, self._format(**looks) if looks else None)
        elif text := one_line(str(value)):
            if text[0] in "=+-@":
                looks["quote_prefix"] = True  # keeps it text even after someone edits the cell
            self._sheet.write_string(row, place, text, self._format(**looks) if looks else None)


def _columns(heading: str, cells: Sequence[Cell], *, are_names: bool) -> Iterable[tuple[str, list[_Entry]]]:
    """A table's column as a sheet's columns: the figure, its interval's ends, and whatever else it says."""
    if are_names:
        yield heading, [_Entry(f"{cell.text} {cell.detail}", bold=cell.strong) for cell in cells]
        return
    yield heading, [_figure(cell) for cell in cells]
    if any(cell.ends for cell in cells):
        yield f"{heading}, low", [_number(cell, cell.low) for cell in cells]
        yield f"{heading}, high", [_number(cell, cell.high) for cell in cells]
    notes = [
        f"{cell.words} {cell.note}" if cell.value is not None and not cell.plus_minus else cell.note
        for cell in cells
    ]
    if any(map(str.strip, notes)):
        yield f"{heading}, note", [*map(_Entry, notes)]


def _figure(cell: Cell) -> _Entry:
    if cell.value is None or cell.plus_minus:
        return _Entry("" if cell.text == ABSENT.text else cell.text, bold=cell.strong)
    return _number(cell, cell.value)._replace(bold=cell.strong)


def _number(cell: Cell, value: float | None) -> _Entry:
    if value is None:
        return _Entry("")
    shown_as, rounded = f"#,##0.{'0' * cell.places}".removesuffix("."), round(value, cell.places)
    return _Entry(rounded / 100, f"{shown_as}%") if cell.percent else _Entry(rounded, shown_as)
