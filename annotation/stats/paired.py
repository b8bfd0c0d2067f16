"""Differences between systems on scores that have no raters: paired by item."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from annotation.stats.analysis import Difference, holm_adjusted
from annotation.stats.intervals import FEWEST_SHARED, NO_GAP, NO_VARIANCE, Estimate, Interval, Limitation
from annotation.stats.table import Codes, Floats
from autometrics.intervals import Z_95, resampled_sums
from autometrics.ordering import natural_order

_STEADY_ITEMS = 20
_HALVINGS = 60

_ByItem = Mapping[str, Mapping[str, float]]


def paired_differences(
    values: _ByItem,
    *,
    lower_is_better: bool,
    yes: float | None = None,
    weights: _ByItem | None = None,
    strata: Mapping[str, str] | None = None,
) -> list[Difference]:
    """From each system's values by item. `a` is the better system, even if that makes its lead negative.

    `yes` is what a yes counts as, if the values may be yes or no. A figure that is no plain mean gives each
    value's weight, as a pooled rate does, or each item's stratum, where the strata weigh alike.
    """
    items = sorted(set().union(*values.values()))
    rows = {system: _row(own, items) for system, own in values.items() if own}
    weighed = {system: _row(weights[system], items) for system in rows} if weights else None
    stratum = np.unique([strata[item] for item in items], return_inverse=True)[1] if strata else None
    sign = -1 if lower_is_better else 1
    merit = {system: sign * np.nanmean(row) for system, row in rows.items()}
    ranked = sorted(rows, key=lambda system: (-merit[system], natural_order(system), system))
    has = {system: ~np.isnan(row) for system, row in rows.items()}

    def side(system: str, own: NDArray[np.bool_]) -> _Side:
        weight = weighed[system][own] if weighed else None
        return _Side(rows[system][own], weight, None if stratum is None else stratum[own])

    pairs = []
    for a, b in itertools.combinations(ranked, 2):
        both = has[a] & has[b]
        shared, either = int(np.count_nonzero(both)), int(np.count_nonzero(has[a] | has[b]))
        if shared >= FEWEST_SHARED or shared == either:
            estimate = _paired(side(a, both), side(b, both), yes)
        else:
            estimate = _unpaired([side(a, has[a]), side(b, has[b])])
        pair = Difference(a, b, estimate, shared, of_items=either)
        pairs.append(pair if sign * estimate.value >= 0 else pair.seen_from(b))
    return holm_adjusted(pairs)


class _Side(NamedTuple):
    """One system's values on the items of one comparison."""

    values: Floats
    weights: Floats | None
    stratum: Codes | None

    @property
    def is_plain(self) -> bool:
        sizes = () if self.stratum is None else np.unique(self.stratum, return_counts=True)[1]
        return len(set(sizes)) < 2 and (self.weights is None or not np.ptp(self.weights))

    def figure_and_resamples(self) -> tuple[float, Floats]:
        weights = np.ones(len(self.values)) if self.weights is None else self.weights
        # A reference with no words has no weight, but what was inserted still counts.
        columns = np.array([self.values * np.maximum(weights, 1), weights])
        stratum = self.stratum
        parts = [columns] if stratum is None else [columns[:, stratum == each] for each in np.unique(stratum)]
        sums = [np.c_[part.sum(axis=1), resampled_sums(part, seed)] for seed, part in enumerate(parts)]
        figures = np.mean([amounts / np.maximum(totals, 1) for amounts, totals in sums], axis=0)
        return float(figures[0]), figures[1:]


def _row(values: Mapping[str, float], items: Sequence[str]) -> Floats:
    return np.fromiter((values.get(item, math.nan) for item in items), np.float64, len(items))


def _paired(first: _Side, second: _Side, yes: float | None) -> Estimate:
    gaps, items = first.values - second.values, len(first.values)
    ends = None
    if is_plain := first.is_plain and second.is_plain:
        gap = float(gaps.mean())
        variance = float(gaps.var(ddof=1)) / items if items > 1 else 0.0
        if yes and all(np.all((side.values == 0) | (side.values == yes)) for side in (first, second)):
            low, high = paired_score_interval(int(np.sum(gaps > 0)), int(np.sum(gaps < 0)), items)
            ends = (yes * low, yes * high)
    else:
        # Both sides have the same draws, which is what pairs them.
        (ours, our_draws), (theirs, their_draws) = first.figure_and_resamples(), second.figure_and_resamples()
        gap, variance = ours - theirs, float(np.var(our_draws - their_draws, ddof=1))
    if variance >= NO_VARIANCE:
        interval = Interval(gap, math.sqrt(variance), items - 1)
        return Estimate(gap, interval, None, lopsided=ends, is_resampled=not is_plain)
    if not ends and items >= _STEADY_ITEMS:
        ends = (gap, gap)
    why = Limitation.STEADY_GAP if items > 1 else Limitation.ONE_SCORE
    return Estimate(gap, None, None, None if ends else why, _steady_gap_p(gap, items), ends)


def _unpaired(sides: Sequence[_Side]) -> Estimate:
    """Welch's interval."""
    figures, parts = [], []
    for side in sides:
        items = len(side.values)
        if side.is_plain:
            figure, variance = float(side.values.mean()), float(side.values.var()) / max(1, items - 1)
        else:
            figure, draws = side.figure_and_resamples()
            variance = float(draws.var(ddof=1))
        figures.append(figure)
        parts.append((variance, items - 1))
    gap, variance = figures[0] - figures[1], sum(part for part, _ in parts)
    if not all(df for _, df in parts):
        return Estimate(gap, None, None, Limitation.ONE_SCORE)
    if variance < NO_VARIANCE:
        return Estimate(gap, None, None, Limitation.NO_SPREAD)
    df = variance**2 / sum(part**2 / df for part, df in parts)
    return Estimate(gap, Interval(gap, math.sqrt(variance), df), None)


def _steady_gap_p(gap: float, items: int) -> float | None:
    """For a gap that is the same on every item: a paired t test, with one moved towards 0."""
    if items < 2 or abs(gap) < NO_GAP:
        return None
    return 2 * float(scipy.special.stdtr(items - 1, 1 - items * abs(gap) / min(1, abs(gap))))


def paired_score_interval(only_first: int, only_second: int, items: int) -> tuple[float, float]:
    """Tango's (1998) 95% interval for the first rate minus the second, from the items on which they differ.

    Unlike Student's, it keeps a width when they differ on none.
    """

    def is_inside(gap: float) -> bool:
        linear = (2 * items - only_first + only_second) * gap - only_first - only_second
        constant = -only_second * gap * (1 - gap)
        likeliest = (math.sqrt(max(0.0, linear**2 - 8 * items * constant)) - linear) / (4 * items)
        variance = items * (2 * likeliest + gap * (1 - gap))
        return (only_first - only_second - items * gap) ** 2 <= Z_95**2 * variance

    def end(outside: float) -> float:
        inside = (only_first - only_second) / items
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if is_inside(middle) else (inside, middle)
        return inside

    return end(-1), end(1)
