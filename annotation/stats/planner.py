"""Where the variation in ratings comes from, and how many raters and items it takes to see past it."""

import bisect
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from annotation.stats.pairs import pairs_as_systems
from annotation.stats.table import Codes, RatingTable, joint_codes

_POWER = 0.8
_SIZES = range(2, 5001)


@dataclass(frozen=True)
class Components:
    rater: float
    item: float
    rater_system: float
    item_system: float
    noise: float


# Of real listening tests, on a scale of 1 to 5.
TYPICAL = Components(rater=0.18, item=0.07, rater_system=0.08, item_system=0.22, noise=0.58)


def variance_components(table: RatingTable) -> Components | None:
    """By the method of moments. None unless some system has several raters and items, and repeats both.

    Two ratings covary by the components that they share. Each class of pairs is measured against the pairs
    that share neither rater nor item, which cancels the bias of having subtracted the systems' means.
    """
    if not len(table):
        return None
    means = np.bincount(table.system, table.score) / np.maximum(np.bincount(table.system), 1)
    residual = table.score - means[table.system]
    covariance = _covariances({"r": table.rater, "i": table.item, "s": table.system}, residual)
    if not {"s", "rs", "is"} <= covariance.keys():
        return None
    by_rater, by_item = (max(0, covariance[shared] - covariance["s"]) for shared in ("rs", "is"))
    total = float(np.mean(residual**2)) - covariance["s"]

    def common_to_systems(shared: str, whole: float) -> float:
        if shared not in covariance or "" not in covariance:
            # One system has no interaction; where systems share nothing, it is all that can be seen.
            return whole if len(np.unique(table.system)) == 1 else 0.0
        return min(whole, max(0, covariance[shared] - covariance[""]))

    rater, item = common_to_systems("r", by_rater), common_to_systems("i", by_item)
    return Components(rater, item, by_rater - rater, by_item - item, max(0, total - by_rater - by_item))


def _covariances(factors: dict[str, Codes], residual: np.ndarray) -> dict[str, float]:
    """The mean product over the pairs of ratings that share exactly these factors."""
    subsets = ["".join(names) for size in range(4) for names in itertools.combinations(factors, size)]
    groups = {"": np.zeros(len(residual), np.int64), **factors}
    at_least = {}
    for shared in subsets:
        if shared not in groups:
            groups[shared] = joint_codes(groups[shared[:-1]], factors[shared[-1]])
        sums, sizes = np.bincount(groups[shared], residual), np.bincount(groups[shared])
        at_least[shared] = np.array([sums @ sums, sizes @ sizes], dtype=np.float64)
    found = {}
    for shared in subsets:
        wider = [other for other in subsets if set(shared) <= set(other)]
        signed = [(-1) ** (len(other) - len(shared)) * at_least[other] for other in wider]
        product, pairs = np.sum(signed, axis=0)
        if pairs > 0:
            found[shared] = float(product / pairs)
    return found


@dataclass(frozen=True)
class Planner:
    """The variance of a difference is by_rater / raters + by_item / items + noise / ratings of a system."""

    by_rater: float
    by_item: float
    noise: float
    measured_in: str = ""
    """The name of the test that the variances come from, unless they are typical ones."""
    pairs: int = 1
    meetings: float = 1
    """How many items a rater hears for each one that bears on a given comparison."""
    items_per_rater: int | None = None
    """Where the items are spread over the raters. By default every rater hears every item."""

    @classmethod
    def from_components(cls, parts: Components, *, stretch: float = 1) -> Self:
        """What raters and items add to every system alike cancels in a difference."""
        twice = 2 * stretch**2
        return cls(twice * parts.rater_system, twice * parts.item_system, twice * parts.noise)

    @classmethod
    def from_ratings(cls, table: RatingTable, *, unit: float = 1) -> Self | None:
        """None when the ratings are too few to say. `unit` rescales answers about pairs."""
        if table.versus is None:
            parts = variance_components(table) if len(np.unique(table.system)) > 1 else None
            return cls.from_components(parts) if parts else None
        if not (parts := variance_components(pairs_as_systems(replace(table, score=unit * table.score)))):
            return None
        return cls(parts.rater + parts.rater_system, parts.item + parts.item_system, parts.noise)

    def among(self, systems: int, *, against_baseline: bool, compares: bool) -> Self:
        """Where an answer `compares` two of them, an item gives only some of the pairs."""
        pairs = systems - 1 if against_baseline else math.comb(systems, 2)
        meetings = pairs / math.ceil(systems / 2) if compares and not against_baseline else 1
        return replace(self, pairs=pairs, meetings=meetings)

    @property
    def basis(self) -> str:
        origin = f"the earlier test “{self.measured_in}”" if self.measured_in else "typical listening tests"
        return f"The variances are those of {origin}"

    def reach(self, variance: float, clusters: float) -> float:
        """The difference that is called reliable four times in five, under Holm's strictest step."""
        levels = [1 - 0.025 / self.pairs, _POWER]
        return float(scipy.special.stdtrit(max(1, clusters - 1), levels).sum()) * math.sqrt(variance)

    def half_width(self, raters: int, items: int, per_clip: float | None = None) -> float:
        """Of the 95% interval for a difference. `per_clip` is the raters on each clip, if it is known."""
        t = float(scipy.special.stdtrit(max(1, min(raters, items) - 1), 0.975))
        return t * math.sqrt(self._variance(raters, items, per_clip))

    def detectable(self, raters: int, items: int) -> float:
        return self.reach(self._variance(raters, items), min(raters, items))

    def items_needed(self, difference: float, raters: int) -> int | None:
        """None if no number of items is enough for so few raters."""
        return fewest(_SIZES, lambda items: self.detectable(raters, items) <= difference)

    def raters_needed(self, difference: float, items: int) -> int | None:
        return fewest(_SIZES, lambda raters: self.detectable(raters, items) <= difference)

    def _variance(self, raters: int, items: int, per_clip: float | None = None) -> float:
        ratings = items * per_clip if per_clip else raters * min(items, self.items_per_rater or items)
        noise = self.noise * self.meetings
        return self.by_rater / raters + self.by_item / min(items, ratings) + noise / ratings


def fewest(counts: range, is_enough: Callable[[int], bool]) -> int | None:
    place = bisect.bisect_left(counts, True, key=is_enough)
    return counts[place] if place < len(counts) else None
