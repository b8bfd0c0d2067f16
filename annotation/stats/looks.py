"""A test that is looked at several times: its plan, whose levels keep one error rate, and its verdicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import scipy
from pydantic import BaseModel, ConfigDict, Field, field_validator

from annotation.stats import intervals
from annotation.stats.analysis import Verdict
from annotation.stats.intervals import ClusteredMeans, Estimate, Interval, Limitation
from annotation.stats.table import Floats, RatingTable

ERROR_RATE = 0.05
FEWEST_RATERS = 15
SHARED = 1 / 6
"""Of a rater's items, the share that one other rater hears too."""
_MOST_LOOKS = 5
_NODES = 160


class Look(BaseModel):
    """Its `level` is two-sided, for each comparison."""

    raters: int = Field(strict=True, gt=1)
    level: float = Field(strict=True, gt=0, lt=1, description="Give a 'level' between 0 and 1.")


class HowItRan(BaseModel):
    """What an export adds to the plan, so that its ratings give the same verdicts."""

    model_config = ConfigDict(coerce_numbers_to_str=True)
    systems: list[str] = []
    finished: list[str] = []
    """Raters' pseudonyms, in the order in which they finished."""
    to_last_look: bool = False
    recomputed: bool = False


class StoppingPlan(BaseModel):
    """Deciding needs only `looks` and `difference`, so a file that someone wrote may lack the rest."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)
    items_per_rater: int = 0
    looks: list[Look] = Field(min_length=1)
    minutes: dict[str, float] = {}
    """All raters' together, by case, such as "expected" and "most"; and those of "each_rater"."""
    cost: dict[str, float] | None = None
    raters: int = 0
    difference: float = Field(strict=True, gt=0, description="It is the margin of equivalence, over 0.")
    difference_asked: float | None = None
    systems: int | None = None
    comparisons: int | None = None
    against_baseline: bool = False
    items: int = 0
    kind: str = ""
    basis: str = ""
    notes: list[str] = []
    ran: HowItRan | None = None

    @field_validator("looks")
    @classmethod
    def _take_ever_more_raters(cls, looks: list[Look]) -> list[Look]:
        for number, (before, look) in enumerate(pairwise(looks), 2):
            if look.raters <= before.raters:
                raise ValueError(f"look {number} needs more 'raters' than {before.raters}")
        return looks

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


def plan_looks(most_raters: int, comparisons: int) -> list[Look]:
    steps = range(1, _MOST_LOOKS + 1)
    raters = sorted({max(FEWEST_RATERS, round(most_raters * step / _MOST_LOOKS)) for step in steps})
    levels = look_levels([count / raters[-1] for count in raters], ERROR_RATE / comparisons)
    return [Look(raters=count, level=level) for count, level in zip(raters, levels, strict=True)]


def look_levels(shares: Sequence[float], alpha: float) -> list[float]:
    """Levels that spend alpha · t² by the look with a share t of the raters (Kim and DeMets 1987).

    The looks' statistics are jointly normal with independent increments, so the density of the tests that
    go on is carried from look to look. That is exact and repeatable, as sampling the joint normal is not.
    """
    from scipy.optimize import brentq

    def overspent(bound: float, points: Floats, mass: Floats, step: float, allowed: float) -> float:
        return 2 * float(mass @ scipy.special.ndtr((points - bound) / step)) - allowed

    nodes, weights = scipy.special.roots_legendre(_NODES)
    points, mass, before, levels = np.zeros(1), np.ones(1), 0.0, []
    for share in shares:
        step = math.sqrt(share - before)
        bound = brentq(overspent, 0, 10, args=(points, mass, step, alpha * (share**2 - before**2)))
        levels.append(2 * float(scipy.special.ndtr(-bound / math.sqrt(share))))
        moves = (bound * nodes[:, np.newaxis] - points) / step
        density = np.exp(-(moves**2) / 2) @ mass / (step * math.sqrt(2 * math.pi))
        points, mass, before = bound * nodes, bound * weights * density, share
    return levels


class Ruling(BaseModel):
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
    """A plan, its comparisons, and the looks taken so far."""

    plan: StoppingPlan
    pairs: Sequence[tuple[str, str]]
    as_share: bool = False
    history: Sequence[Sequence[Ruling]] = ()
    """Each look taken. A ruling that has a verdict is carried into the later ones unchanged."""
    to_last_look: bool = False
    recomputed: bool = False
    on_shared_items: bool = True

    @property
    def even(self) -> float:
        return 0.5 if self.as_share else 0.0

    @property
    def look(self) -> int:
        return len(self.history)

    @property
    def rulings(self) -> Sequence[Ruling]:
        return self.history[-1] if self.history else [Ruling(a=a, b=b) for a, b in self.pairs]

    @property
    def stop(self) -> bool:
        return all(ruling.verdict for ruling in self.rulings)

    @property
    def undecided(self) -> list[Ruling]:
        return [ruling for ruling in self.rulings if ruling.verdict == Verdict.UNDECIDED]

    @property
    def next_look(self) -> Look | None:
        return self.plan.looks[self.look] if self.look < len(self.plan.looks) else None

    def is_early(self, ruling: Ruling) -> bool:
        """Such a difference was picked out for being large, so it is slightly too large."""
        return ruling.verdict in (Verdict.BETTER, Verdict.WORSE) and ruling.look < len(self.plan.looks)

    def look_due(self) -> Look | None:
        """None once the test is over."""
        return self.next_look if self.to_last_look or not self.stop else None

    def after(self, table: RatingTable, finished: Sequence[str]) -> Self:
        """With the looks that are due. `finished` names the raters who count, in the order they finished."""
        now = self
        while (look := now.look_due()) and look.raters <= len(finished):
            in_look = set(finished[: look.raters])
            seen = table.select(np.array([name in in_look for name in table.rater_names], bool)[table.rater])
            rulings = [each if each.verdict else now._ruling(seen, each.a, each.b) for each in now.rulings]
            now = replace(now, history=[*now.history, rulings])
        return now

    def _ruling(self, table: RatingTable, a: str, b: str) -> Ruling:
        look, level = self.look + 1, self.plan.looks[self.look].level
        otherwise = Verdict.UNDECIDED if look == len(self.plan.looks) else None
        if not (means := self._means(table, a, b)):
            return Ruling(a=a, b=b, look=look, verdict=otherwise)
        step = 0.5 if self.as_share else 1
        found = means.difference(0, 1) if table.versus is None else means.mean(0, even=self.even, step=step)
        interval = replace(found.interval, level=level) if found.interval else None
        items = int(means.items.min())
        is_enough = not self.as_share or intervals.least_preference_p(items) < level
        verdict = self._verdict(found, interval, level if is_enough else 0) or otherwise
        return Ruling(
            a=a, b=b, look=look, estimate=found.value, interval=interval, items=items, verdict=verdict
        )

    def _verdict(self, estimate: Estimate, interval: Interval | None, level: float) -> Verdict | None:
        even, gap = self.even, estimate.value - self.even
        p = interval.p_value(even) if interval else estimate.unanimous_p
        if p is not None and p < level:
            return Verdict.BETTER if gap > 0 else Verdict.WORSE
        if interval:
            return Verdict.EQUIVALENT if abs(gap) + interval.half_width < self.plan.difference else None
        all_tied = estimate.caveat == Limitation.NO_VARIATION and abs(gap) < intervals.NO_GAP
        return Verdict.EQUIVALENT if all_tied else None

    def _means(self, table: RatingTable, a: str, b: str) -> ClusteredMeans | None:
        """With `a` as system 0 and `b` as 1, or with the pair as system 0. None if either is unrated."""
        first, second = (table.system_names.index(n) if n in table.system_names else -1 for n in (a, b))
        is_a, is_b = table.system == first, table.system == second
        if table.versus is not None:
            is_a, is_b = is_a & (table.versus == second), is_b & (table.versus == first)
            favour = np.where(is_a, table.score, -table.score)
            score = 0.5 + favour / 2 if self.as_share else favour
            pair = replace(table, system=0 * table.system, system_names=(a,), score=score, versus=None)
            return ClusteredMeans(pair.select(is_a | is_b)) if (is_a | is_b).any() else None
        if not (is_a.any() and is_b.any()):
            return None
        rows = is_a | is_b
        in_both = np.bincount(table.item, is_a) * np.bincount(table.item, is_b) > 0
        if self.on_shared_items and np.count_nonzero(in_both) >= intervals.FEWEST_SHARED:
            rows &= in_both[table.item]
        return ClusteredMeans(replace(table, system=is_b.astype(np.int64), system_names=(a, b)).select(rows))
