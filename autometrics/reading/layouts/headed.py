"""Tables that name their columns: CSV and its kin, workbooks, NeMo's and FunASR's manifests, and Parquet."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from autometrics.reading.layouts.ids import is_audio_path, is_code
from autometrics.reading.layouts.recognition import Knows
from autometrics.reading.layouts.texts import AUDIO_NAMES, RECORDING, SPAN, Embedded, Texts
from autometrics.reading.tables.header import HEADER_WITHIN_LINES, Columns
from autometrics.reading.tables.rows import Row, Table
from autometrics.reading.tables.text import JSON_OPENING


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
    if values["id"] is recording and not recording:
        values["id"] = str(line)
    # NeMo names one long recording on several lines, each with its own stretch.
    start, seconds = values.get("offset"), values.get("duration")
    if isinstance(start, int | float) and isinstance(seconds, int | float) and seconds > 0:
        values[SPAN] = [start, start + seconds]
        if start and values["id"] is recording:
            values["id"] = f"{recording.rpartition('.')[0]}@{start:.3f}"
    return values
