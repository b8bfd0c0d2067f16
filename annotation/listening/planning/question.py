"""From the question that a test must answer to the cheapest plan of raters, items and looks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from annotation.listening.kinds.base import Kind, Layout
from annotation.listening.planning.workload import ItemLength, Pace, Workload
from annotation.stats.looks import FEWEST_RATERS, SHARED, Look, StoppingPlan, plan_looks
from annotation.stats.planner import TYPICAL, Planner, fewest
from autometrics.errors import InputError

MOST_RATERS = 500
MOST_SYSTEMS = 100
# What the typical variances become when raters say only which of two clips they prefer.
_TYPICAL_OF_A_SHARE = Planner(by_rater=0.0125, by_item=0.035, noise=0.15)
# And when each answer is right or wrong, with about three in four right.
_TYPICAL_OF_A_PICK = Planner(by_rater=0.015, by_item=0.06, noise=0.3)
# Where a pool is too small, its last gains in precision take hundreds of raters.
_RATERS_ON_A_SMALL_POOL = 100
_ENDLESS_POOL = 100_000
_WORTH_SAYING = 0.9
# What the looks cost in precision, against a single one.
_FOR_LOOKS = 1.08
_RATERS_ON_A_CLIP = 15
_PATHS = 4000
# A longer search for the items of each rater finds nothing better.
_COUNTS_TRIED = 12


@dataclass(frozen=True)
class PlanRequest:
    """InputError if no test can answer it."""

    systems: int
    difference: float
    items: int
    load: Workload
    """Of any test of these clips: it gives the kind, the pages of an item and how long they take."""
    against_baseline: bool = False
    variances: Planner | None = None
    """By default, the typical ones."""
    hourly_rate: float | None = None
    budget: float | None = None

    def __post_init__(self) -> None:
        span = span_of(self.load.pace.kind)
        if not 2 <= self.systems <= MOST_SYSTEMS:
            raise InputError(f"A test that stops early compares from 2 to {MOST_SYSTEMS} systems.")
        if not 0 < self.difference <= span:
            raise InputError(
                f"On this scale the difference that matters must be over 0 and at most {span:g}."
            )
        if self.items < 2:
            raise InputError("A test that stops early needs at least 2 items, and gains most from hundreds.")
        if not all(amount is None or 0 < amount < math.inf for amount in (self.hourly_rate, self.budget)):
            raise InputError("An hourly rate or a budget must be a number over 0.")
        if self.budget and not self.hourly_rate:
            raise InputError("A budget needs an hourly rate, to say how many minutes it buys.")

    @cached_property
    def planner(self) -> Planner:
        kind = self.load.pace.kind
        variances = self.variances or typical_variances(kind)
        return variances.among(self.systems, against_baseline=self.against_baseline, compares=kind.compares)

    @cached_property
    def sitting_minutes(self) -> dict[int, float]:
        """For a sitting of 1 item, of 2, and so on, up to the most that fit."""
        load, pages = self.load, self.load.trials / self.load.items
        if not (fitting := range(1, int(load.most_trials / pages) + 1)):
            raise InputError(
                f"One item's {math.ceil(pages)} pages do not fit in a session of {load.pace.sitting_minutes} "
                "minutes. Allow a longer session, or choose fewer systems."
            )
        return {items: load.seconds_for(math.ceil(items * pages)) / 60 for items in fitting}

    def variance(self, raters: int, each: int) -> float:
        """Of a difference, when the least-heard items are dealt out first."""
        heard = raters * each
        times, more = divmod(heard, self.items)
        squares = max(heard * (1 + SHARED), more * (times + 1) ** 2 + (self.items - more) * times**2)
        return self._variance(raters, heard, squares / heard**2)

    def findable(self, raters: int, each: int) -> float:
        """With looks."""
        return self.planner.reach(_FOR_LOOKS * self.variance(raters, each), min(raters, self.items))

    def findable_in_full(self, items: int, raters_on_a_clip: int) -> float:
        """With each sitting taken by a new rater."""
        raters = raters_on_a_clip * math.ceil(items / len(self.sitting_minutes))
        variance = self._variance(raters, raters_on_a_clip * items, 1 / items)
        return self.planner.reach(variance, min(raters, items))

    def minutes_in_full(self, items: int, raters_on_a_clip: int) -> float:
        sittings = math.ceil(items / len(self.sitting_minutes))
        each, longer = divmod(items, sittings)
        minutes = (self.sitting_minutes[each + (number < longer)] for number in range(sittings))
        return raters_on_a_clip * sum(minutes)

    def _variance(self, raters: int, heard: int, concentration: float) -> float:
        parts = self.planner
        by_item = parts.by_item * (concentration + (parts.meetings - 1) / heard)
        return parts.by_rater / raters + by_item + parts.noise * parts.meetings / heard


def span_of(kind: Kind) -> float:
    """The greatest difference that there can be."""
    return 0.5 if kind.is_share else kind.high if kind.compares else kind.high - kind.low


def typical_variances(kind: Kind) -> Planner:
    if kind.is_share:
        return _TYPICAL_OF_A_SHARE
    if kind.is_keyed:
        return _TYPICAL_OF_A_PICK
    # A comparative answer is about the difference of two scores from 1 to 5.
    return Planner.from_components(TYPICAL, stretch=1 if kind.compares else span_of(kind) / 4)


def typical_load(kind: Kind, systems: int, clip_seconds: float, *, against_baseline: bool) -> Workload:
    """Of one item, with a new draft's settings."""
    paired = against_baseline and kind.layout == Layout.PAIR
    pace = Pace(len(kind.questions), 20, kind, True, kind.has_gold, True, against_baseline=paired)
    clips = min(max(2, systems), MOST_SYSTEMS) + kind.hidden_reference
    item = ItemLength([clip_seconds] * clips, clip_seconds * kind.has_reference)
    return Workload([item], pace, clip_target=1, raters=1)


def answer(question: PlanRequest) -> StoppingPlan:
    """If the pool or the budget is too small, it plans for a difference within reach, and says so."""
    kind, rate, notes = question.load.pace.kind, question.hourly_rate, []
    minutes = 60 * question.budget / rate if question.budget and rate else math.inf
    if not (plan := _cheapest(question)) or plan.minutes["most"] > minutes:
        plan, why = _within_reach(question, plan, minutes)
        notes.append(f"{why} A difference of {plan.difference:g} is within reach.")
    plan.notes = notes + _more_items(question, plan, minutes)
    plan.cost = {name: round(value / 60 * rate, 2) for name, value in plan.minutes.items()} if rate else None
    plan.minutes = {name: round(value, 1) for name, value in plan.minutes.items()}
    plan.difference_asked = float(question.difference)
    is_rough = not question.planner.measured_in and (kind.low, kind.high) != (1, 5)
    rough = ", carried over from 1–5, so only a rough guide" if is_rough else ""
    page = f"A page is taken to last {question.load.seconds_per_trial:.0f} s."
    plan.basis = f"{question.planner.basis}{rough}. {page}"
    return plan


def _cheapest(question: PlanRequest) -> StoppingPlan | None:
    """The one with the least expected minutes. None if the pool is too small for any."""

    def raters_for(each: int) -> int | None:
        counts = range(FEWEST_RATERS, MOST_RATERS + 1)
        return fewest(counts, lambda raters: question.findable(raters, each) <= question.difference)

    sizes = ((raters_for(each), each, minutes) for each, minutes in _sittings(question))
    priced = sorted((raters * minutes, raters, each) for raters, each, minutes in sizes if raters)
    in_full = _minutes_in_full(question)
    plans = (_plan(question, raters, each, in_full) for _, raters, each in priced[:_COUNTS_TRIED])
    return min(plans, key=lambda plan: plan.minutes["expected"], default=None)


def _plan(question: PlanRequest, raters: int, each: int, minutes_in_full: float) -> StoppingPlan:
    looks, sitting = plan_looks(raters, question.planner.pairs), question.sitting_minutes[each]
    return StoppingPlan(
        items_per_rater=each,
        looks=looks,
        minutes={
            "expected": sitting * _expected_raters(question, looks, each, times=1),
            "most": sitting * raters,
            "full_design": minutes_in_full,
            "expected_if_equal": sitting * _expected_raters(question, looks, each, times=0),
            "expected_if_twice": sitting * _expected_raters(question, looks, each, times=2),
            "each_rater": sitting,
        },
        raters=raters,
        difference=question.difference,
        systems=question.systems,
        comparisons=question.planner.pairs,
        against_baseline=question.against_baseline,
        items=question.items,
        kind=question.load.pace.kind.key,
    )


def _expected_raters(question: PlanRequest, looks: Sequence[Look], each: int, times: float) -> float:
    """If every true difference is `times` the margin. Taking comparisons as independent errs high."""
    raters = np.array([look.raters for look in looks])
    variance = np.array([question.variance(look.raters, each) for look in looks])
    df = np.minimum(raters, max(2, question.items)) - 1
    half_width = scipy.special.stdtrit(df, [1 - look.level / 2 for look in looks]) * np.sqrt(variance)
    gained = np.diff(1 / variance, prepend=0).clip(0)
    steps = np.random.default_rng(0).standard_normal((len(looks), _PATHS)).T * np.sqrt(gained)
    gap = np.abs(times * question.difference + steps.cumsum(axis=1) * variance)
    decided = np.logical_or.accumulate((gap > half_width) | (gap + half_width < question.difference), axis=1)
    going_on = 1 - decided.mean(axis=0)[:-1] ** question.planner.pairs
    return float(raters[0] + going_on @ np.diff(raters))


def _minutes_in_full(question: PlanRequest) -> float:
    """On as few items as will do; if the pool is too small for that, on all of it with more raters."""
    wanted, pool = question.difference, question.items
    counts = range(2, pool + 1)
    if items := fewest(counts, lambda items: question.findable_in_full(items, _RATERS_ON_A_CLIP) <= wanted):
        return question.minutes_in_full(items, _RATERS_ON_A_CLIP)
    counts = range(_RATERS_ON_A_CLIP, MOST_RATERS)
    raters = fewest(counts, lambda raters: question.findable_in_full(pool, raters) <= wanted)
    return question.minutes_in_full(pool, raters or MOST_RATERS)


def _sittings(question: PlanRequest) -> list[tuple[int, float]]:
    return list(question.sitting_minutes.items())[: question.items]


def _within_reach(
    question: PlanRequest, wanted: StoppingPlan | None, minutes: float
) -> tuple[StoppingPlan, str]:
    """The plan for the smallest round difference that fits, which a draft for it will have too."""
    if wanted:
        why = f"The budget buys {minutes:,.0f} minutes, and finding {question.difference:g} can take "
        why += f"{wanted.minutes['most']:,.0f}."
    else:
        why = f"On {question.items:,} items, even {MOST_RATERS} raters cannot find {question.difference:g}."
    most = MOST_RATERS if wanted else _RATERS_ON_A_SMALL_POOL
    afforded = ((int(min(most, minutes / sitting)), each) for each, sitting in _sittings(question))
    found = (question.findable(raters, each) for raters, each in afforded if raters >= FEWEST_RATERS)
    difference = min(found, default=None)
    while difference and (difference := _next_round(difference)) <= span_of(question.load.pace.kind):
        if (plan := _cheapest(replace(question, difference=difference))) and plan.minutes["most"] <= minutes:
            return plan, why
    cure = "Add items." if difference and not wanted else "Raise the budget."
    raise InputError(f"{why} No difference on this scale is within reach. {cure}")


def _next_round(difference: float) -> float:
    """The next above it that has two figures."""
    places = 1 - math.floor(math.log10(difference))
    return round((math.floor(round(difference * 10.0**places, 6)) + 1) / 10.0**places, places)


def _more_items(question: PlanRequest, plan: StoppingPlan, minutes: float) -> list[str]:
    if not (ample := _cheapest(replace(question, items=_ENDLESS_POOL))) or ample.minutes["most"] > minutes:
        return []
    fresh = math.ceil(ample.raters * ample.items_per_rater * (1 - SHARED / 2))
    then, now = ample.minutes["expected"], plan.minutes["expected"]
    if question.items >= fresh or (ample.difference == plan.difference and then > _WORTH_SAYING * now):
        return []
    return [
        f"More items would help: with {fresh:,}, finding {question.difference:g} is expected to take "
        f"{then:,.0f} minutes, against this plan's {now:,.0f}."
    ]
