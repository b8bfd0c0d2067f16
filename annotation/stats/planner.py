"""How many raters and items it takes to detect a difference."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from annotation.stats.table import RatingTable
from annotation.stats.variance import Components, variance_components

# Of real listening tests, on a scale of 1 to 5.
TYPICAL = Components(rater=0.18, item=0.07, rater_system=0.08, item_system=0.22, noise=0.58)
_POWER = 0.8
_SIZES = range(2, 5001)


@dataclass(frozen=True)
class Planner:
    """The variance of a difference is by_rater / raters + by_item / items + noise / ratings of a system."""

    by_rater: float
    by_item: float
    noise: float
    pairs: int = 1
    items_per_rater: int | None = None
    """Where the items are spread over the raters. By default every rater hears every item."""

    @classmethod
    def from_components(cls, parts: Components, *, systems: int = 2, stretch: float = 1) -> Self:
        """What raters and items add to every system alike cancels in a difference."""
        variances = (2 * stretch**2 * part for part in (parts.rater_system, parts.item_system, parts.noise))
        by_rater, by_item, noise = variances
        return cls(by_rater, by_item, noise, max(1, math.comb(systems, 2)))

    @classmethod
    def from_ratings(cls, table: RatingTable, *, unit: float = 1) -> Self | None:
        """None when the ratings are too few to say. `unit` rescales answers about pairs."""
        systems = len(np.union1d(table.system, table.system if table.versus is None else table.versus))
        if table.versus is None:
            parts = variance_components(table) if systems > 1 else None
            return cls.from_components(parts, systems=systems) if parts else None
        first, second = np.minimum(table.system, table.versus), np.maximum(table.system, table.versus)
        favour = unit * np.where(table.system == first, table.score, -table.score)
        pair = np.unique(first * len(table.system_names) + second, return_inverse=True)[1]
        if (parts := variance_components(replace(table, system=pair, score=favour, versus=None))) is None:
            return None
        pairs = math.comb(systems, 2)
        noise = parts.noise * items_per_meeting(systems)
        return cls(parts.rater + parts.rater_system, parts.item + parts.item_system, noise, pairs)

    def half_width(self, raters: int, items: int, per_clip: float | None = None) -> float:
        """Of the 95% interval for a difference. `per_clip` is the raters on each clip, if it is known."""
        return self._t(raters, items, 0.975) * self._error(raters, items, per_clip)

    def detectable(self, raters: int, items: int, per_clip: float | None = None) -> float:
        """The difference that is called reliable four times in five, under Holm's strictest step."""
        reach = self._t(raters, items, 1 - 0.025 / self.pairs) + self._t(raters, items, _POWER)
        return reach * self._error(raters, items, per_clip)

    def items_needed(self, difference: float, raters: int) -> int | None:
        """None if no number of items is enough for so few raters."""
        return fewest(_SIZES, lambda items: self.detectable(raters, items) <= difference)

    def raters_needed(self, difference: float, items: int) -> int | None:
        return fewest(_SIZES, lambda raters: self.detectable(raters, items) <= difference)

    def _error(self, raters: int, items: int, per_clip: float | None) -> float:
        ratings = items * per_clip if per_clip else raters * min(items, self.items_per_rater or items)
        return math.sqrt(self.by_rater / raters + self.by_item / min(items, ratings) + self.noise / ratings)

    def _t(self, raters: int, items: int, level: float) -> float:
        return float(scipy.special.stdtrit(max(1, min(raters, items) - 1), level))


def items_per_meeting(systems: int) -> float:
    """How many items a rater hears for each answer about one pair: an item gives only some of the pairs."""
    return math.comb(systems, 2) / math.ceil(systems / 2)


def fewest(counts: range, is_enough: Callable[[int], bool]) -> int | None:
    place = bisect.bisect_left(counts, True, key=is_enough)
    return counts[place] if place < len(counts) else None
