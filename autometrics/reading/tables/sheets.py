"""The sheet of an Excel workbook that holds a table."""

import datetime
import itertools
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from autometrics.reading.tables import limits
from autometrics.reading.tables.header import HEADER_WITHIN_LINES, Columns, Header
from autometrics.reading.tables.text import HeaderError, LimitError, TableError

_LARGEST_UNPACKED = 1 << 30
_MOST_ROWS = 1 << 20  # Excel's own
_BLOCK = 1 << 20
_BYTES_IN_A_CHARACTER = len("&#131072;")


class Sheet(NamedTuple):
    titles: list[str]
    """This sheet's, and then those of the others that have the columns."""
    header: Header
    records: Iterator[tuple[int, list[str]]]


def is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


@contextmanager
def open_sheet(
    path: Path, known: Columns, *, name: str, wanted: str = "", most_rows: int = limits.MOST_ROWS
) -> Iterator[Sheet]:
    """The `wanted` sheet, or the first that has the columns. A formula gives its last calculated value."""
    from openpyxl import load_workbook  # slow to import, and most tables are text

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _LARGEST_UNPACKED:
            reason = f"unpacks to more than the limit of {_LARGEST_UNPACKED >> 30} GiB for a workbook."
            raise LimitError(name, None, f"{reason} Save the sheet as CSV.")
        with _explained(name):
            parts = [part for part in archive.namelist() if part.endswith(".xml")]
            fault = next(filter(None, (_past_limit(archive, part, most_rows) for part in parts)), None)
    if fault:
        raise LimitError(name, None, fault)
    with path.open("rb") as file:
        with _explained(name), warnings.catch_warnings(action="ignore"):
            book = load_workbook(file, read_only=True, data_only=True)
        with closing(book):
            sheets = {each.title: each for each in sorted(book.worksheets, key=_is_hidden)}
            titles = [title for title in sheets if not wanted or title.casefold() == wanted.casefold()]
            if not titles:
                raise TableError(name, None, f"has no sheet '{wanted}'. Its sheets are: {', '.join(sheets)}.")
            headers = {title: _header(_records(sheets[title], name), known) for title in titles}
            titles.sort(key=lambda title: [-count for count in known.recognises(headers[title].cells)][:1])
            usable = [
                title for title in titles if headers[title].cells and not known.fault(headers[title].cells)
            ]
            if not known.required:
                usable.sort(key=lambda title: -known.recognises(headers[title].cells)[1])
            header = headers[(usable or titles)[0]]
            if not usable:
                fault = known.fault(header.cells) or "is empty."
                raise HeaderError(f"{name}, sheet '{titles[0]}'", header.line, fault)
            below = itertools.islice(_records(sheets[usable[0]], name), header.line, None)
            # Cells to the right of the table are remarks: no delimiter can have pushed them there.
            records = ((line, cells[: len(header.cells)]) for line, cells in below)
            yield Sheet(usable, header, _within_limits(records, name, most_rows))


def _within_limits(
    records: Iterator[tuple[int, list[str]]], name: str, most_rows: int
) -> Iterator[tuple[int, list[str]]]:
    """For what passes a limit too narrowly for `_past_limit` to be sure."""
    rows = 0
    for line, cells in records:
        rows += any(cells)
        if rows > most_rows or line > _MOST_ROWS:
            raise LimitError(name, None, limits.too_many_rows(min(most_rows, _MOST_ROWS)))
        if limits.holds_long_text(cells):
            raise LimitError(name, line, limits.TOO_LONG)
        yield line, cells


def _past_limit(archive: zipfile.ZipFile, part: str, most_rows: int) -> str | None:
    """From the raw XML, since openpyxl takes a minute for a million rows and holds a cell many times over."""
    rows = untagged = 0
    with archive.open(part) as xml:
        while block := xml.read(_BLOCK):
            rows += block.count(b"</row>") + block.count(b"</x:row>")
            untagged = 0 if b"<" in block else untagged + len(block)
            if rows > min(most_rows, _MOST_ROWS) + HEADER_WITHIN_LINES:
                return limits.too_many_rows(min(most_rows, _MOST_ROWS))
            if untagged > _BYTES_IN_A_CHARACTER * limits.LONGEST_CELL:
                return f"has a cell that {limits.TOO_LONG}"
    return None


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise TableError(name, None, "is a damaged workbook. Open it in Excel and save it again.") from error


def _is_hidden(sheet: Any) -> bool:
    return bool(sheet.sheet_state != "visible")


def _records(sheet: Any, name: str) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs store a wrong size, which would cut the table short
    with _explained(name):
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            yield line, [_as_text(value) for value in values]


def _header(records: Iterator[tuple[int, list[str]]], known: Columns) -> Header:
    head = [
        Header(line, "", cells)
        for line, cells in itertools.islice(records, HEADER_WITHIN_LINES)
        if any(cells)
    ]
    return max(
        head,
        key=lambda header: (known.recognises(header.cells), sum(map(bool, header.cells)) > 1),
        default=Header(1, "", []),
    )


def _as_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # all the digits that Excel shows
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
