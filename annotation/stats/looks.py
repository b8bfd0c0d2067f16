"""The verdicts of a test that is looked at several times, from repeated confidence intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from annotation.stats.intervals import (
    FEWEST_SHARED,
    ClusteredMeans,
    Estimate,
    Interval,
    Limitation,
    least_preference_p,
)
from annotation.stats.levels import Look
from annotation.stats.table import RatingTable

Pair = tuple[str, str]

_NO_GAP = 1e-9


class Verdict(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    EQUIVALENT = "equivalent"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Rule:
    looks: Sequence[Look]
    margin: float
    pairs: Sequence[Pair]
    as_share: bool = False
    on_shared_items: bool = True

    @property
    def even(self) -> float:
        return 0.5 if self.as_share else 0.0


@dataclass(frozen=True)
class Ruling:
    """`a` against `b` at one look, counted from 1. With no verdict, the test goes on."""

    a: str
    b: str
    look: int = 0
    estimate: float | None = None
    interval: Interval | None = None
    items: int = 0
    verdict: Verdict | None = None


@dataclass(frozen=True)
class Decision:
    rule: Rule
    history: Sequence[Sequence[Ruling]]
    """Each look taken. A ruling that has a verdict is carried into the later ones unchanged."""

    @property
    def look(self) -> int:
        return len(self.history)

    @property
    def rulings(self) -> Sequence[Ruling]:
        return self.history[-1] if self.history else [Ruling(a, b) for a, b in self.rule.pairs]

    @property
    def stop(self) -> bool:
        return all(ruling.verdict for ruling in self.rulings)

    @property
    def has_undecided(self) -> bool:
        return any(ruling.verdict == Verdict.UNDECIDED for ruling in self.rulings)

    @property
    def next_look(self) -> Look | None:
        return self.rule.looks[self.look] if self.look < len(self.rule.looks) else None

    def is_early(self, ruling: Ruling) -> bool:
        """Such a difference was picked out for being large, so it is slightly too large."""
        return ruling.verdict in (Verdict.BETTER, Verdict.WORSE) and ruling.look < len(self.rule.looks)


def decide(
    table: RatingTable,
    order: Sequence[int],
    rule: Rule,
    *,
    to_last_look: bool = False,
    taken: Sequence[Sequence[Ruling]] = (),
) -> Decision:
    """Take the looks that are due after those `taken`. `order` is the raters who count, as they finished."""
    decision = Decision(rule, taken)
    while (look := decision.next_look) and look.raters <= len(order) and (to_last_look or not decision.stop):
        seen = _Seen(table.select(np.isin(table.rater, order[: look.raters], kind="table")), rule)
        rulings = [
            each if each.verdict else seen.ruling(each.a, each.b, decision.look + 1)
            for each in decision.rulings
        ]
        decision = Decision(rule, [*decision.history, rulings])
    return decision


class _Seen:
    """The ratings of one look."""

    def __init__(self, table: RatingTable, rule: Rule) -> None:
        self._table, self._rule = table, rule

    def ruling(self, a: str, b: str, number: int) -> Ruling:
        level = self._rule.looks[number - 1].level
        otherwise = Verdict.UNDECIDED if number == len(self._rule.looks) else None
        if not (means := self._means(a, b)):
            return Ruling(a, b, number, verdict=otherwise)
        step = 0.5 if self._rule.as_share else 1
        is_pair = self._table.versus is not None
        estimate = means.lead(0, even=self._rule.even, step=step) if is_pair else means.difference(0, 1)
        interval = replace(estimate.interval, level=level) if estimate.interval else None
        items = int(means.items.min())
        is_enough = not self._rule.as_share or least_preference_p(items) < level
        verdict = self._verdict(estimate, interval, level if is_enough else 0) or otherwise
        return Ruling(a, b, number, estimate.value, interval, items, verdict)

    def _verdict(self, estimate: Estimate, interval: Interval | None, level: float) -> Verdict | None:
        even, gap = self._rule.even, estimate.value - self._rule.even
        p = interval.p_value(even) if interval else estimate.unanimous_p
        if p is not None and p < level:
            return Verdict.BETTER if gap > 0 else Verdict.WORSE
        if interval:
            return Verdict.EQUIVALENT if abs(gap) + interval.half_width < self._rule.margin else None
        all_tied = estimate.caveat == Limitation.NO_VARIATION and abs(gap) < _NO_GAP
        return Verdict.EQUIVALENT if all_tied else None

    def _means(self, a: str, b: str) -> ClusteredMeans | None:
        """With `a` as system 0 and `b` as 1, or with the pair as system 0. None if either is unrated."""
        table = self._table
        first, second = (table.system_names.index(n) if n in table.system_names else -1 for n in (a, b))
        is_a, is_b = table.system == first, table.system == second
        if table.versus is not None:
            is_a, is_b = is_a & (table.versus == second), is_b & (table.versus == first)
            favour = np.where(is_a, table.score, -table.score)
            score = 0.5 + favour / 2 if self._rule.as_share else favour
            pair = replace(table, system=0 * table.system, system_names=(a,), score=score, versus=None)
            return ClusteredMeans(pair.select(is_a | is_b)) if (is_a | is_b).any() else None
        if not (is_a.any() and is_b.any()):
            return None
        rows = is_a | is_b
        in_both = np.bincount(table.item, is_a) * np.bincount(table.item, is_b) > 0
        if self._rule.on_shared_items and np.count_nonzero(in_both) >= FEWEST_SHARED:
            rows &= in_both[table.item]
        return ClusteredMeans(replace(table, system=is_b.astype(np.int64), system_names=(a, b)).select(rows))
