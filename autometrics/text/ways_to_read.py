"""Texts that can be read aloud in several ways, and the reading that is closest to another text."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autometrics.errors import InputError

# Unicode keeps these code points for a program's own use, so no real text holds them.
OPEN, OR, CLOSE = MARKS = "\ufdd0\ufdd1\ufdd2"
_MARK = re.compile(f"([{MARKS}])")
_INNERMOST_CHOICE = re.compile(f"{OPEN}([^{MARKS}]*+)[^{OPEN}{CLOSE}]*{CLOSE}")
# A cell of the edit table holds its errors above these bits, and in them the cell that it grew from.
_ORIGIN_BITS = 32

Tokeniser = Callable[[str], list[str]]
_MARKS = {"{": OPEN, "/": OR, "}": CLOSE}


def either(*readings: str) -> str:
    """Stands in a text for any one of these, the usual one first. They may hold choices of their own."""
    return f"{OPEN}{OR.join(dict.fromkeys(readings))}{CLOSE}"


def without_marks(text: str) -> str:
    return _MARK.sub("", text)


def usual_reading(text: str) -> str:
    while (plainer := _INNERMOST_CHOICE.sub(r"\1", text)) != text:
        text = plainer
    return text


def closest_readings(reference: str, hypothesis: str, tokenise: Tokeniser) -> tuple[list[str], list[str]]:
    """The tokens of each side, read so as to make the fewest errors against the other."""
    if OPEN not in reference and OPEN not in hypothesis:
        return tokenise(reference), tokenise(hypothesis)
    said = _closest(reference, tokenise(usual_reading(hypothesis)), tokenise)
    heard = _closest(hypothesis, said, tokenise)
    return (_closest(reference, heard, tokenise) if OPEN in hypothesis else said), heard


def _closest(text: str, other: Sequence[str], tokenise: Tokeniser) -> list[str]:
    """One pass of the edit table, whose row forks at each choice. Of equal readings, the first wins."""
    if OPEN not in text:
        return tokenise(text)
    row = _Row(other)
    forks: list[tuple[_Row, list[_Row]]] = []
    for piece in _MARK.split(text):
        if piece == OPEN:
            forks.append((row, []))
        elif piece == OR:
            forks[-1][1].append(row)
            row = forks[-1][0]
        elif piece == CLOSE:
            for earlier in reversed(forks.pop()[1]):
                row = earlier.or_better(row)
        elif tokens := tokenise(piece):
            row = row.after(tokens)
    pieces, trail = [], row.trails[-1]
    while trail:
        trail, tokens = trail
        pieces.append(tokens)
    return [token for tokens in reversed(pieces) for token in tokens]


class _Row:
    """For each start of the other text: the fewest errors so far, and the reading that makes them."""

    def __init__(self, other: Any, errors: Any = None, trails: list[Any] | None = None) -> None:
        self.other = np.asarray(other, dtype=object)
        self.errors = np.arange(len(other) + 1) if errors is None else errors
        self.trails = trails or [None] * (len(other) + 1)

    def after(self, tokens: list[str]) -> "_Row":
        error, places = 1 << _ORIGIN_BITS, np.arange(len(self.errors))
        cells, inserted = self.errors * error + places, places * error
        for token in tokens:
            paired = cells[:-1] + (self.other != token) * error
            cells = cells + error
            cells[1:] = np.minimum(cells[1:], paired)
            cells = np.minimum.accumulate(cells - inserted) + inserted
        trails = [(self.trails[origin], tokens) for origin in (cells % error).tolist()]
        return _Row(self.other, cells // error, trails)

    def or_better(self, rival: "_Row") -> "_Row":
        contests = zip(self.trails, rival.trails, (rival.errors < self.errors).tolist(), strict=True)
        trails = [new if won else old for old, new, won in contests]
        return _Row(self.other, self.errors.clip(max=rival.errors), trails)


def has_alternations(text: str) -> bool:
    """For a text from any file: only sclite's own spacing counts, as braces can be a text's own."""
    return bool(re.search(r"\{ [^{}]+ / [^{}]+ \}", text))


def parse_alternations(text: str) -> list[str]:
    """sclite's `{ a / b / @ }` stands for a, b or nothing. Gives text and marks, or raises InputError."""
    # Where the line spaces its slashes, as sclite asks, "and/or" is a word.
    slash = r"(?<!\S)/|/(?!\S)" if " / " in text else "/"
    pieces, depth = [], 0
    for piece in re.split(f"([{{}}]|{slash})", without_marks(text)):
        depth += (piece == "{") - (piece == "}")
        if depth < 0:
            break
        pieces.append(piece if piece == "/" and not depth else _MARKS.get(piece, piece))
    if depth:
        raise InputError("has an alternation whose braces do not pair up. Write it as { a / b / @ }.")
    return pieces


def alternation_readings(text: str, clean: Callable[[str], str]) -> str:
    """`clean` must drop the @, as it does any punctuation."""
    return " ".join(piece if piece in _MARKS.values() else clean(piece) for piece in parse_alternations(text))
