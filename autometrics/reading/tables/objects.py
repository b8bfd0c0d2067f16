"""JSON values with the line that each starts on."""

import json
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from typing import Any

from autometrics.reading.tables.header import Columns
from autometrics.reading.tables.text import ASIDES, LONGEST_CELL, HeaderError, InputFile, TableError

_LIST_OF_OBJECTS = re.compile(r'"([^"\\]{0,100})"\s*:\s*(\[)(?=\s*\{)')


def json_objects(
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
                file.check_rows(_members(text, start))
            return "JSON", _array(file, text, start) if is_array else _wrapped(file, text, start, beside)
    file.check_lines()
    return "JSON Lines", _lines(file)


def _lines(file: InputFile) -> Iterator[tuple[int, object]]:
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


def _members(text: str, start: int) -> Iterator[object]:
    """For counting: faster than `_array`, and it leaves any fault for that to report."""
    decode, gap = json.JSONDecoder(strict=False).raw_decode, re.compile(r"[^\s,]").search
    position = start + 1
    with suppress(ValueError, RecursionError):
        while found := gap(text, position):
            value, position = decode(text, found.start())
            yield value


def _rows_in_object(text: str, known: Columns, name: str, usual_key: str) -> int | None:
    """Where the list of rows opens, at any depth of one JSON object. None if the object is itself a row."""
    if usual_key and (usual := re.search(rf'"{usual_key}"\s*:\s*\[', text)):
        return usual.end() - 1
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
