"""Everything that one table of ratings says: each system's mean, every pair's difference, and agreement."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from annotation.stats.alpha import Alpha, krippendorff_alpha
from annotation.stats.holm import holm_adjusted
from annotation.stats.intervals import ClusteredMeans, Estimate
from annotation.stats.looks import Verdict
from annotation.stats.table import RatingTable
from autometrics.ordering import natural_order

_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class SystemMean:
    n: int
    raters: int
    items: int
    estimate: Estimate


@dataclass(frozen=True)
class Difference:
    """`a` minus `b`, where `a` is the system that scored higher."""

    a: str
    b: str
    estimate: Estimate
    shared_items: int
    p_holm: float | None = None
    even: float = 0.0
    """What the estimate would be if the systems were equally good."""
    verdict: str = ""
    """In a test with planned looks, where it takes the place of every p."""

    @property
    def p(self) -> float | None:
        if self.verdict:
            return None
        if self.estimate.interval:
            return self.estimate.interval.p_value(self.even)
        return self.estimate.unanimous_p

    @property
    def reliable(self) -> bool:
        if self.verdict:
            return self.verdict in (Verdict.BETTER, Verdict.WORSE)
        return self.p_holm is not None and self.p_holm < _SIGNIFICANCE


@dataclass(frozen=True)
class Analysis:
    """`systems` holds those that have ratings, highest mean first."""

    ratings: int
    raters: int
    systems: dict[str, SystemMean]
    differences: Sequence[Difference]
    alpha: Alpha


def analyze(table: RatingTable, *, on_shared_items: bool = False) -> Analysis:
    """With `on_shared_items`, two systems are compared only on the items that both have, if there are any."""
    means = ClusteredMeans(table)
    estimates = {code: means.mean(code) for code in np.flatnonzero(means.counts).tolist()}
    ranked = sorted(
        estimates, key=lambda code: (-estimates[code].value, natural_order(table.system_names[code]))
    )
    systems = {
        table.system_names[code]: SystemMean(
            int(means.counts[code]), int(means.raters[code]), int(means.items[code]), estimates[code]
        )
        for code in ranked
    }
    comparer = _Comparer(table, means, on_shared_items)
    pairs = [comparer.compare(a, b) for a, b in itertools.combinations(ranked, 2)]
    adjusted = holm_adjusted([pair.p for pair in pairs])
    return Analysis(
        ratings=len(table),
        raters=int(np.count_nonzero(np.bincount(table.rater))),
        systems=systems,
        differences=[replace(pair, p_holm=p) for pair, p in zip(pairs, adjusted, strict=True)],
        alpha=krippendorff_alpha(table),
    )


class _Comparer:
    def __init__(self, table: RatingTable, means: ClusteredMeans, on_shared_items: bool) -> None:
        self._table, self._means = table, means
        self._has_item = np.zeros((len(table.system_names), table.item.max(initial=0) + 1), dtype=np.bool_)
        self._has_item[table.system, table.item] = True
        self._rows = np.split(np.argsort(table.system), means.counts.cumsum()) if on_shared_items else None

    def compare(self, a: int, b: int) -> Difference:
        is_shared = self._has_item[a] & self._has_item[b]
        shared = int(np.count_nonzero(is_shared))
        means, names = self._means, self._table.system_names
        if self._rows is not None and 0 < shared < max(means.items[a], means.items[b]):
            rows = np.concatenate([self._rows[a], self._rows[b]])
            pair, names = self._table.select(rows[is_shared[self._table.item[rows]]]), (names[a], names[b])
            means = ClusteredMeans(
                replace(pair, system=(pair.system == b).astype(np.int64), system_names=names)
            )
            a, b = 0, 1
        if (estimate := means.difference(a, b)).value < 0:
            a, b, estimate = b, a, means.difference(b, a)
        return Difference(names[a], names[b], estimate, shared)
