"""Rows with named columns, from delimited text, JSON, an Excel workbook or Parquet."""

import csv
import itertools
import json
import re
import unicodedata
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from autometrics.errors import InputError
from autometrics.reading.tables.binary import Records, read_parquet, read_sheet
from autometrics.reading.tables.header import HEADER_WITHIN_LINES, Columns, Header, find_header
from autometrics.reading.tables.quoting import split_records
from autometrics.reading.tables.text import (
    ASIDES,
    JSON_OPENING,
    LONGEST_CELL,
    HeaderError,
    InputFile,
    TableError,
    raise_error,
)
from autometrics.storing import storable

# Small enough that a block's cells stay in the processor's cache.
_LINES_IN_A_BLOCK = 500
_UNSEEN = str.maketrans("\xa0", " ", "\ufeff\u200b")
_BLANK = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "none", "null"})
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?")
_LIST_OF_OBJECTS = re.compile(r'"([^"\\]{0,100})"\s*:\s*(\[)(?=\s*\{)')

csv.field_size_limit(1 << 24)


class Row(NamedTuple):
    line: int
    values: dict[str, Any]


class Block(NamedTuple):
    """Neighbouring rows, column by column. Cells may be unstripped, and are None where JSON lacks them."""

    lines: Sequence[int]
    columns: dict[str, Sequence[Any]]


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


def is_blank(cell: object) -> bool:
    return str(cell).strip().lower() in _BLANK


def parse_number(cell: object) -> float | None:
    """As people and spreadsheets write one, or None. A comma is a decimal comma."""
    text = unicodedata.normalize("NFKC", str(cell)).strip(" '\u200b").replace("−", "-").lower()
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def read_table(
    path: Path,
    *,
    columns: Mapping[str, Sequence[str]] | None = None,
    required: Collection[str] = (),
    name: str = "",
    language: str | None = None,
    on_error: Callable[[TableError], None] = raise_error,
) -> Iterator[Row]:
    """The rows of a `Table`. `columns` maps a column to its other names, and the rest is as in InputFile."""
    file = InputFile(path, language, name=name, on_error=on_error)
    yield from Table(file.with_warning(), Columns(columns or {}, required)).rows()


class Table:
    """Delimited text, JSON, Excel or Parquet, as a stream. The content decides which, not the suffix.

    The `known` columns find the header below any title. Other columns are named by `column_key`.
    Cells are stripped strings, except that JSON and Parquet keep their types.
    Read either `rows` or `blocks`, once. They hold the same cells, and blocks are faster.
    """

    header: Header
    """JSON has none, so there it is the keys of the latest row."""

    def __init__(self, file: InputFile, known: Columns, *, sheet: str = "", rows_key: str = "") -> None:
        """`rows_key` is where a JSON object usually keeps its list of rows."""
        self.file, self.form = file, file.binary_form
        """CSV, TSV, JSON Lines, JSON, Excel or Parquet."""
        self.written: dict[str, str] = {}
        """How the header, or the JSON objects read so far, spell each column."""
        self.sheets: Sequence[str] = ()
        """A workbook's sheets that have the columns. The first is the one read."""
        self.beside: dict[str, Any] = {}
        """The other keys of a JSON object that holds the rows, once they have been read."""
        self._known = known
        if self.form == "Parquet":
            titles, self._records = read_parquet(file)
            self._accept(known.header(titles), line=None)
        elif self.form == "Excel":
            header, self._records, self.sheets = read_sheet(file, known, sheet)
            self._accept(header, header.line)
        else:
            self._open_text(rows_key)

    @property
    def has_header(self) -> bool:
        return not self.form.startswith("JSON")

    def _accept(self, header: Header, line: int | None) -> None:
        if header.fault:
            raise HeaderError(self.file.name, line, header.fault)
        self.header = header
        self.written.update(zip(header.names, header.cells, strict=True))

    def _open_text(self, rows_key: str) -> None:
        file, known = self.file, self._known
        head = [line.lstrip("\ufeff") for line in itertools.islice(file.raw_lines(), HEADER_WITHIN_LINES)]
        if not any(map(str.strip, head)):
            raise TableError(file.name, None, "is empty.")
        content = [line for line in map(str.strip, head) if line and not line.startswith(ASIDES)]
        if content and JSON_OPENING.match(content[0]):
            # One line may be the whole file, and its two ends say enough.
            head, content = [], [line[0] + line[-1] for line in content]
            self.header = known.header([])
            self.form, self._objects = _json_objects(file, content, known, rows_key, self.beside)
            return
        header = find_header(head, known)
        self._accept(header, header.line)
        self.form = "TSV" if header.delimiter == "\t" else "CSV"
        below = itertools.islice(file.raw_lines(), header.line, None)
        file.check_lines(cells for _, cells in self._split(below, 0, lambda *_: None) if any(cells))
        unread = itertools.islice(file.raw_lines(), len(head), None)
        self._lines = itertools.chain(head[header.line :], unread)
        self._records = self._split(self._lines, header.line, file.report)

    def rows(self) -> Iterator[Row]:
        if self.form == "Parquet":
            return (
                Row(line, dict(zip(self.header.names, cells, strict=True))) for line, cells in self._records
            )
        return self._tidied(self._records) if self.has_header else self._named()

    def _split(self, lines: Iterator[str], after_line: int, report: Callable[[int, str], None]) -> Records:
        numbered = enumerate(lines, after_line + 1)
        return split_records(numbered, self.header.delimiter, len(self.header.names), report)

    def _tidied(self, records: Records) -> Iterator[Row]:
        """Without empty rows, remarks and repeats of the header."""
        names, delimiter = self.header.names, self.header.delimiter
        width, titles = len(names), [cell.strip() for cell in self.header.cells]
        for line, record in records:
            cells = [cell.strip() for cell in record]
            if not any(cells) or [cells[0].lstrip("\ufeff"), *cells[1:]] == titles:
                continue
            if len(cells) != width:
                if cells[0].startswith(ASIDES) and len(cells) < width:
                    continue
                if any(cells[width:]):
                    cure = f"Put double quotes around text that holds {delimiter!r}"
                    self.file.report(line, f"has {len(cells)} cells, but the header has {width}. {cure}.")
                    continue
                cells += [""] * (width - len(cells))
            values = dict(zip(names, cells, strict=False))
            values.pop("", None)
            yield Row(line, values)

    def _named(self) -> Iterator[Row]:
        header = self.header
        for line, value in self._objects:
            if not isinstance(value, dict):
                self.file.report(line, 'is not a JSON object. Write each row as {"column": value, ...}.')
                continue
            if list(value) != header.cells and not (header := self._known.header(list(value))).fault:
                self._accept(header, line)
            if header.fault:
                nested = [f"'{key}'" for key, cell in value.items() if isinstance(cell, dict | list)]
                cure = f" If the rows are nested under {' or '.join(nested[:3])}, move them to the top."
                self.file.report(line, header.fault + cure * bool(nested))
            else:
                yield Row(line, dict(zip(header.names, value.values(), strict=True)))

    def blocks(self) -> Iterator[Block]:
        if self.form not in ("CSV", "TSV"):
            yield from _gathered(self.rows())
            return
        done, names = self.header.line, self.header.names
        while batch := list(itertools.islice(self._lines, _LINES_IN_A_BLOCK)):
            if columns := _plain_columns(batch, self.header):
                yield Block(range(done + 1, done + 1 + len(batch)), dict(zip(names, columns, strict=True)))
            else:
                # A quoted cell can run on past the batch's last line.
                lines = itertools.chain(batch, self._lines if any('"' in line for line in batch) else ())
                yield from _gathered(self._tidied(self._split(lines, done, self.file.report)))
            done += len(batch)


def _plain_columns(batch: list[str], header: Header) -> Sequence[Sequence[str]] | None:
    """The cells by column, if each line is one whole row that `Table.rows` would pass on."""
    text, mark, width = "".join(batch), header.delimiter, len(header.cells)
    columns: Sequence[Sequence[str]]
    if "\x1a" in text or "\ufeff" in text:
        return None
    if '"' in text:
        records = csv.reader(batch, delimiter=mark, skipinitialspace=True, strict=True)
        try:
            columns = list(zip(*records, strict=True))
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


def _json_objects(
    file: InputFile, head: Sequence[str], known: Columns, usual_key: str, beside: dict[str, Any]
) -> tuple[str, Iterator[tuple[int, object]]]:
    """The file's form, and its rows. `head` needs only the two ends of its first lines that hold anything.

    If one object holds the rows, as under `usual_key`, its other keys go into `beside` once they are read.
    """
    first, *more = head
    is_array = first.startswith("[")
    # Each of JSON Lines starts an object, and so may the lines after one that opens a list.
    if is_array or first.endswith("[") or not any(line[0] == "{" for line in more[:1]):
        text = file.whole()
        start = text.index("[") if is_array else _rows_in_object(text, known, file.name, usual_key)
        if start is not None:
            if text.count("{") > file.most_rows:
                file.check_rows(_array(file, text, start))
            return "JSON", _array(file, text, start) if is_array else _wrapped(file, text, start, beside)
    file.check_lines()
    return "JSON Lines", _json_lines(file)


def _json_lines(file: InputFile) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(file.raw_lines(), 1):
        text = line.strip().strip("\ufeff\x1a").removesuffix(",")
        if not text or text.startswith(ASIDES):
            continue
        try:
            yield number, json.loads(text, strict=False)
        except (ValueError, RecursionError) as error:
            file.report(number, f"is not JSON ({_cause(error)}). Write one whole object on each line.")


def _array(file: InputFile, text: str, start: int) -> Generator[tuple[int, object], None, int]:
    """The members of the array whose bracket is at `start`. Returns where it ends."""
    decoder, gap = json.JSONDecoder(strict=False), re.compile(r"[^\s,]|\Z")
    position, counted, line = start + 1, 0, 1
    while (found := gap.search(text, position)) and found[0] != "]":
        line += text.count("\n", counted, found.start())
        counted = found.start()
        try:
            value, position = decoder.raw_decode(text, counted)
        except (ValueError, RecursionError) as error:
            raise _not_json(file.name, error, line) from error
        if position - counted > LONGEST_CELL:
            file.check_cells(line, value)
        yield line, value
    return found.end() if found else position


def _rows_in_object(text: str, known: Columns, name: str, usual_key: str) -> int | None:
    """Where the list of rows opens, at any depth of one JSON object. None if the object is itself a row."""
    if usual_key and len(usual := [*re.finditer(rf'"{usual_key}"\s*:\s*\[', text)]) == 1:
        return usual[0].end() - 1
    decode, lists, end = json.JSONDecoder(strict=False).raw_decode, {}, 0
    try:
        if not (fault := known.header(list(decode(text, text.index("{"))[0])).fault):
            return None
        while found := _LIST_OF_OBJECTS.search(text, end):
            rows, after = decode(text, found.start(2))
            if unfit := known.header(list(rows[0])).fault:
                fault, end = f"in its list '{found[1]}', {unfit}", found.end()
            else:
                lists[found.start(2)], end = found[1], after
    except (ValueError, RecursionError) as error:
        raise _not_json(name, error, 1) from error
    if not lists:
        raise HeaderError(name, None, fault)
    if len(lists) > 1:
        keys = ", ".join(f"'{key}'" for key in list(dict.fromkeys(lists.values()))[:5])
        raise TableError(name, None, f"holds {len(lists):,} lists of rows, under {keys}. Join them into one.")
    return min(lists)


def _wrapped(file: InputFile, text: str, start: int, beside: dict[str, Any]) -> Iterator[tuple[int, object]]:
    """As `_array`, for an array inside an object."""
    end = yield from _array(file, text, start)
    try:
        around = f"{text[text.index('{') : start]}[]{text[end:]}".rstrip().removesuffix("```")
        beside.update(json.loads(around, strict=False))
    except (ValueError, RecursionError) as error:
        raise TableError(file.name, 1, f"is not JSON around its list of rows ({_cause(error)}).") from error


def _not_json(name: str, error: Exception, line: int) -> TableError:
    return TableError(name, getattr(error, "lineno", line), f"is not JSON ({_cause(error)}).")


def _cause(error: Exception) -> object:
    return getattr(error, "msg", error)
