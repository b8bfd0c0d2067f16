"""Finding a table's header, and naming its columns."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

HEADER_WITHIN_LINES = 60
_DELIMITERS = "\t,;|"


class Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]


def column_key(written: str) -> str:
    """`Prompt Text`, `prompt-text` and `promptText` all give `prompt_text`."""
    text = unicodedata.normalize("NFKC", written).replace("\ufeff", "").replace("\u200b", "")
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text.strip().strip("\"'#*:"))
    return re.sub(r"[\s_.\-]+", "_", text.casefold()).strip("_")


class Columns:
    def __init__(self, aliases: Mapping[str, Sequence[str]], required: Collection[str]) -> None:
        self.spellings = {
            column: [column_key(name).replace("_", "") for name in (column, *others)]
            for column, others in {**dict.fromkeys(required, ()), **aliases}.items()
        }
        self.required = required

    def names(self, cells: Iterable[str]) -> list[str]:
        """Of several cells that could be one column, the earliest spelling wins; the rest stay as named."""
        names = [column_key(cell) for cell in cells]
        squeezed = [name.replace("_", "") for name in names]
        for column, spellings in self.spellings.items():
            if found := next((spelling for spelling in spellings if spelling in squeezed), None):
                position = squeezed.index(found)
                names[position], squeezed[position] = column, ""
        return names

    def recognises(self, cells: Iterable[str]) -> tuple[int, int]:
        """How many of the required columns these cells name, and how many of all that are known."""
        names = set(self.names(cells))
        return len(names.intersection(self.required)), len(names.intersection(self.spellings))

    def fault(self, cells: Sequence[str]) -> str | None:
        names = self.names(cells)
        if missing := [column for column in self.required if column not in names]:
            found = ", ".join(cell.strip()[:40] for cell in cells[:12]) or "nothing"
            wanted = " and ".join(f"'{column}'" for column in missing)
            return f"no column is named {wanted} (found: {found}). Add or rename a column."
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            return f"two columns are named '{repeated[0]}'. Rename or remove one."
        return None


def find_header(head: Sequence[str], known: Columns) -> Header:
    candidates = [
        Header(number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(head, 1)
        if line.strip() and not re.match(r'"?sep=.', line)
        for delimiter in _DELIMITERS
    ] or [Header(1, ",", [])]
    shapes = [(candidate.delimiter, len(candidate.cells)) for candidate in candidates]

    def likelihood(header: Header) -> tuple[int, int, bool, int, int]:
        names = set(known.names(header.cells)) - {""}
        alike = shapes.count((header.delimiter, len(header.cells)))
        return *known.recognises(header.cells), len(names) > 1, alike, -header.line

    return max(candidates, key=likelihood)
