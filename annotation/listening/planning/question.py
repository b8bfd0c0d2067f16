"""From the question that a test must answer to its plan."""

import math
from dataclasses import dataclass, replace

from annotation.listening.kinds.base import Kind, Layout
from annotation.listening.planning.history import PlannedLook, StoppingPlan
from annotation.listening.planning.workload import ItemLength, Pace, Workload
from annotation.stats.levels import SHARED
from annotation.stats.planner import TYPICAL, Planner, items_per_meeting
from annotation.stats.sizing import MOST_RATERS, Problem, Size, best_size, smallest_difference
from autometrics.errors import InputError

MOST_SYSTEMS = 100
# What the typical variances become when raters say only which of two clips they prefer.
_TYPICAL_OF_A_SHARE = Planner(by_rater=0.0125, by_item=0.035, noise=0.15)
# And when each answer is right or wrong, with about three in four right.
_TYPICAL_OF_A_PICK = Planner(by_rater=0.015, by_item=0.06, noise=0.3)
# Where a pool is too small, its last gains in precision take hundreds of raters.
_RATERS_ON_A_SMALL_POOL = 100
_ENDLESS_POOL = 100_000
_WORTH_SAYING = 0.9


@dataclass(frozen=True)
class PlanRequest:
    systems: int
    difference: float
    items: int
    load: Workload
    """Of any test of these clips: it gives the kind, the pages of an item and how long they take."""
    against_baseline: bool = False
    variances: Planner | None = None
    variances_from: str = ""
    """The name of the test that `variances` were measured in."""
    hourly_rate: float | None = None
    budget: float | None = None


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
    problem, rate = problem_of(question), question.hourly_rate
    minutes = 60 * question.budget / rate if question.budget and rate else math.inf
    notes = []
    if not (size := best_size(problem)) or size.most > minutes:
        size, why = _within_reach(problem, size, minutes, span_of(question.load.pace.kind))
        notes.append(f"{why} A difference of {size.difference:g} is within reach.")
    notes += _more_items(problem, size, minutes)
    spent = {
        "expected": size.expected,
        "most": size.most,
        "full_design": size.full_design,
        "expected_if_equal": size.expected_if_equal,
        "expected_if_twice": size.expected_if_twice,
        "each_rater": size.minutes_each,
    }
    return StoppingPlan(
        items_per_rater=size.items_per_rater,
        looks=[PlannedLook(raters=look.raters, level=look.level) for look in size.looks],
        minutes={name: round(value, 1) for name, value in spent.items()},
        cost={name: round(value / 60 * rate, 2) for name, value in spent.items()} if rate else None,
        raters=size.looks[-1].raters,
        difference=size.difference,
        difference_asked=question.difference,
        systems=question.systems,
        comparisons=problem.variances.pairs,
        against_baseline=question.against_baseline,
        items=question.items,
        kind=question.load.pace.kind.key,
        basis=_basis(question),
        notes=notes,
    )


def problem_of(question: PlanRequest) -> Problem:
    _check(question)
    load, systems = question.load, question.systems
    kind, pages = load.pace.kind, load.trials / load.items
    comparisons = systems - 1 if question.against_baseline else math.comb(systems, 2)
    variances = replace(question.variances or typical_variances(kind), pairs=comparisons)
    fitting = range(1, int(load.most_trials / pages) + 1)
    if not fitting:
        raise InputError(
            f"One item's {math.ceil(pages)} pages do not fit in a session of {load.pace.sitting_minutes} "
            "minutes. Allow a longer session, or choose fewer systems."
        )
    minutes = [load.seconds_for(math.ceil(items * pages)) / 60 for items in fitting]
    meetings = items_per_meeting(systems) if kind.compares and not question.against_baseline else 1
    return Problem(question.difference, question.items, variances, minutes, meetings)


def _check(question: PlanRequest) -> None:
    span = span_of(question.load.pace.kind)
    if not 2 <= question.systems <= MOST_SYSTEMS:
        raise InputError(f"A test that stops early compares from 2 to {MOST_SYSTEMS} systems.")
    if not 0 < question.difference <= span:
        raise InputError(f"On this scale the difference that matters must be over 0 and at most {span:g}.")
    if question.items < 2:
        raise InputError("A test that stops early needs at least 2 items, and gains most from hundreds.")
    if any(
        not 0 < amount < math.inf for amount in (question.hourly_rate, question.budget) if amount is not None
    ):
        raise InputError("An hourly rate or a budget must be a number over 0.")
    if question.budget and not question.hourly_rate:
        raise InputError("A budget needs an hourly rate, to say how many minutes it buys.")


def _within_reach(problem: Problem, wanted: Size | None, minutes: float, span: float) -> tuple[Size, str]:
    """The best size for the smallest round difference that fits, which a draft for it will have too."""
    if wanted:
        why = f"The budget buys {minutes:,.0f} minutes, and finding {problem.difference:g} can take "
        why += f"{wanted.most:,.0f}."
    else:
        why = f"On {problem.items:,} items, even {MOST_RATERS} raters cannot find {problem.difference:g}."
    raters = MOST_RATERS if wanted else _RATERS_ON_A_SMALL_POOL
    difference = smallest_difference(problem, most_raters=raters, most_minutes=minutes)
    while difference and (difference := _next_round(difference)) <= span:
        if (size := best_size(replace(problem, difference=difference))) and size.most <= minutes:
            return size, why
    cure = "Add items." if difference and not wanted else "Raise the budget."
    raise InputError(f"{why} No difference on this scale is within reach. {cure}")


def _next_round(difference: float) -> float:
    """The next above it that has two figures."""
    places = 1 - math.floor(math.log10(difference))
    return round((math.floor(round(difference * 10.0**places, 6)) + 1) / 10.0**places, places)


def _more_items(problem: Problem, size: Size, minutes: float) -> list[str]:
    def fresh_items(size: Size) -> int:
        return math.ceil(size.looks[-1].raters * size.items_per_rater * (1 - SHARED / 2))

    ample = best_size(replace(problem, items=_ENDLESS_POOL))
    if not ample or ample.most > minutes or problem.items >= fresh_items(ample):
        return []
    if ample.difference == size.difference and ample.expected > _WORTH_SAYING * size.expected:
        return []
    return [
        f"More items would help: with {fresh_items(ample):,}, finding {problem.difference:g} is expected to "
        f"take {ample.expected:,.0f} minutes, against this plan's {size.expected:,.0f}."
    ]


def _basis(question: PlanRequest) -> str:
    kind = question.load.pace.kind
    if question.variances:
        source = f"The variances are those of the earlier test “{question.variances_from}”."
    else:
        rough = "" if (kind.low, kind.high) == (1, 5) else ", carried over from 1–5, so only a rough guide"
        source = f"The variances are those of typical listening tests{rough}."
    return f"{source} A page is taken to last {question.load.seconds_per_trial:.0f} s."
