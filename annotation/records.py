"""Records written as CSV or JSON, a piece at a time."""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

Record = Mapping[str, object]
_T = TypeVar("_T")

_AT_ONCE = 500
# Leading apostrophes match too, so that a reader can always take the added one off again.
_LOOKS_LIKE_A_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def csv_pieces(columns: Sequence[str], records: Iterable[Record]) -> Iterator[str]:
    # Without the byte order mark, Excel reads UTF-8 in the computer's legacy encoding.
    yield "\ufeff" + _csv_lines([map(_cell, columns)])
    for batch in in_chunks(records):
        yield _csv_lines([_cell(record.get(column)) for column in columns] for record in batch)


def json_pieces(head: Record, key: str, records: Iterable[Record]) -> Iterator[str]:
    """One object: `head`, then the records as a list under `key`."""
    yield json.dumps({**head, key: []}, ensure_ascii=False).removesuffix("]}")
    separator = "\n"
    for batch in in_chunks(records):
        yield separator + ",\n".join(json.dumps(record, ensure_ascii=False) for record in batch)
        separator = ",\n"
    yield "\n]}\n"


def in_chunks(values: Iterable[_T]) -> Iterator[list[_T]]:
    remaining = iter(values)
    while batch := list(itertools.islice(remaining, _AT_ONCE)):
        yield batch


def _csv_lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and _LOOKS_LIKE_A_FORMULA.match(value):
        return f"'{value}"
    return value
