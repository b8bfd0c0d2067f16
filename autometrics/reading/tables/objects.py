"""JSON values with the line that each starts on."""

import json
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from typing import Any, NoReturn

from autometrics.reading.tables.limits import LONGEST_CELL, TOO_LONG, holds_long_text
from autometrics.reading.tables.text import ASIDES

_Refuse = Callable[[int, str], NoReturn]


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


def json_array(text: str, start: int, refuse: _Refuse) -> Generator[tuple[int, object], None, int]:
    """The members of the array whose bracket is at `start`. Returns where it ends."""
    decoder, gap = json.JSONDecoder(strict=False), re.compile(r"[^\s,]|\Z")
    position, counted, line = start + 1, 0, 1
    while (found := gap.search(text, position)) and found[0] != "]":
        line += text.count("\n", counted, found.start())
        counted = found.start()
        try:
            value, position = decoder.raw_decode(text, counted)
        except (ValueError, RecursionError) as error:
            refuse(getattr(error, "lineno", line), f"is not JSON ({getattr(error, 'msg', error)}).")
        if position - counted > LONGEST_CELL and holds_long_text(value):
            refuse(line, TOO_LONG)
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


def json_wrapped(
    text: str, start: int, refuse: _Refuse, beside: dict[str, Any]
) -> Iterator[tuple[int, object]]:
    """As `json_array`, for an array inside an object. The object's other keys go into `beside`."""
    end = yield from json_array(text, start, refuse)
    try:
        beside.update(json.loads(f"{text[:start]}[]{text[end:]}", strict=False))
    except (ValueError, RecursionError) as error:
        refuse(1, f"is not JSON around its list of rows ({getattr(error, 'msg', error)}).")
