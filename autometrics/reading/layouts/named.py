"""Files whose fields the user names with --columns."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from autometrics.errors import InputError
from autometrics.reading.layouts.lines import piped, unquoted
from autometrics.reading.layouts.texts import ID_NAMES, TEXT_NAMES
from autometrics.reading.tables.header import Columns
from autometrics.reading.tables.quoting import split_records
from autometrics.reading.tables.rows import Row

Record = tuple[int, Sequence[Any]]
Report = Callable[[int, str], None]
_TITLES = Columns({"id": ID_NAMES, "text": TEXT_NAMES}, ["id"])


def column_names(written: str, known: Columns) -> list[str]:
    """A skipped field's name is empty."""
    cells = [cell.strip() for cell in re.split("[,，]", written)]
    names = known.names(cells)
    if not all(cells) or len(set(filter(None, names))) < sum(map(bool, names)) or set(names) <= {"", "id"}:
        raise InputError(f"--columns '{written}' must name each field once, such as id,_,text.")
    return names


def separator_for(lines: Sequence[str], width: int) -> str:
    """The mark that cuts most lines into this many fields, or nothing."""
    for mark in "\t|,;":
        fitting = sum(
            len(cells) >= width and not any(cell.strip() for cell in cells[width:])
            for _, cells in _cut(enumerate(lines), mark, width, lambda *_: None)
        )
        if 2 * fitting > len(lines) and (
            mark in "\t|" or width > 2 or not re.search(rf"\s.*{mark}", lines[0])
        ):
            return mark
    return ""


def records_of(
    lines: Iterable[tuple[int, str]], sample: Sequence[str], names: Sequence[str], report: Report
) -> Iterator[Record]:
    width = len(names)
    # A file that is plainly cut by tabs or bars is never cut by spaces, even if the count is wrong.
    plain = (mark for mark in "\t|" if all(re.match(rf"\S+ *[{mark}]", line) for line in sample))
    if mark := separator_for(sample, width) or next(plain, ""):
        return _cut(lines, mark, width, report)
    is_comma = (mark for mark in ",;" if all(re.match(rf"[^\s{mark}]+ *{mark}", line) for line in sample))
    place = next((place for place, name in enumerate(names) if name in ("text", "response")), width - 1)
    mark = next(is_comma, "")
    return ((number, _around_text(line, mark or None, place, width)) for number, line in lines)


def named_rows(records: Iterable[Record], names: Sequence[str], report: Report) -> Iterator[Row]:
    count = itertools.count(1)
    for place, (line, cells) in enumerate(records):
        if place == 0 and _is_header(cells, names):
            continue
        if any(str(cell).strip() for cell in cells[len(names) :]) or len(cells) < len(names) - 1:
            report(
                line, f"has {len(cells)} fields, but --columns names {len(names)}. Write _ for one to skip."
            )
            continue
        values = dict(itertools.zip_longest(names, cells[: len(names)], fillvalue=""))
        values.pop("", None)
        yield Row(line, {"id": str(next(count)), **values})


def _is_header(cells: Sequence[Any], names: Sequence[str]) -> bool:
    named = [str(cell) for cell, name in zip(cells, names, strict=False) if name in ("id", "text")]
    return len(names) > 1 and bool(_TITLES.recognises(named[:1] if "id" in names else named)[1])


def _cut(
    lines: Iterable[tuple[int, str]], mark: str, width: int, report: Report
) -> Iterator[tuple[int, list[str]]]:
    if mark == "|":
        yield from ((number, piped(line)) for number, line in lines)
        return
    numbers: list[int] = []

    def texts() -> Iterator[str]:
        for number, line in lines:
            numbers.append(number)
            yield f"{line}\n"

    def at_line(place: int, reason: str) -> None:
        report(numbers[place - 1], reason)

    for place, cells in split_records(texts(), delimiter=mark, width=width, after_line=0, report=at_line):
        yield numbers[place - 1], [cell.strip() for cell in cells]


def _around_text(line: str, mark: str | None, place: int, width: int) -> list[str]:
    """The text is what is left when the fields before and after it are taken off."""
    *before, rest = line.strip().split(mark, place)
    return [unquoted(cell) for cell in (*before, *rest.rsplit(mark, width - place - 1))]
