"""Telling which layout a file with no header is in, or why that cannot be told."""

import csv
import re
from collections.abc import Callable, Sequence

from autometrics.reading.layouts.ids import is_audio_path, is_code, is_numbering
from autometrics.reading.layouts.lines import LAYOUTS, TRN, Layout, Values, piped
from autometrics.reading.layouts.texts import NAME_THE_FIELDS
from autometrics.reading.tables.text import TableError

Knows = Callable[[str], bool]
"""Whether an id is one that is expected."""

BY_POSITION = "To pair lines that have no ids by their position, give --columns text"


class UnknownLayoutError(TableError):
    """Naming the fields settles it."""


def recognise(lines: Sequence[str], *, name: str, knows: Knows) -> Layout:
    """The layout that most of these lines speak for."""
    if _is_table(lines) and not any(
        _support(one, lines, knows, name) * 2 > len(lines) - (not one.separator)
        for one in LAYOUTS
        if one.separator in ("", "\t")
    ):
        raise UnknownLayoutError(name, None, _too_many_fields(lines[0]))
    layout = max(LAYOUTS, key=lambda one: _support(one, lines, knows, name))
    if _support(layout, lines, knows, name) * 2 < len(lines):
        if 2 * sum("\t" in line.strip() or "|" in line for line in lines) > len(lines):
            raise UnknownLayoutError(name, None, _too_many_fields(lines[0]))  # no whole line is a text
        cure = "If the first word of each line is its id, give --columns id,text"
        raise UnknownLayoutError(name, None, f"has lines that seem to have no ids. {BY_POSITION}. {cure}.")
    rows = [{"text": "", **values} for line in lines if (values := layout.parse(line))]
    if all(is_audio_path(row["text"]) for row in rows):
        raise UnknownLayoutError(
            name, None, f"lists audio where the text should be. If it has a text, {NAME_THE_FIELDS}."
        )
    if all(re.match(r"""\[?\{.*["']text["']: """, row["text"]) for row in rows):
        raise TableError(
            name, None, "has a whole result, not its text, after each id. Write out the text alone."
        )
    if layout.separator and _hides_fields(layout.separator, lines, rows):
        raise UnknownLayoutError(name, None, _too_many_fields(lines[0]))
    return layout


def has_stray_id(layout: Layout, values: Values, *, ids_are_codes: bool, knows: Knows) -> bool:
    """Whether a line that parses is still no item: a title, or the rest of a text that was wrapped."""
    return ids_are_codes and layout.separator == " " and not (is_code(values["id"]) or knows(values["id"]))


def _support(layout: Layout, lines: Sequence[str], knows: Knows, name: str) -> int:
    rows = [values for line in lines if (values := layout.parse(line)) and layout.is_typical(line)]
    if layout is TRN and name.lower().endswith(".trn"):
        return len(rows)
    if layout is TRN and all(is_code(line.split()[0]) for line in lines):
        return 0  # the ids come first, and the brackets are the texts' own
    if layout is not TRN and layout.separator in ("", "\t"):
        return sum(knows(row["id"]) or _could_be_id(row["id"]) for row in rows)
    if rows and (is_numbering([row["id"] for row in rows]) or _sentences_follow(rows)):
        return len(rows) if layout is not TRN or len(rows) > 1 else 0
    return sum(knows(row["id"]) or is_code(row["id"]) for row in rows)


def _could_be_id(field: str) -> bool:
    """`take 1` could. A sentence shows that the fields are in another order."""
    return " " not in field or is_audio_path(field) or (field.count(" ") < 3 and field[-1].isdigit())


def _sentences_follow(rows: Sequence[Values]) -> bool:
    """As in `picnic The weather held.`, where the capital shows that the sentence starts after the id."""
    return len(rows) > 1 and all(
        row["id"].islower() and row["id"].isalpha() and re.fullmatch(r"[A-Z][a-z '].*[.?!]", row["text"])
        for row in rows
    )


def _is_table(lines: Sequence[str]) -> bool:
    """Whether most lines are cut into more than two by tabs or bars."""
    for split in (lambda line: line.split("\t"), piped):
        tables = [fields for line in lines if any((fields := split(line.strip()))[2:])]
        tables = [fields for fields in tables if " " not in fields[0] or is_audio_path(fields[0])]
        if 2 * len(tables) > len(lines):
            return True
    return False


def _hides_fields(separator: str, lines: Sequence[str], rows: Sequence[Values]) -> bool:
    """Whether what follows the id is plainly more than a text."""
    if separator == "\t":
        return False
    if separator == " ":
        cut = [row["text"].split() for row in rows]
        said = [words for words in cut if len(words) > 1]
        if 2 * len(said) <= len(cut):
            return False
        edges = [[words[place] for words in said] for place in (0, -1)]
        return any(_are_data(words, certain=len(said) > 1) for words in edges) or _is_labelled(said)
    cut = [next(csv.reader([line.strip().rstrip(separator)], delimiter=separator))[1:] for line in lines]
    wide = [cells for cells in cut if len(cells) > 1]
    if 2 * len(wide) <= len(cut):
        return False
    # A text's own comma has a space after it, or stands in a number.
    is_cut = all(any(not re.match(r" |\d{3}\b", cell) for cell in cells[1:]) for cells in wide)
    edges = [[cells[place].strip() for cells in wide] for place in (0, -1)]
    is_data = any(all(is_code(cell) or re.fullmatch(r"[\d.]+", cell) for cell in cells) for cells in edges)
    return is_data or (is_cut and len({len(cells) for cells in wide}) == 1)


def _is_labelled(texts: Sequence[Sequence[str]]) -> bool:
    """Whether each starts with a number, as of a speaker, and goes on in words."""
    return len(texts) > 2 and all(words[0].isdecimal() and not words[1].isdecimal() for words in texts)


def _are_data(words: Sequence[str], *, certain: bool) -> bool:
    if all(is_audio_path(word) or re.fullmatch(r"-?\d+\.\d+", word) for word in words):
        return True
    # Chinese has no spaces, so a clause with a digit in it would pass for a code.
    return certain and all(word.isascii() and is_code(word) for word in words)


def _too_many_fields(first: str) -> str:
    return (
        "has fields other than an id and then a text, and no header to say which is the text. "
        f"It starts: {first[:200]!r}. Add a header, or {NAME_THE_FIELDS}."
    )
