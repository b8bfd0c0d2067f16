"""Answers that compare two systems: a mean for each pair, and one figure for each system from them all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy
from numpy.typing import NDArray

from annotation.stats.analysis import Analysis, Difference, SystemMean, holm_adjusted
from annotation.stats.intervals import (
    NO_VARIANCE,
    ClusteredMeans,
    Estimate,
    Interval,
    Limitation,
    least_preference_p,
)
from annotation.stats.reliability import krippendorff_alpha
from annotation.stats.table import Codes, Floats, RatingTable, first_rows, joint_codes
from autometrics.ordering import natural_order

_MOST_STEPS = 100


@dataclass(frozen=True, kw_only=True)
class PairMean(Difference):
    """How much `a`, the favoured system, was favoured over `b`."""

    n: int
    raters: int
    shares: tuple[float, float, float]
    """Of the answers that favoured `a`, neither and `b`."""

    def seen_from(self, system: str) -> Self:
        return self if system == self.a else replace(super().seen_from(system), shares=self.shares[::-1])


@dataclass(frozen=True)
class PairAnalysis(Analysis):
    """`systems` is empty, because a system has no score of its own."""

    differences: Sequence[PairMean]
    side_bias: Estimate | None
    """How far answers leaned towards side B, beyond what their pairs' means explain."""


def analyze_pairs(table: RatingTable, *, as_share: bool = False) -> PairAnalysis:
    """With `as_share`, answers of −1, 0 and 1 become a share of preference, in which a tie counts half."""
    even, unit = (0.5, 0.5) if as_share else (0.0, 1.0)
    signed, names, sign = _favoured_first(table)
    pair, favour, by_pair = signed.system, signed.score, replace(signed, score=even + unit * signed.score)
    means = ClusteredMeans(by_pair)
    outcomes = np.array([np.bincount(pair, met, len(names)) for met in (favour > 0, favour == 0, favour < 0)])
    pairs = [
        PairMean(
            a,
            b,
            means.mean(code, even=even, step=unit),
            int(means.items[code]),
            even=even,
            of_items=int(means.items[code]),
            least_p=least_preference_p(int(means.items[code])) if as_share else 0,
            n=int(means.counts[code]),
            raters=int(means.raters[code]),
            shares=tuple((outcomes[:, code] / means.counts[code]).tolist()),
        )
        for code, (a, b) in enumerate(names)
    ]
    residual = by_pair.score - np.array([each.estimate.value for each in pairs])[pair]
    lean = replace(by_pair, system=np.zeros_like(pair), system_names=("B",), score=sign * residual)
    pairs.sort(key=lambda each: (-each.estimate.value, natural_order(each.a), natural_order(each.b)))
    return PairAnalysis(
        ratings=len(table),
        raters=len(np.unique(table.rater)),
        systems={},
        differences=holm_adjusted(pairs),
        alpha=krippendorff_alpha(by_pair),
        side_bias=ClusteredMeans(lean).mean(0) if pairs else None,
    )


def pairs_as_systems(table: RatingTable) -> RatingTable:
    """Each pair in the place of a system, with its answers signed towards the favoured one."""
    return _favoured_first(table)[0]


def _favoured_first(table: RatingTable) -> tuple[RatingTable, list[tuple[str, str]], Codes]:
    """That table, each pair's two names, and each row's sign: +1 where the pair's first system was B."""
    assert table.versus is not None
    size = len(table.system_names)
    lower, higher = np.minimum(table.system, table.versus), np.maximum(table.system, table.versus)
    keys, pair = np.unique(lower * size + higher, return_inverse=True)
    sign = np.where(table.system == lower, 1, -1)
    totals = np.bincount(pair, sign * table.score, len(keys))
    names = [(table.system_names[key // size], table.system_names[key % size]) for key in keys.tolist()]
    swap = np.array([(-total, a) > (0, b) for total, (a, b) in zip(totals, names, strict=True)], np.bool_)
    ordered = [(b, a) if swapped else (a, b) for swapped, (a, b) in zip(swap, names, strict=True)]
    sign, labels = np.where(swap[pair], -sign, sign), tuple(f"{a} over {b}" for a, b in ordered)
    signed = replace(table, system=pair, system_names=labels, score=sign * table.score, versus=None)
    return signed, ordered, sign


@dataclass(frozen=True)
class Ranking:
    """`systems` is best first, and its figures add up to 0. The other systems have no finite figure."""

    is_bradley_terry: bool
    systems: dict[str, SystemMean]
    above: list[str]
    """No answer favoured a ranked system over these, or tied them."""
    below: list[str]
    unlinked: list[str]
    """No chain of answers places these."""


def rank_jointly(table: RatingTable, *, as_share: bool = False) -> Ranking:
    """Least squares, or with `as_share` Bradley-Terry: a tie is half a win, and figures are log odds."""
    assert table.versus is not None
    codes = np.unique([table.system, table.versus]).tolist()
    codes.sort(key=lambda code: natural_order(table.system_names[code]))
    reaches = _reaches(table, table.versus, as_share)
    # The likelihood has a maximum only among systems that all reach each other.
    group = max(([b for b in codes if reaches[a, b] and reaches[b, a]] for a in codes), key=len, default=[])
    if len(group) < 2:
        return Ranking(as_share, {}, [], [], [table.system_names[code] for code in codes])
    rest = {table.system_names[code]: code for code in codes if code not in group}
    above = [name for name, code in rest.items() if reaches[code, group[0]]]
    below = [name for name, code in rest.items() if reaches[group[0], code]]
    unlinked = [name for name in rest if name not in above + below]
    fit = _Fit(table.select(np.isin(table.system, group) & np.isin(table.versus, group)), group, as_share)
    best_first = np.argsort(-fit.strengths.round(9), kind="stable").tolist()
    figures = {table.system_names[group[place]]: fit.figure(place) for place in best_first}
    return Ranking(as_share, figures, above, below, unlinked)


def _reaches(table: RatingTable, versus: Codes, as_share: bool) -> NDArray[np.bool_]:
    """Whether a chain of answers leads from one system to another: of wins and ties, for a preference."""
    links = np.zeros((len(table.system_names),) * 2)
    forward, back = (table.score >= 0) | (not as_share), (table.score <= 0) | (not as_share)
    links[table.system[forward], versus[forward]] = links[versus[back], table.system[back]] = 1
    return np.asarray(np.isfinite(scipy.sparse.csgraph.shortest_path(links)))


class _Clusters:
    """One way of grouping the answers, with each group's count and residual for each pair."""

    def __init__(self, group: Codes, pair: Codes, residual: Floats) -> None:
        self._residuals = scipy.sparse.csr_array((residual, (group, pair)))
        self._counts = scipy.sparse.csr_array((np.ones(len(pair)), (group, pair)))

    def variance_and_df(self, weight: Floats, information: Floats) -> tuple[float, float]:
        """As for a mean, with a group's share of the information in place of its share of the ratings."""
        share = self._counts @ information
        share /= share.sum()
        left = np.where(share < 1 - 1e-9, 1 - share, np.inf)
        variance = float(((self._residuals @ weight) ** 2 / left).sum())
        return variance, max(1.0, 1 / float(share @ share) - 1)


class _Fit:
    def __init__(self, table: RatingTable, systems: list[int], as_share: bool) -> None:
        assert table.versus is not None
        self._table, self._systems = table, systems
        pair = joint_codes(table.system, table.versus)
        first = first_rows(pair)
        # For each pair and order: 1 for the system on side B, and −1 for that on side A.
        design = (table.system[first, None] == systems) * 1.0 - (table.versus[first, None] == systems)
        answer = (table.score + 1) / 2 if as_share else table.score
        counts, totals = np.bincount(pair), np.bincount(pair, answer)
        self.strengths = np.zeros(len(systems))
        for _ in range(_MOST_STEPS):
            gap = design @ self.strengths
            expected = scipy.special.expit(gap) if as_share else gap
            self._slope = expected * (1 - expected) if as_share else np.ones_like(gap)
            # Only differences are known. The constant makes the matrix invertible, and keeps the sum at 0.
            information = design.T @ (design * (counts * self._slope)[:, None]) + 1
            self._weights = np.linalg.solve(information, design.T)
            step = self._weights @ (totals - counts * expected)
            if (size := np.abs(step).max()) < 1e-10:
                break
            # Newton's full step can overshoot where one system nearly always wins.
            self.strengths += step / max(1, size) if as_share else step
        groups = (table.rater, table.item, joint_codes(table.rater, table.item))
        self._clusters = [_Clusters(group, pair, answer - expected[pair]) for group in groups]

    def figure(self, place: int) -> SystemMean:
        table, system = self._table, self._systems[place]
        own = (table.system == system) | (table.versus == system)
        raters, items = (int(np.count_nonzero(np.bincount(each[own]))) for each in (table.rater, table.item))
        return SystemMean(int(own.sum()), raters, items, self._estimate(place, raters, items))

    def _estimate(self, place: int, raters: int, items: int) -> Estimate:
        value, weight = float(self.strengths[place]), self._weights[place]
        if raters == 1:
            return Estimate(value, None, None, Limitation.ONE_RATER)
        (variance, df), (by_item, item_df), (by_both, _) = (
            each.variance_and_df(weight, weight**2 * self._slope) for each in self._clusters
        )
        if items > 1:
            variance, df = max(variance + by_item - by_both, variance, by_item), min(df, item_df)
        if variance < NO_VARIANCE:
            return Estimate(value, None, None, Limitation.NO_VARIATION)
        interval = Interval(value, math.sqrt(variance), df)
        return Estimate(value, interval, None, None if items > 1 else Limitation.ONE_ITEM)
