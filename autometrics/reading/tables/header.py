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
    """A row of cells, read as the names of the `known` columns."""

    known: "Columns"
    cells: Sequence[str]
    names: list[str]
    recognised: tuple[int, int]
    """How many of the required columns it names, and how many of all that are known."""
    fault: str
    line: int = 1
    delimiter: str = ""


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

    def header(self, cells: Sequence[str]) -> Header:
        names, fault = self.names(cells), ""
        counts = Counter(names)
        if missing := [column for column in self.required if column not in counts]:
            wanted = " and ".join(f"'{column}'" for column in missing)
            fault = f"no column is named {wanted} (found: {first_cells(cells)}). Add or rename a column."
        elif repeated := [name for name, count in counts.items() if name and count > 1]:
            fault = f"two columns are named '{repeated[0]}'. Rename or remove one."
        recognised = len(counts.keys() & self.required), len(counts.keys() & self.spellings)
        return Header(self, cells, names, recognised, fault)


def first_cells(cells: Sequence[str]) -> str:
    return ", ".join(cell.strip()[:40] for cell in cells[:12]) or "nothing"


def find_header(head: Sequence[str], known: Columns) -> Header:
    candidates = []
    for number, line in enumerate(head, 1):
        for delimiter in _DELIMITERS if line.strip() and not re.match(r'"?sep=.', line) else ():
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            candidates.append(known.header(cells)._replace(line=number, delimiter=delimiter))
    shapes = Counter((candidate.delimiter, len(candidate.cells)) for candidate in candidates)

    def likelihood(header: Header) -> tuple[int, int, bool, int, int]:
        alike = shapes[header.delimiter, len(header.cells)]
        return *header.recognised, len(set(header.names) - {""}) > 1, alike, -header.line

    return max(candidates, key=likelihood, default=known.header([])._replace(delimiter=","))
