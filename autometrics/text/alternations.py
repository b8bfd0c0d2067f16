"""sclite's alternations: `{ a / b / @ }` in a reference stands for a, for b or for nothing."""

import re
from collections.abc import Callable

from autometrics.errors import InputError
from autometrics.text.ways_to_read import CLOSE, OPEN, OR, without_marks

_MARKS = {"{": OPEN, "/": OR, "}": CLOSE}


def has_alternations(text: str) -> bool:
    """For a text from any file: only sclite's own spacing counts, as braces can be a text's own."""
    return bool(re.search(r"\{ [^{}]+ / [^{}]+ \}", text))


def parse(text: str) -> list[str]:
    """Stretches of text, and the marks of `autometrics.text.ways_to_read` between them. Raises InputError."""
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
    return " ".join(piece if piece in _MARKS.values() else clean(piece) for piece in parse(text))
