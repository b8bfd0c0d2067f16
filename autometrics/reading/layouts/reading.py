"""Reading a file of texts in whichever layout it has."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from autometrics.reading.layouts import kaldi, named
from autometrics.reading.layouts.ids import is_audio_path, is_code, stretch_id
from autometrics.reading.layouts.lines import CTM, RECOGS, STM, TRN, Layout
from autometrics.reading.layouts.recognition import Knows, UnknownLayoutError, has_stray_id, recognise
from autometrics.reading.layouts.texts import (
    AUDIO_NAMES,
    NAME_THE_FIELDS,
    NO_HINTS,
    RECORDING,
    SPAN,
    TO_THE_END,
    Embedded,
    Hints,
    Texts,
)
from autometrics.reading.tables.header import HEADER_WITHIN_LINES, Columns
from autometrics.reading.tables.limits import LONGEST_CELL, MOST_ROWS
from autometrics.reading.tables.numbers import parse_number
from autometrics.reading.tables.parquet import is_parquet
from autometrics.reading.tables.rows import Row, Table, open_table
from autometrics.reading.tables.sheets import is_workbook, open_sheet
from autometrics.reading.tables.text import (
    ASIDES,
    JSON_OPENING,
    HeaderError,
    TableError,
    Text,
    open_checked,
    read_lines,
)

_SAMPLE = 200
_ANY_COLUMNS = Columns({}, ())


def _raise(error: TableError) -> None:
    raise error


def _is_content(line: str) -> bool:
    text = line.strip()
    is_remark = text.startswith((*ASIDES, ";;", "sep=", '"sep=')) and not re.match(r"#\d", text)
    return bool(text.strip(",;|\t ")) and not is_remark


@dataclass
class TextFile:
    """`known` names the columns that a header may have, and `knows` the ids that are expected.

    A file in no known layout raises UnknownLayoutError. A bad row goes to `on_error`.
    """

    path: Path
    known: Columns
    name: str
    hints: Hints = NO_HINTS
    language: str | None = None
    knows: Knows = lambda key: False
    on_error: Callable[[TableError], None] = _raise
    most_rows: int = MOST_ROWS

    def __post_init__(self) -> None:
        # Opening a text file settles these.
        self._encoding, self._doubt = self.hints.encoding or "", ""

    def read(self) -> Texts:
        texts = self._read()
        return replace(texts, doubt=self._doubt)

    def _read(self) -> Texts:
        if self.hints.columns:
            return self._named(named.column_names(self.hints.columns, self.known))
        if self._is_typed or has_header(self.sample, self.known, self.knows):
            return self._headed()
        is_kaldi = bool(kaldi.companions(self.path))
        knows = (lambda key: " " not in key) if is_kaldi else self.knows
        layout = recognise(self.sample, name=self.name, knows=knows)
        rows = self._by_layout(layout, knows)
        fields = {"text": layout.text_field}
        if layout is RECOGS:
            rows, fields["prediction"] = _joined(rows), "the hyp= lines"
        if is_kaldi:
            rows = kaldi.with_companions(
                rows, self.path, name=self.name, language=self.language, encoding=self.hints.encoding
            )
        name = "a Kaldi folder's text" if is_kaldi else layout.name
        return Texts(
            self.name,
            name,
            self._encoding,
            fields,
            rows,
            has_alternations=layout in (TRN, STM),
            is_timed=layout in (STM, CTM),
            is_bare=bool(layout.separator),
        )

    def has_width(self, width: int) -> bool:
        """Whether --columns with this many names would fit the file as it is cut."""
        return self._is_typed or width == 1 or bool(named.separator_for(self.sample, width))

    @cached_property
    def sample(self) -> list[str]:
        """The first lines that hold anything."""
        with self._open() as text:
            self._encoding, self._doubt = text.encoding, text.doubt
            pieces = iter(lambda: text.file.readline(LONGEST_CELL), "")
            stripped = (line.lstrip("\ufeff").rstrip("\n\x1a") for line in pieces)
            lines = list(itertools.islice(filter(_is_content, stripped), 1 if text.long_line else _SAMPLE))
            if text.long_line and not is_json(lines[0]):  # only JSON may be all one line
                text.check_lines(self.most_rows)
        if not lines:
            raise TableError(self.name, None, "is empty.")
        return lines

    @property
    def opening(self) -> list[str]:
        """As `sample`, of any file. A workbook or Parquet has no lines."""
        return [] if is_parquet(self.path) or is_workbook(self.path) else self.sample

    @cached_property
    def _is_typed(self) -> bool:
        return is_parquet(self.path) or is_workbook(self.path) or is_json(self.sample[0])

    def _open(self) -> AbstractContextManager[Text]:
        return open_checked(self.path, name=self.name, language=self.language, encoding=self._encoding)

    def _lines(self) -> Iterator[tuple[int, str]]:
        lines = read_lines(self.path, name=self.name, encoding=self._encoding, most_rows=self.most_rows)
        return ((number, line) for number, line in lines if _is_content(line))

    def _table(self, known: Columns) -> AbstractContextManager[Table]:
        return open_table(
            self.path,
            known,
            name=self.name,
            language=self.language,
            on_error=self.on_error,
            encoding=self._encoding,
            most_rows=self.most_rows,
        )

    def _report(self, line: int, reason: str) -> None:
        self.on_error(TableError(self.name, line, reason))

    def _headed(self) -> Texts:
        try:
            return read_headed(lambda: self._table(self.known), self.name)
        except HeaderError as error:
            reason = f"{error.reason} Or {NAME_THE_FIELDS}."
            raise UnknownLayoutError(error.file, error.line, reason) from error

    def _by_layout(self, layout: Layout, knows: Knows) -> Iterator[Row]:
        ids = [values["id"] for line in self.sample if (values := layout.parse(line))]
        codes = 2 * sum(map(is_code, ids)) > len(ids)
        for number, line in self._lines():
            values = layout.parse(line)
            if values is None or has_stray_id(layout, values, ids_are_codes=codes, knows=knows):
                self._report(number, f"is not {layout.form}. Correct it, or name the fields with --columns.")
            else:
                yield Row(
                    number, {RECORDING: values["id"], **values} if is_audio_path(values["id"]) else values
                )

    def _named(self, names: Sequence[str]) -> Texts:
        fields = {name: f"field {place}" for place, name in enumerate(names, 1)}
        layout = "a file with the fields that you named"
        if len(names) == 1 and not self._is_typed:
            layout, fields = "lines without ids", {names[0]: "the whole line"}
            records: Iterator[named.Record] = self._every_line()
        elif self._is_typed:
            records = self._typed_records()
        else:
            records = named.records_of(self._lines(), self.sample, names, self._report)
        rows = (
            Row(line, with_recording(values, line))
            for line, values in named.named_rows(records, names, self._report)
        )
        return Texts(self.name, layout, self._encoding, fields, rows, has_ids="id" in names)

    def _every_line(self) -> Iterator[named.Record]:
        """A blank line is an empty text, and dropping it would shift every pair after it."""
        with self._open() as text:
            text.check_lines(self.most_rows)
            for number, line in enumerate(text.file, 1):
                yield number, [line.strip().strip("\ufeff\x1a")]

    def _typed_records(self) -> Iterator[named.Record]:
        if is_workbook(self.path):
            with open_sheet(self.path, _ANY_COLUMNS, name=self.name, most_rows=self.most_rows) as sheet:
                yield sheet.header.line, sheet.header.cells
                yield from ((line, cells) for line, cells in sheet.records if any(cells))
        else:
            with self._table(_ANY_COLUMNS) as table:
                yield from ((line, [plain(cell) for cell in values.values()]) for line, values in table.rows)


def _joined(rows: Iterator[Row]) -> Iterator[Row]:
    """Neighbouring lines with one id make one row, until a column comes a second time."""
    last = None
    for line, values in rows:
        if last and last.values["id"] == values["id"] and last.values.keys() & values.keys() == {"id"}:
            last.values.update(values)
            continue
        if last:
            yield last
        last = Row(line, values)
    if last:
        yield last


def is_json(first_line: str) -> bool:
    return bool(JSON_OPENING.match(first_line.lstrip()))


def has_header(lines: Sequence[str], known: Columns, knows: Knows) -> bool:
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        cells = re.split(r"[\t,;|]", line)
        if knows(cells[0].strip('"')) or knows(line.split()[0]):
            return False
        ids, named = known.recognises(cells)
        if (ids and named > 1) or (
            number == 0 and named and len(cells) > 1 and not is_code(cells[0].strip('" ').partition(" ")[0])
        ):
            return True
    return False


def read_headed(opening: Callable[[], AbstractContextManager[Table]], name: str) -> Texts:
    tables: list[Table] = []

    def stream() -> Iterator[Row]:
        with opening() as table:
            tables.append(table)
            for line, values in table.rows:
                if table.form == "Parquet":
                    values = {column: plain(value) for column, value in values.items()}
                yield Row(line, with_recording(values, line))

    rows = stream()
    first = list(itertools.islice(rows, 1))
    [table] = tables
    fields = {
        column: f"the column '{written.strip()}'" for column, written in (table.written or table.keys).items()
    }
    return Texts(name, _layout(table), table.encoding, fields, itertools.chain(first, rows), has_header=True)


def plain(value: Any) -> Any:
    """A Parquet value as JSON would hold it. Hugging Face keeps audio as its bytes and its former path."""
    if isinstance(value, dict) and value.keys() & {"bytes", "array"}:
        path = str(value.get("path") or "")
        return Embedded(path, value["bytes"]) if value.get("bytes") else path
    if isinstance(value, bytes):
        return Embedded("", value)
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [plain(inner) for inner in value]
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _layout(table: Table) -> str:
    keys = set(table.keys.values())
    if "audio_filepath" in keys:
        return "a NeMo manifest"
    if {"key", "source", "target"} <= keys:
        return "a FunASR manifest"
    return f"a table ({table.form})"


def with_recording(values: dict[str, Any], line: int) -> dict[str, Any]:
    cells = [values.get(column) for column in (*AUDIO_NAMES, "id")]
    inside = (cell for cell in cells if isinstance(cell, Embedded))
    named = (cell for cell in cells if isinstance(cell, str) and is_audio_path(cell))
    if (recording := next(itertools.chain(inside, named), None)) is None:
        return values
    values[RECORDING] = recording
    if "raw_transcription" in values:  # FLEURS' id names the sentence, which several people read
        name = (recording or str(values.get("path") or "")).rpartition("/")[2]
        values["id"] = name.rpartition(".")[0] or str(line)
    elif values.get("id") is recording and not recording:
        values["id"] = str(line)
    # NeMo names one long recording on several lines, each with its own stretch.
    if "offset" in values and (start := parse_number(values["offset"])) is not None and start >= 0:
        seconds = parse_number(values.get("duration"))
        values[SPAN] = [start, start + seconds if seconds and seconds > 0 else TO_THE_END]
        if start and values.get("id") is recording:
            values["id"] = stretch_id(str(recording).rpartition(".")[0], start)
    return values
