"""One figure for each system from answers about pairs: least squares, or Bradley-Terry for preferences."""

import math
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from annotation.stats.analysis import SystemMean
from annotation.stats.intervals import NO_VARIANCE, Estimate, Interval, Limitation
from annotation.stats.table import Codes, Floats, RatingTable, first_rows, joint_codes
from autometrics.ordering import natural_order

_MOST_STEPS = 100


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
    """With `as_share`, answers are −1, 0 or 1, a tie is half a win, and the figures are log odds."""
    if table.versus is None:
        raise ValueError("These ratings are of single clips: they name no second system.")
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
        raters, items = (
            int(np.count_nonzero(np.bincount(codes[own]))) for codes in (table.rater, table.item)
        )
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
