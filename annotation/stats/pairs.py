"""Answers that compare two systems: one mean for each pair, corrected for the side that each was on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from annotation.stats.analysis import Analysis, Difference, holm_adjusted
from annotation.stats.intervals import ClusteredMeans, Estimate, least_preference_p
from annotation.stats.reliability import krippendorff_alpha
from annotation.stats.table import Codes, RatingTable
from autometrics.ordering import natural_order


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
            means.lead(code, even=even, step=unit),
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
    if table.versus is None:
        raise ValueError("These ratings are of single clips: they name no second system.")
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
