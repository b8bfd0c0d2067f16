"""JSON values with the line that each starts on."""

import json
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from typing import Any

from autometrics.reading.tables.header import Columns
from autometrics.reading.tables.limits import LONGEST_CELL, TOO_LONG, holds_long_text
from autometrics.reading.tables.text import ASIDES, HeaderError, LimitError, TableError

_LIST_OF_OBJECTS = re.compile(r'"([^"\\]{0,100})"\s*:\s*(\[)(?=\s*\{)')


def json_lines(lines: Iterable[str], report: Callable[[int, str], None]) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(lines, 1):
        text = line.strip().strip("\ufeff\x1a").removesuffix(",")
        if not text or text.startswith(ASIDES):
            continue
        try:
            yield number, json.loads(text, strict=False)
        except (ValueError, RecursionError) as error:
            report(
                number, f"is not JSON ({getattr(error, 'msg', error)}). Write one whole object on each line."
            )


def json_array(text: str, start: int, name: str) -> Generator[tuple[int, object], None, int]:
    """The members of the array whose bracket is at `start`. Returns where it ends."""
    decoder, gap = json.JSONDecoder(strict=False), re.compile(r"[^\s,]|\Z")
    position, counted, line = start + 1, 0, 1
    while (found := gap.search(text, position)) and found[0] != "]":
        line += text.count("\n", counted, found.start())
        counted = found.start()
        try:
            value, position = decoder.raw_decode(text, counted)
        except (ValueError, RecursionError) as error:
            raise _not_json(name, error, line) from error
        if position - counted > LONGEST_CELL and holds_long_text(value):
            raise LimitError(name, line, TOO_LONG)
        yield line, value
    return found.end() if found else position


def json_members(text: str, start: int) -> Iterator[object]:
    """For counting: faster than `json_array`, and it leaves any fault for that to report."""
    decode, gap = json.JSONDecoder(strict=False).raw_decode, re.compile(r"[^\s,]").search
    position = start + 1
    with suppress(ValueError, RecursionError):
        while found := gap(text, position):
            value, position = decode(text, found.start())
            yield value


def rows_in_object(text: str, known: Columns, name: str, usual_key: str) -> int | None:
    """Where the list of rows opens, at any depth of one JSON object. None if the object is itself a row."""
    if usual_key and (usual := re.search(rf'"{usual_key}"\s*:\s*\[', text)):
        return usual.end() - 1
    decode, lists, end = json.JSONDecoder(strict=False).raw_decode, {}, 0
    try:
        if not (fault := known.fault(list(decode(text, text.index("{"))[0]))):
            return None
        while found := _LIST_OF_OBJECTS.search(text, end):
            rows, after = decode(text, found.start(2))
            if unfit := known.fault(list(rows[0])):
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


def json_wrapped(text: str, start: int, name: str, beside: dict[str, Any]) -> Iterator[tuple[int, object]]:
    """As `json_array`, for an array inside an object. The object's other keys go into `beside`."""
    end = yield from json_array(text, start, name)
    try:
        around = f"{text[text.index('{') : start]}[]{text[end:]}".rstrip().removesuffix("```")
        beside.update(json.loads(around, strict=False))
    except (ValueError, RecursionError) as error:
        reason = f"is not JSON around its list of rows ({getattr(error, 'msg', error)})."
        raise TableError(name, 1, reason) from error


def _not_json(name: str, error: Exception, line: int) -> TableError:
    return TableError(name, getattr(error, "lineno", line), f"is not JSON ({getattr(error, 'msg', error)}).")
