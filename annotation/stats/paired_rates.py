"""The difference of two yes-or-no rates on the same items."""

import math

_Z = 1.959963984540054
_HALVINGS = 60


def paired_score_interval(only_first: int, only_second: int, items: int) -> tuple[float, float]:
    """Tango's (1998) 95% interval for the first rate less the second, from the items on which they differ.

    Unlike Student's, it keeps a width when they differ on none.
    """

    def is_inside(gap: float) -> bool:
        linear = (2 * items - only_first + only_second) * gap - only_first - only_second
        constant = -only_second * gap * (1 - gap)
        likeliest = (math.sqrt(max(0.0, linear**2 - 8 * items * constant)) - linear) / (4 * items)
        variance = items * (2 * likeliest + gap * (1 - gap))
        return (only_first - only_second - items * gap) ** 2 <= _Z**2 * variance

    def end(outside: float) -> float:
        inside = (only_first - only_second) / items
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if is_inside(middle) else (inside, middle)
        return inside

    return end(-1), end(1)
