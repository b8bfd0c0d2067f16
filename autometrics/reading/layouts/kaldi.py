"""Kaldi's and CV3-Eval's folders: a file called `text`, and files beside it that add to its lines by id."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from autometrics.reading.layouts.lines import unquoted
from autometrics.reading.layouts.texts import RECORDING, SPAN, TO_THE_END
from autometrics.reading.tables.rows import Row, parse_number
from autometrics.reading.tables.text import ASIDES, InputFile, TableError

_COLUMNS = {
    "wav.scp": RECORDING,
    "utt2spk": "speaker",
    "prompt_text": "prompt_text",
    "prompt_wav.scp": "prompt_audio",
}
FILE_NAMES = ("text", "segments", *_COLUMNS)


def is_companion(name: str) -> bool:
    return name.lower().endswith(".scp") or name.rpartition("/")[2] in FILE_NAMES[1:]


def companions(path: Path) -> list[Path]:
    beside = map(path.with_name, _COLUMNS) if path.name == "text" else ()
    return [file for file in beside if file.is_file()]


def with_companions(rows: Iterable[Row], text: InputFile) -> Iterator[Row]:
    def beside(name: str) -> InputFile:
        shown = text.name.removesuffix("text") + name
        return InputFile(text.path.with_name(name), text.language, text.stated_encoding, shown)

    columns = {_COLUMNS[path.name]: id_lines(beside(path.name)) for path in companions(text.path)}
    times = beside("segments")
    segments = id_lines(times) if times.path.is_file() else {}
    for line, values in rows:
        keys, added = dict.fromkeys(columns, values["id"]), {}
        if segment := segments.get(values["id"]):
            keys[RECORDING], added[SPAN] = _segment(times.name, *segment)
        found = {column: cells[keys[column]][1] for column, cells in columns.items() if keys[column] in cells}
        yield Row(line, added | found | values)


def id_lines(file: InputFile) -> dict[str, tuple[int, str]]:
    """Each id, with its line's number and the rest of that line: for a file that is known to be such."""
    lines = [(n, line.strip()) for n, line in file.with_warning().lines()]
    lines = [(n, line) for n, line in lines if not line.startswith(ASIDES) and line.strip(",;|")]
    marks = (mark for mark in "\t|,;" if all(re.match(rf"[^\s{mark}]+ *[{mark}]", line) for _, line in lines))
    separator = next(marks, None)
    found: dict[str, tuple[int, str]] = {}
    for number, line in lines:
        key, *rest = (unquoted(cell) for cell in line.split(separator, 1))
        if found.setdefault(key, (number, "".join(rest)))[1] != "".join(rest):
            raise TableError(file.name, number, f"repeats the id '{key}' of line {found[key][0]}. Keep one.")
    return found


def _segment(name: str, line: int, written: str) -> tuple[str, list[float]]:
    """An end of -1 is the end of the recording."""
    recording, first, last, *_ = [*written.split(), "", "", ""]
    start, end = parse_number(first), TO_THE_END if parse_number(last) == -1 else parse_number(last)
    if start is None or end is None or not 0 <= start < end:
        reason = "needs an id, a recording, a start and a later end in seconds, such as 'a1 a 0.5 2.0'."
        raise TableError(name, line, reason)
    return recording, [start, end]
