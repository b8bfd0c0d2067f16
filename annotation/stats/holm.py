"""Holm's adjustment, which keeps the chance of any false claim in a family of tests under 5%."""

from collections.abc import Sequence


def holm_adjusted(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjust in the order given. None is a pair that could not be tested, and is left out."""
    ranked = sorted((p, position) for position, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, position) in enumerate(ranked):
        highest = max(highest, min(1.0, p * (len(ranked) - rank)))
        adjusted[position] = highest
    return adjusted
