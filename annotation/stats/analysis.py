"""Everything that one table of ratings says: each system's mean, every pair's difference, and agreement."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self, TypeVar

import numpy as np

from annotation.stats.intervals import FEWEST_SHARED, ClusteredMeans, Estimate
from annotation.stats.reliability import Alpha, krippendorff_alpha
from annotation.stats.table import Codes, RatingTable
from autometrics.ordering import natural_order

SIGNIFICANCE = 0.05
_Pair = TypeVar("_Pair", bound="Difference")


class Verdict(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    EQUIVALENT = "equivalent"
    UNDECIDED = "undecided"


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
    of_items: int = 0
    """How many items either system has."""
    least_p: float = 0.0

    @property
    def p(self) -> float | None:
        if self.verdict:
            return None
        p = self.estimate.interval.p_value(self.even) if self.estimate.interval else self.estimate.unanimous_p
        return None if p is None else max(p, self.least_p)

    @property
    def reliable(self) -> bool:
        if self.verdict:
            return self.verdict in (Verdict.BETTER, Verdict.WORSE)
        return self.p_holm is not None and self.p_holm < SIGNIFICANCE

    def seen_from(self, system: str) -> Self:
        """With this system as `a`, even if it lost."""
        if system == self.a:
            return self
        opposite: dict[str, str] = {Verdict.BETTER: Verdict.WORSE, Verdict.WORSE: Verdict.BETTER}
        verdict = opposite.get(self.verdict, self.verdict)
        return replace(self, a=self.b, b=self.a, verdict=verdict, estimate=self.estimate.mirrored(self.even))


@dataclass(frozen=True)
class Analysis:
    """`systems` holds those that have ratings, highest mean first."""

    ratings: int
    raters: int
    systems: dict[str, SystemMean]
    differences: Sequence[Difference]
    alpha: Alpha


def analyze(
    table: RatingTable, *, on_shared_items: bool = False, scale: tuple[float, float] | None = None
) -> Analysis:
    """With `on_shared_items`, two systems are compared only on the items that both have.

    With the `scale`'s two ends, the interval of a mean near one of them reaches further towards the middle.
    """
    means = ClusteredMeans(table)
    systems = system_means(means, table.system_names, scale)
    # A system's rows are quicker to pick, again and again, if they lie together.
    together = table.select(np.argsort(table.system, kind="stable")) if on_shared_items else table
    rows_of = np.split(np.arange(len(table)), means.counts.cumsum()) if on_shared_items else []
    ranked = [table.system_names.index(name) for name in systems]
    pairs = [_compare(together, means, rows_of, a, b) for a, b in itertools.combinations(ranked, 2)]
    return Analysis(
        ratings=len(table),
        raters=int(np.count_nonzero(np.bincount(table.rater))),
        systems=systems,
        differences=holm_adjusted(pairs),
        alpha=krippendorff_alpha(table),
    )


def system_means(
    means: ClusteredMeans, names: Sequence[str], scale: tuple[float, float] | None
) -> dict[str, SystemMean]:
    """Of the systems that have ratings, highest first."""
    found = {}
    for code in np.flatnonzero(means.counts).tolist():
        estimate = means.mean(code).on_scale(*scale) if scale else means.mean(code)
        n, raters, items = (int(each[code]) for each in (means.counts, means.raters, means.items))
        found[names[code]] = SystemMean(n, raters, items, estimate)
    return dict(sorted(found.items(), key=lambda each: (-each[1].estimate.value, natural_order(each[0]))))


def holm_adjusted(pairs: Sequence[_Pair]) -> list[_Pair]:
    """Keeps the chance of any false claim in this family under 5%. A pair with no p is not counted."""
    ranked = sorted((p, place) for place, pair in enumerate(pairs) if (p := pair.p) is not None)
    adjusted, highest = list(pairs), 0.0
    for rank, (p, place) in enumerate(ranked):
        highest = max(highest, min(1.0, p * (len(ranked) - rank)))
        adjusted[place] = replace(pairs[place], p_holm=highest)
    return adjusted


def baseline_second(baseline: str, pairs: Sequence[_Pair]) -> Sequence[_Pair]:
    """For showing. If there is a baseline, it is `b` even where it won, and the best system comes first."""
    if not baseline:
        return pairs
    turned = (pair.seen_from(pair.b) if pair.a == baseline else pair for pair in pairs)
    return sorted(turned, key=lambda pair: -pair.estimate.value)


def _compare(table: RatingTable, means: ClusteredMeans, rows_of: list[Codes], a: int, b: int) -> Difference:
    """Given each system's rows, it keeps to the items that both have."""
    names, is_shared = table.system_names, means.has_item[a] & means.has_item[b]
    shared = int(np.count_nonzero(is_shared))
    either = int(means.items[a] + means.items[b]) - shared
    if rows_of and FEWEST_SHARED <= shared < either:
        rows = np.concatenate([rows_of[a], rows_of[b]])
        pair, names = table.select(rows[is_shared[table.item[rows]]]), (names[a], names[b])
        means = ClusteredMeans(replace(pair, system=(pair.system == b).astype(np.int64), system_names=names))
        a, b = 0, 1
    if (estimate := means.difference(a, b)).value < 0:
        a, b, estimate = b, a, means.difference(b, a)
    return Difference(names[a], names[b], estimate, shared, of_items=either)
