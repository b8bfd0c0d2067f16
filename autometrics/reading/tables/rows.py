"""Rows with named columns, from delimited text, JSON, an Excel workbook or Parquet."""

import csv
import itertools
import json
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from autometrics.errors import InputError
from autometrics.reading.tables.header import HEADER_WITHIN_LINES, Columns, Header, find_header
from autometrics.reading.tables.limits import MOST_ROWS
from autometrics.reading.tables.objects import (
    json_array,
    json_lines,
    json_members,
    json_wrapped,
    rows_in_object,
)
from autometrics.reading.tables.parquet import is_parquet, open_parquet
from autometrics.reading.tables.quoting import split_records
from autometrics.reading.tables.sheets import is_workbook, open_sheet
from autometrics.reading.tables.text import (
    ASIDES,
    JSON_OPENING,
    HeaderError,
    TableError,
    Text,
    open_checked,
    warn_of_guess,
)
from autometrics.storing import storable

# Small enough that a block's cells stay in the processor's cache.
_LINES_IN_A_BLOCK = 500
_UNSEEN = str.maketrans("\xa0", " ", "\ufeff\u200b")
_Report = Callable[[int, str], None]

csv.field_size_limit(1 << 24)


class Row(NamedTuple):
    line: int
    values: dict[str, Any]


class Block(NamedTuple):
    """Neighbouring rows, column by column. Cells may be unstripped, and are None where JSON lacks them."""

    lines: Sequence[int]
    columns: dict[str, Sequence[Any]]


@dataclass
class Table:
    """Read either `rows` or `blocks`, once. They hold the same cells, and blocks are faster."""

    rows: Iterator[Row]
    blocks: Iterator[Block]
    written: dict[str, str] = field(default_factory=dict)
    """How the header spells each column. JSON has no header."""
    sheets: Sequence[str] = ()
    """A workbook's sheets that have the columns. The first is the one read."""
    beside: dict[str, Any] = field(default_factory=dict)
    """The other keys of a JSON object that holds the rows, once they have been read."""
    encoding: str = ""
    """As `text_encoding` names it. Workbooks and Parquet have none."""
    doubt: str = ""
    """As `Text.doubt`."""
    form: str = ""
    """CSV, TSV, JSON Lines, JSON, Excel or Parquet."""
    keys: dict[str, str] = field(default_factory=dict)
    """How the JSON objects read so far spell each column."""


def cell_text(cell: object) -> str:
    """Any cell as tidy text, which a database can store."""
    if cell is None:
        return ""
    text = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False, default=_not_text)
    if text.isascii() and text.isprintable():  # most cells, which have nothing to tidy
        return text.strip()
    return unicodedata.normalize("NFC", storable(text, "").translate(_UNSEEN)).strip()


def _not_text(value: object) -> NoReturn:
    raise InputError(
        "holds a file's bytes where text or a path belongs. Save the audio as files, and name them."
    )


def read_table(
    path: Path,
    *,
    columns: Mapping[str, Sequence[str]] | None = None,
    required: Collection[str] = (),
    name: str | None = None,
    language: str | None = None,
    on_error: Callable[[TableError], None] | None = None,
    most_rows: int = MOST_ROWS,
) -> Iterator[Row]:
    """Stream the rows of delimited text, JSON, Excel or Parquet. The content decides, not the suffix.

    `columns` maps a column to its other names, and finds the header below any title. Other columns are
    named by `column_key`. Cells are stripped strings, except that JSON and Parquet keep their types.
    A bad row raises TableError, or is skipped and given to `on_error`. `name` stands for the path in errors,
    and `language` helps to tell older encodings apart.
    A table with more than `most_rows` is refused before its first row.
    """
    known = Columns(columns or {}, required)
    with open_table(
        path, known, name=name or str(path), language=language, on_error=on_error, most_rows=most_rows
    ) as table:
        warn_of_guess(name or str(path), table.encoding, table.doubt)
        yield from table.rows


@contextmanager
def open_table(
    path: Path,
    known: Columns,
    *,
    name: str,
    language: str | None = None,
    on_error: Callable[[TableError], None] | None = None,
    sheet: str = "",
    rows_key: str = "",
    encoding: str | None = None,
    most_rows: int = MOST_ROWS,
) -> Iterator[Table]:
    """As `read_table`. `rows_key` is where a JSON object usually keeps its list of rows."""

    def report(line: int, reason: str) -> None:
        if on_error is None:
            raise TableError(name, line, reason)
        on_error(TableError(name, line, reason))

    if is_parquet(path):
        with open_parquet(path, name=name, most_rows=most_rows) as (titles, records):
            if fault := known.fault(titles):
                raise HeaderError(name, None, fault)
            names = known.names(titles)
            typed = (Row(line, dict(zip(names, values, strict=True))) for line, values in records)
            yield Table(typed, _gathered(typed), dict(zip(names, titles, strict=True)), form="Parquet")
    elif is_workbook(path):
        with open_sheet(path, known, name=name, wanted=sheet, most_rows=most_rows) as found:
            names = known.names(found.header.cells)
            rows = _rows(found.records, found.header, names, report)
            written = dict(zip(names, found.header.cells, strict=True))
            yield Table(rows, _gathered(rows), written, found.titles, form="Excel")
    else:
        with open_checked(path, name=name, language=language, encoding=encoding) as text:
            yield _text_table(text, known, rows_key, most_rows, report)


def _text_table(text: Text, known: Columns, rows_key: str, most_rows: int, report: _Report) -> Table:
    head = [line.lstrip("\ufeff") for line in itertools.islice(text.file, HEADER_WITHIN_LINES)]
    if not any(map(str.strip, head)):
        raise TableError(text.name, None, "is empty.")
    text.file.seek(0)
    first, *more = [line for line in map(str.strip, head) if line and not line.startswith(ASIDES)] or [""]
    if not JSON_OPENING.match(first):
        return _delimited_table(text, head, known, most_rows, report)
    is_array = first.startswith("[")
    # Each of JSON Lines starts an object, and so may the lines after one that opens a list.
    is_one_value = is_array or first.endswith("[") or not any(line[0] == "{" for line in more[:1])
    del head, first  # one line may be the whole file
    beside: dict[str, Any] = {}
    whole = text.whole() if is_one_value else ""
    start = (
        whole.index("[") if is_array else rows_in_object(whole, known, text.name, rows_key) if whole else None
    )
    objects: Iterator[tuple[int, object]]
    if start is None:
        text.file.seek(0)
        text.check_lines(most_rows)
        objects = json_lines(text.file, report)
    else:
        if whole.count("{") > most_rows:
            text.check_rows(json_members(whole, start), most_rows)
        objects = (
            json_array(whole, start, text.name) if is_array else json_wrapped(whole, start, text.name, beside)
        )
    keys: dict[str, str] = {}
    rows, form = _named(objects, known, report, keys), "JSON Lines" if start is None else "JSON"
    return Table(
        rows, _gathered(rows), beside=beside, encoding=text.encoding, doubt=text.doubt, form=form, keys=keys
    )


def _delimited_table(text: Text, head: list[str], known: Columns, most_rows: int, report: _Report) -> Table:
    text.check_lines(MOST_ROWS)
    header = find_header(head, known)
    if fault := known.fault(header.cells):
        raise HeaderError(text.name, header.line, fault)
    names = known.names(header.cells)
    if text.lines - header.line > most_rows:
        below = itertools.islice(text.file, header.line, None)
        records = split_records(
            below, delimiter=header.delimiter, width=len(names), after_line=0, report=lambda *_: None
        )
        text.check_rows((cells for _, cells in records if any(cells)), most_rows)
    unread = itertools.islice(text.file, len(head), None)
    lines = itertools.chain(head[header.line :], unread)
    return Table(
        _delimited(lines, header.line, header, names, report),
        _delimited_blocks(lines, header, names, report),
        dict(zip(names, header.cells, strict=True)),
        encoding=text.encoding,
        doubt=text.doubt,
        form="TSV" if header.delimiter == "\t" else "CSV",
    )


def _delimited(
    lines: Iterable[str], after_line: int, header: Header, names: list[str], report: _Report
) -> Iterator[Row]:
    records = split_records(
        iter(lines), delimiter=header.delimiter, width=len(names), after_line=after_line, report=report
    )
    return _rows(records, header, names, report)


def _rows(
    records: Iterable[tuple[int, list[str]]], header: Header, names: list[str], report: _Report
) -> Iterator[Row]:
    width, titles = len(names), [cell.strip() for cell in header.cells]
    for line, record in records:
        cells = [cell.strip() for cell in record]
        if not any(cells) or [cells[0].lstrip("\ufeff"), *cells[1:]] == titles:
            continue
        if len(cells) != width:
            if cells[0].startswith(ASIDES) and len(cells) < width:
                continue
            if any(cells[width:]):
                reason = f"has {len(cells)} cells, but the header has {width}."
                report(line, f"{reason} Put double quotes around text that holds {header.delimiter!r}.")
                continue
            cells += [""] * (width - len(cells))
        values = dict(zip(names, cells, strict=False))
        values.pop("", None)
        yield Row(line, values)


def _delimited_blocks(
    lines: Iterator[str], header: Header, names: list[str], report: _Report
) -> Iterator[Block]:
    done = header.line
    while batch := list(itertools.islice(lines, _LINES_IN_A_BLOCK)):
        if columns := _plain_columns(batch, header):
            yield Block(range(done + 1, done + 1 + len(batch)), dict(zip(names, columns, strict=True)))
        else:
            # A quoted cell can run on past the batch's last line.
            rest = lines if any('"' in line for line in batch) else ()
            yield from _gathered(_delimited(itertools.chain(batch, rest), done, header, names, report))
        done += len(batch)


def _plain_columns(batch: list[str], header: Header) -> Sequence[Sequence[str]] | None:
    """The cells by column, if each line is one whole row that `_delimited` would pass on."""
    text, mark, width = "".join(batch), header.delimiter, len(header.cells)
    columns: Sequence[Sequence[str]]
    if "\x1a" in text or "\ufeff" in text:
        return None
    if '"' in text:
        try:
            columns = list(
                zip(*csv.reader(batch, delimiter=mark, skipinitialspace=True, strict=True), strict=True)
            )
        except (csv.Error, ValueError):
            return None
    else:
        # Each line's ending becomes a cell, which shows whether every line has the header's width.
        cells = text.replace("\n", f"{mark}\n{mark}").split(mark)[:-1]
        if cells[width :: width + 1] != ["\n"] * len(batch):
            return None
        columns = [cells[position :: width + 1] for position in range(width)]
    if len(columns) != width or len(columns[0]) != len(batch):
        return None
    # One column with no empty cell and no title rules out empty rows and repeated headers.
    for position in (-1, 0):
        if {"", header.cells[position].strip()}.isdisjoint(map(str.strip, set(columns[position]))):
            return columns
    return None


def _gathered(rows: Iterator[Row]) -> Iterator[Block]:
    while batch := list(itertools.islice(rows, _LINES_IN_A_BLOCK)):
        names = dict.fromkeys(name for row in batch for name in row.values)
        yield Block([row.line for row in batch], {n: [row.values.get(n) for row in batch] for n in names})


def _named(
    objects: Iterable[tuple[int, object]], known: Columns, report: _Report, spelt: dict[str, str]
) -> Iterator[Row]:
    keys: list[str] | None = None
    for line, value in objects:
        if not isinstance(value, dict):
            report(line, 'is not a JSON object. Write each row as {"column": value, ...}.')
            continue
        if list(value) != keys:
            keys = list(value)
            names, fault = known.names(keys), known.fault(keys)
            spelt.update(zip(names, keys, strict=True))
        if fault:
            report(line, fault)
        else:
            yield Row(line, dict(zip(names, value.values(), strict=True)))
