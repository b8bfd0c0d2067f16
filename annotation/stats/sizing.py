"""The cheapest test that finds a difference: its raters, their items and its looks, chosen together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from annotation.stats.levels import ERROR_RATE, FEWEST_RATERS, SHARED, Look, plan_looks
from annotation.stats.planner import Planner, fewest

MOST_RATERS = 500
_POWER = 0.8
# What the looks cost in precision, against a single one.
_FOR_LOOKS = 1.08
_RATERS_ON_A_CLIP = 15
_PATHS = 4000
# A longer search for the items of each rater finds nothing better.
_COUNTS_TRIED = 12


@dataclass(frozen=True)
class Problem:
    difference: float
    items: int
    variances: Planner
    """Of one rating of one comparison. Its `pairs` is the number of comparisons."""
    sitting_minutes: Sequence[float]
    """For a sitting of 1 item, of 2, and so on, up to the most that fit."""
    meetings: float = 1
    """How many items a rater hears for each one that bears on a given comparison."""

    def reach(self, variance: float, clusters: float) -> float:
        """The difference that one look finds four times in five."""
        levels = [1 - ERROR_RATE / 2 / self.variances.pairs, _POWER]
        return float(scipy.special.stdtrit(max(1, clusters - 1), levels).sum()) * math.sqrt(variance)

    def variance(self, raters: int, each: int) -> float:
        """Of a difference, when the least-heard items are dealt out first."""
        heard = raters * each
        times, more = divmod(heard, self.items)
        squares = max(heard * (1 + SHARED), more * (times + 1) ** 2 + (self.items - more) * times**2)
        return self._variance(raters, heard, squares / heard**2)

    def findable(self, raters: int, each: int) -> float:
        """With looks."""
        return self.reach(_FOR_LOOKS * self.variance(raters, each), min(raters, self.items))

    def findable_in_full(self, items: int, raters_on_a_clip: int) -> float:
        """With each sitting taken by a new rater."""
        raters = raters_on_a_clip * math.ceil(items / len(self.sitting_minutes))
        return self.reach(self._variance(raters, raters_on_a_clip * items, 1 / items), min(raters, items))

    def minutes_in_full(self, items: int, raters_on_a_clip: int) -> float:
        sittings = math.ceil(items / len(self.sitting_minutes))
        each, longer = divmod(items, sittings)
        minutes = (self.sitting_minutes[each - 1 + (number < longer)] for number in range(sittings))
        return raters_on_a_clip * sum(minutes)

    def _variance(self, raters: int, heard: int, concentration: float) -> float:
        parts = self.variances
        by_item = parts.by_item * (concentration + (self.meetings - 1) / heard)
        return parts.by_rater / raters + by_item + parts.noise * self.meetings / heard


@dataclass(frozen=True)
class Size:
    """Minutes are all raters' together. `expected` is for true differences of `difference`."""

    difference: float
    items_per_rater: int
    looks: Sequence[Look]
    minutes_each: float
    expected: float
    expected_if_equal: float
    expected_if_twice: float
    full_design: float = 0

    @property
    def most(self) -> float:
        return self.looks[-1].raters * self.minutes_each


def best_size(problem: Problem) -> Size | None:
    """The one with the least expected minutes. None if the pool is too small for any."""
    sizes = [_size(problem, raters, each) for raters, each in _enough(problem)]
    if not sizes:
        return None
    return replace(min(sizes, key=lambda size: size.expected), full_design=_minutes_in_full(problem))


def smallest_difference(problem: Problem, *, most_raters: int, most_minutes: float) -> float | None:
    """None if the minutes do not pay for the first look."""
    afforded = ((int(min(most_raters, most_minutes / minutes)), n) for n, minutes in _sittings(problem))
    found = [problem.findable(raters, each) for raters, each in afforded if raters >= FEWEST_RATERS]
    return min(found, default=None)


def _minutes_in_full(problem: Problem) -> float:
    """On as few items as will do; if the pool is too small for that, on all of it with more raters."""
    wanted, pool = problem.difference, problem.items
    counts = range(2, pool + 1)
    if items := fewest(counts, lambda items: problem.findable_in_full(items, _RATERS_ON_A_CLIP) <= wanted):
        return problem.minutes_in_full(items, _RATERS_ON_A_CLIP)
    counts = range(_RATERS_ON_A_CLIP, MOST_RATERS)
    raters = fewest(counts, lambda raters: problem.findable_in_full(pool, raters) <= wanted)
    return problem.minutes_in_full(pool, raters or MOST_RATERS)


def _sittings(problem: Problem) -> list[tuple[int, float]]:
    return list(enumerate(problem.sitting_minutes[: problem.items], 1))


def _enough(problem: Problem) -> list[tuple[int, int]]:
    """Raters, and items for each, that find the difference; those with the fewest minutes at most."""

    def raters_for(each: int) -> int | None:
        counts = range(FEWEST_RATERS, MOST_RATERS + 1)
        return fewest(counts, lambda raters: problem.findable(raters, each) <= problem.difference)

    sizes = ((raters_for(each), each, minutes) for each, minutes in _sittings(problem))
    priced = sorted((raters * minutes, raters, each) for raters, each, minutes in sizes if raters)
    return [(raters, each) for _, raters, each in priced[:_COUNTS_TRIED]]


def _size(problem: Problem, raters: int, each: int) -> Size:
    looks, minutes = plan_looks(raters, problem.variances.pairs), problem.sitting_minutes[each - 1]
    expected = (minutes * _expected_raters(problem, looks, each, times) for times in (1, 0, 2))
    return Size(problem.difference, each, looks, minutes, *expected)


def _expected_raters(problem: Problem, looks: Sequence[Look], each: int, times: float) -> float:
    """If every true difference is `times` the margin. Taking comparisons as independent errs high."""
    raters = np.array([look.raters for look in looks])
    variance = np.array([problem.variance(look.raters, each) for look in looks])
    df = np.minimum(raters, max(2, problem.items)) - 1
    half_width = scipy.special.stdtrit(df, [1 - look.level / 2 for look in looks]) * np.sqrt(variance)
    gained = np.diff(1 / variance, prepend=0).clip(0)
    steps = np.random.default_rng(0).standard_normal((len(looks), _PATHS)).T * np.sqrt(gained)
    gap = np.abs(times * problem.difference + steps.cumsum(axis=1) * variance)
    decided = np.logical_or.accumulate((gap > half_width) | (gap + half_width < problem.difference), axis=1)
    going_on = 1 - decided.mean(axis=0)[:-1] ** problem.variances.pairs
    return float(raters[0] + going_on @ np.diff(raters))
