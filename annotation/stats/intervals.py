"""95% intervals for means and differences, clustered by rater and by item with the CR2 correction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np
import scipy

from annotation.stats.table import Codes, Floats, RatingTable, first_rows, joint_codes

NO_VARIANCE = 1e-12
NO_GAP = 1e-9
FEWEST_SHARED = 2
"""Two systems that share fewer items are compared on all of theirs."""


class Limitation(StrEnum):
    """Stored JSON holds these sentences as `note`, so they never change."""

    ONE_RATER = "No interval: it needs at least two raters."
    NO_VARIATION = "No interval: the ratings do not vary between raters or items."
    ONE_ITEM = "Only one item was rated, so the interval holds for that item only."
    NO_ITEMS = "The ratings name no items, so the interval allows for raters only."
    ONE_SCORE = "No interval: it needs scores for at least two items."
    NO_SPREAD = "No interval: the scores do not vary between items."
    STEADY_GAP = "No interval: the difference is the same on every item, and there are fewer than 20."


@dataclass(frozen=True)
class Interval:
    centre: float
    se: float
    df: float
    level: float = 0.05
    """Two-sided. Only a planned look has another."""

    @property
    def half_width(self) -> float:
        return float(scipy.special.stdtrit(self.df, 1 - self.level / 2)) * self.se

    @property
    def low(self) -> float:
        return self.centre - self.half_width

    @property
    def high(self) -> float:
        return self.centre + self.half_width

    def p_value(self, against: float = 0.0) -> float:
        """Two-sided."""
        return 2 * float(scipy.special.stdtr(self.df, -abs(self.centre - against) / self.se))


@dataclass(frozen=True)
class Estimate:
    """`naive` treats ratings as independent, as most tools do. `caveat` says why `interval` is None."""

    value: float
    interval: Interval | None
    naive: Interval | None
    caveat: Limitation | None = None
    unanimous_p: float | None = None
    """Where a difference never varies: its p, had one answer been a step nearer even."""
    lopsided: tuple[float, float] | None = None
    """The ends, where they are not those of `interval`, which still gives the p."""
    is_resampled: bool = False

    @property
    def ends(self) -> tuple[float | None, float | None]:
        if self.lopsided:
            return self.lopsided
        return (self.interval.low, self.interval.high) if self.interval else (None, None)

    def mirrored(self, even: float = 0) -> Self:
        """The same comparison, seen from the other system."""
        value = 2 * even - self.value
        interval, naive = (each and replace(each, centre=value) for each in (self.interval, self.naive))
        ends = self.lopsided and (2 * even - self.lopsided[1], 2 * even - self.lopsided[0])
        return replace(self, value=value, interval=interval, naive=naive, lopsided=ends)

    def on_scale(self, low: float, high: float) -> Self:
        """For a mean. Near an end of its scale, the t interval is too short on the side of the middle."""
        place = (self.value - low) / (high - low)
        if not (interval := self.interval) or not 0 < place < 1 or 0.25 <= place <= 0.75:
            return self
        reach = interval.half_width / ((high - low) * place * (1 - place))
        log_odds = scipy.special.logit(place) + math.copysign(reach, 0.5 - place)
        inner = low + (high - low) * float(scipy.special.expit(log_odds))
        return replace(self, lopsided=(min(interval.low, inner), max(interval.high, inner)))


def least_preference_p(items: int) -> float:
    """Raters who agree say no more about an item than which side it favours, as a tossed coin might."""
    return 2.0 ** (1 - items)


def _cross_products(values: Floats, places: tuple[Codes, Codes], shape: tuple[int, int]) -> Floats:
    """Of a matrix's columns. For one pair of systems, a sparse matrix costs more to set up than to use."""
    if shape[1] > 2:
        matrix = scipy.sparse.csr_array((values, places), shape=shape)
        return np.asarray((matrix.T @ matrix).toarray())
    columns = np.zeros(shape[::-1])
    columns[places[::-1]] = values
    return np.asarray(np.einsum("ig,jg->ij", columns, columns))


class _Grouping:
    """One way of clustering the ratings, reduced to a systems × systems covariance."""

    def __init__(self, group: Codes, system: Codes, residual: Floats, counts: Codes) -> None:
        shape = (int(group.max(initial=0)) + 1, len(counts))
        cell = joint_codes(group, system)
        first = first_rows(cell)
        owner = system[first]
        share = np.bincount(cell) / counts[owner]
        # A group that holds all of a system's ratings has a residual of zero and tells nothing.
        scaled = np.bincount(cell, residual) / counts[owner] / np.sqrt(np.where(share < 1, 1 - share, np.inf))
        self._covariance = _cross_products(scaled, (group[first], owner), shape)
        self._concentration = np.bincount(owner, share**2, len(counts))
        self.clusters = np.bincount(owner, minlength=len(counts))

    def variance(self, systems: Sequence[int]) -> float:
        first, last = systems[0], systems[-1]
        cov = self._covariance
        if len(systems) == 1:
            return float(cov[first, first])
        return float(cov[first, first] + cov[last, last] - 2 * cov[first, last])

    def df(self, systems: Sequence[int]) -> float:
        return max(1.0, min(1 / float(self._concentration[system]) - 1 for system in systems))

    def welch_df(self, systems: Sequence[int]) -> float:
        """For systems that have no cluster in common, and so each bring their own."""
        parts = [(self.variance([system]), self.df([system])) for system in systems]
        spread = sum(variance**2 / df for variance, df in parts)
        return sum(variance for variance, _ in parts) ** 2 / spread if spread else 1.0

    def is_single(self, systems: Sequence[int]) -> bool:
        return any(self.clusters[system] == 1 for system in systems)


class ClusteredMeans:
    """One pass over a table, after which any mean or difference is a look-up. Systems are given by code."""

    def __init__(self, table: RatingTable) -> None:
        size = len(table.system_names)
        self.counts = np.bincount(table.system, minlength=size)
        self._means = np.bincount(table.system, table.score, size) / np.maximum(self.counts, 1)
        residual = table.score - self._means[table.system]
        self._squares = np.bincount(table.system, residual**2, size)
        self._by_rater, self._by_item, self._by_both = (
            _Grouping(group, table.system, residual, self.counts)
            for group in (table.rater, table.item, joint_codes(table.rater, table.item))
        )
        self._table = table
        self.raters = self._by_rater.clusters
        self.items = self._by_item.clusters
        self.has_item = np.zeros((size, table.item.max(initial=0) + 1), dtype=np.bool_)
        self.has_item[table.system, table.item] = True

    def mean(self, system: int, *, even: float | None = None, step: float = 1) -> Estimate:
        """A mean of answers about a pair is tested against `even`."""
        return self._estimate(float(self._means[system]), [system], even, step)

    def difference(self, first: int, second: int) -> Estimate:
        return self._estimate(float(self._means[first] - self._means[second]), [first, second], 0)

    def _estimate(
        self, value: float, systems: Sequence[int], even: float | None = None, step: float = 1
    ) -> Estimate:
        naive = self._naive(value, systems)
        if self._by_rater.is_single(systems):
            return Estimate(value, None, naive, Limitation.ONE_RATER)
        variance, df, caveat = self._by_rater.variance(systems), self._by_rater.df(systems), None
        if self._by_item.is_single(systems):
            caveat = Limitation.ONE_ITEM if self._table.names_items else Limitation.NO_ITEMS
        else:
            by_item = self._by_item.variance(systems)
            variance = max(variance + by_item - self._by_both.variance(systems), variance, by_item)
            item_df = self._by_item.df(systems)
            if len(systems) == 2 and not (self.has_item[systems[0]] & self.has_item[systems[1]]).any():
                item_df = max(item_df, self._by_item.welch_df(systems))
            df = min(df, item_df)
        if variance < NO_VARIANCE:
            gap = 0 if even is None else value - even
            p = _unanimous_p(self._table, systems, gap=gap, df=df, by_item=not caveat, step=step)
            return Estimate(value, None, naive, Limitation.NO_VARIATION, p)
        return Estimate(value, Interval(value, math.sqrt(variance), df), naive, caveat)

    def _naive(self, value: float, systems: Sequence[int]) -> Interval | None:
        """Student's interval for a mean, and Welch's for a difference."""
        counts = self.counts[systems]
        if counts.min() < 2:
            return None
        parts = self._squares[systems] / (counts - 1) / counts
        variance = float(parts.sum())
        if variance < NO_VARIANCE:
            return None
        return Interval(value, math.sqrt(variance), variance**2 / float((parts**2 / (counts - 1)).sum()))


def _unanimous_p(
    table: RatingTable, systems: Sequence[int], *, gap: float, df: float, by_item: bool, step: float
) -> float | None:
    """A difference that never varies has no standard error: it is tested with one answer a step nearer even.

    So it is never weaker than the same ratings with one dissent, and still needs enough raters and items.
    This is the least p that moving any one answer gives. `gap` is how far the estimate is from even.
    """
    if abs(gap) < NO_GAP:
        return None
    table = table.select(np.isin(table.system, systems))
    groupings = [table.rater, table.item, joint_codes(table.rater, table.item)] if by_item else [table.rater]
    strongest = 0.0
    for system in systems:
        move = -math.copysign(step, gap) / np.count_nonzero(table.system == system)
        variance, *others = (_variances(table, group, systems, system, move) for group in groupings)
        if others:
            variance = np.maximum.reduce([variance + others[0] - others[1], variance, others[0]])
        strongest = max(strongest, (abs(gap) - abs(move)) / math.sqrt(variance.min()))
    return 2 * float(scipy.special.stdtr(df, -strongest))


def _variances(table: RatingTable, group: Codes, systems: Sequence[int], moved: int, move: float) -> Floats:
    """One grouping's variance, for each of `moved`'s answers that might shift the estimate by `move`."""
    size = int(group.max()) + 1
    sums, slopes, own_slopes = np.zeros((3, size))
    for sign, system in zip((1, -1), systems, strict=False):
        rows = table.system == system
        scores = table.score[rows]
        share = np.bincount(group[rows], minlength=size) / len(scores)
        leverage = np.sqrt(np.where(share < 1, 1 - share, np.inf))
        sums += sign * np.bincount(group[rows], scores - scores.mean(), size) / len(scores) / leverage
        if system == moved:
            slopes, own_slopes = -share / leverage, (1 - share) / leverage
    # Every group feels the mean move. The answer's own group feels the answer move too.
    others, own = (sums + move * slopes) ** 2, (sums + move * own_slopes) ** 2
    variances: Floats = (others.sum() - others + own)[group[table.system == moved]]
    return variances


def percentile_difference(*sides: Sequence[Sequence[float]], percentile: int) -> Estimate:
    """Its ends join each side's exact 97.5% interval, so it holds at least 95% of the time.

    A bootstrap is far too narrow in a tail. With too few items for an exact interval, there is none."""
    from scipy.stats import quantile_test  # slow to import

    # Each side has its items' takes. Takes are not independent, so they are thinned to one for each item.
    thinned = (np.quantile(np.hstack(each), np.linspace(0, 1, len(each)), method="nearest") for each in sides)
    ours, theirs = (quantile_test(each, p=percentile / 100).confidence_interval(0.975) for each in thinned)
    value = float(np.subtract(*(np.percentile(np.hstack(each), percentile) for each in sides)))
    ends = float(ours.low - theirs.high), float(ours.high - theirs.low)
    return Estimate(value, None, None, lopsided=ends if np.isfinite(ends).all() else None)
