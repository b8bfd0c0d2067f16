"""The scale of a file's scores: as stated, or the narrowest usual one that fits all but a few strays."""

import re

import numpy as np

from annotation.stats.table import Floats
from autometrics.errors import InputError

_NUMBER = r"([+-]?\d{1,9}(?:\.\d+)?)"
_NARROW = ((1, 5), (-3, 3), (1, 7), (1, 10), (0, 10))
_MOST_STRAYS = 0.1


def parse_scale(text: str) -> tuple[float, float]:
    found = re.fullmatch(rf"\s*{_NUMBER}\s*(?:to|\.\.|[-–:,\s])\s*{_NUMBER}\s*", text.replace("−", "-"))
    if not found or float(found[1]) >= float(found[2]):
        raise InputError(
            f"'{text}' is not a scale. Give the lowest and highest score, as in 1-5 or '-3 to 3'."
        )
    return float(found[1]), float(found[2])


def guess_scale(scores: Floats) -> tuple[float, float]:
    """Strays stay outside the guess, so that a mistyped 55 is refused and does not widen it."""
    if 0 <= scores.min() < 1 and scores.max() <= 1:
        return 0, 1
    if np.count_nonzero(scores > 10) * 2 > len(scores):
        return 0, 100
    for low, high in _NARROW:
        if _are_strays(scores[(scores < low) | (scores > high)], len(scores)):
            is_from_zero = high == 10 and (scores == 0).any()
            return (0, high) if is_from_zero else (low, high)
    # A harshly rated MUSHRA test still spreads over the scale; typing slips repeat a few values.
    return (0, 100) if len(np.unique(scores[scores > 10])) > 10 else (1, 5)


def _are_strays(outside: Floats, total: int) -> bool:
    """Few, or all one value, as when 0, 9 or 99 stands for no answer."""
    is_minority = len(outside) * 2 <= total
    return is_minority and (len(outside) <= max(2, _MOST_STRAYS * total) or outside.min() == outside.max())
