"""Splitting delimited lines whose quotes may be CSV's or the text's own.

Left alone, the csv module drops the quotes from `"Hi," she said`, and lets a stray one swallow later rows.
"""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from autometrics.reading.tables.text import LONGEST_CELL, TOO_LONG

_MOST_LINES_IN_A_ROW = 1000
_UNCLOSED = re.compile(r' *"(?:[^"]|"")*+\Z')


def split_records(
    lines: Iterator[tuple[int, str]], delimiter: str, width: int, report: Callable[[int, str], None]
) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line and its cells, from numbered lines with their endings."""
    unread: list[tuple[int, str]] = []
    while line := (unread.pop() if unread else next(lines, None)):
        number, text = line
        if text == "\n":
            continue
        if '"' not in text:
            yield number, text.rstrip("\n\x1a").split(delimiter)
            continue
        cells, is_open = _split(text, delimiter)
        more: list[tuple[int, str]] = []
        length = len(text)
        while (
            is_open
            and length <= LONGEST_CELL
            and len(more) < _MOST_LINES_IN_A_ROW
            and (extra := unread.pop() if unread else next(lines, None))
        ):
            more.append(extra)
            length += len(extra[1])
            if '"' in extra[1] and length <= LONGEST_CELL:
                cells, is_open = _split(text + "".join(part for _, part in more), delimiter)
        # Tab-separated files are often written with no quoting at all, and text seldom holds a tab.
        are_rows = delimiter == "\t" and more and min(text.count("\t"), more[0][1].count("\t")) >= width - 1
        if cells is not None and not are_rows:
            yield number, cells
            continue
        if length > LONGEST_CELL and not are_rows:
            report(number, f"has a quoted cell that {TOO_LONG}")
            return
        unread.extend(reversed(more))
        if delimiter == "\t":
            yield number, text.rstrip("\n").split(delimiter)
        else:
            within = f" within the limit of {len(more):,} lines" if len(more) == _MOST_LINES_IN_A_ROW else ""
            report(number, f'opens a quote that is never closed{within}. Close it, or write it doubled ("").')


def _split(text: str, delimiter: str) -> tuple[list[str] | None, bool]:
    """The cells, or None if a quote is amiss, and whether a later line could still close it."""
    with suppress(csv.Error):
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=True)), False
    mark = re.escape(delimiter)
    padded = " " + text.rstrip("\n")  # so that an empty first cell still takes up room
    matches = list(re.finditer(rf'(?:\A|{mark})(?: *"((?:[^"]|"")*+)" *(?={mark}|\Z)|([^{mark}]*))', padded))
    bare = [match for match in matches if match[1] is None]
    if any(_UNCLOSED.match(padded, match.start(2)) for match in bare):
        return None, True
    if any("\n" in match[2] for match in bare):
        return None, False
    return [match[2] if match[1] is None else match[1].replace('""', '"') for match in matches], False
