"""The comparisons that a test sets out to make."""

import itertools
from collections.abc import Iterable
from typing import TypeVar

_System = TypeVar("_System")


def planned_pairs(systems: Iterable[_System], baseline: _System | None) -> list[tuple[_System, _System]]:
    """Each system and then the baseline; without one, every pair in the order given."""
    if baseline is None:
        return list(itertools.combinations(systems, 2))
    return [(system, baseline) for system in systems if system != baseline]
