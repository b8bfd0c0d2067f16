"""A draft's size: what a sitting can hold, how many may join, and the plan of a test that stops early."""

import math
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from django.db.models import Q

from annotation.listening.counted_ratings import counting, headline_ratings
from annotation.listening.kinds.base import kind_of
from annotation.listening.planning.designs import design_of
from annotation.listening.planning.question import PlanRequest, answer
from annotation.listening.planning.workload import Workload
from annotation.listening.pool import workload_of
from annotation.listening.setup.item_choice import ItemChoice, choose_items
from annotation.models import Item, ListeningTest, Output, Sitting, System
from annotation.stats.looks import StoppingPlan
from annotation.stats.planner import Planner
from autometrics.errors import InputError

_FAR_OVER = 1.5
# A sitting this short tires nobody, and the pages that every sitting has can fill it.
_ALWAYS_ALLOWED_MINUTES = 10
# Some who join are excluded, or stop halfway, and keep their place.
_PLACES_PER_SITTING = 1.5
# With fewer, the estimated components are too rough to be better than typical ones.
_FEWEST_FOR_OWN = 5
_WORTH_OFFERING = 0.9
_TESTS_REMEMBERED = 16


class Saving(NamedTuple):
    plan: StoppingPlan
    minutes_now: float
    saved: float


def bearable_workload(test: ListeningTest, systems: Iterable[System], items: Iterable[Item]) -> Workload:
    """InputError if the clips are so long that no plan can come near the limit on a sitting."""
    outputs = Output.objects.filter(system__in=systems, item__in=items, audio__isnull=False)
    load = workload_of(test, outputs)
    if load.fewest_minutes > max(_FAR_OVER * test.sitting_minutes, _ALWAYS_ALLOWED_MINUTES):
        item, seconds = outputs.values_list("item__key", "audio__seconds").latest("audio__seconds")
        cure = (
            "Play excerpts, not whole clips" if test.whole_clips else "Choose fewer systems or shorter items"
        )
        raise InputError(
            f"Even the shortest session would take {load.fewest_minutes:,} minutes with its checks, far over "
            f"the limit of {test.sitting_minutes}. The longest clip, of the item '{item}', lasts "
            f"{seconds:,.0f} seconds. {cure}, or allow a longer session."
        )
    return load


def planned_cap(test: ListeningTest, load: Workload) -> int:
    """A crowd that arrives at once sits once each, and every one of them is paid."""
    cap = math.ceil(_PLACES_PER_SITTING * test.target * load.sittings)
    if not (test.budget and test.hourly_rate):
        return cap
    paid = int(60 * test.budget / test.hourly_rate / test.plan["minutes"]["each_rater"])
    # The plan's own raters fit the budget, and the rounding of its minutes must not cost the last of them.
    return max(test.target, min(cap, paid))


def size_draft(test: ListeningTest, systems: Sequence[System], items: Sequence[Item]) -> Sequence[Item]:
    """Give an unsaved or draft test its plan, if its design has looks. Returns the items that it can use."""
    if not design_of(test).has_looks:
        test.plan, test.difference, test.hourly_rate, test.budget = {}, None, None, None
        return items
    plan = answer(question_of(test, systems, items))
    if plan.difference != test.difference:
        cure = "more items, a larger budget" if test.budget else "more items"
        raise InputError(f"{' '.join(plan.notes)} Choose {cure}, or a larger difference.")
    test.plan, test.target, test.items_per_rater = plan.as_json(), plan.raters, plan.items_per_rater
    return _shared_items(systems, items)


def _shared_items(systems: Sequence[System], items: Sequence[Item]) -> list[Item]:
    """An item that a system lacks would cost time, and leave some comparisons short of the plan."""
    spoken = (each.outputs.filter(audio__isnull=False).values_list("item", flat=True) for each in systems)
    shared = set.intersection(*map(set, spoken))
    return [item for item in items if item.pk in shared]


def question_of(test: ListeningTest, systems: Sequence[System], items: Sequence[Item]) -> PlanRequest:
    if test.difference is None:
        raise InputError("Give the smallest difference that matters: the test's size follows from it.")
    items = _shared_items(systems, items)
    if len({item.test_set for item in items}) > 1:
        raise InputError("A test that stops early takes one test set, because sets are never pooled.")
    outputs = Output.objects.filter(system__in=systems, item__in=items, audio__isnull=False)
    if not items:
        raise InputError("A test that stops early needs items that all of its systems have audio for.")
    whole = copy(test)
    whole.design = ListeningTest.Design.FULL
    asked = (len(systems), test.difference, len(items), workload_of(whole, outputs), bool(test.baseline))
    return PlanRequest(*asked, earlier_variances(test, items[0].test_set), test.hourly_rate, test.budget)


def saving_beside(test: ListeningTest, systems: Sequence[System], items: Sequence[Item]) -> Saving | None:
    """The plan that would find what this test can in fewer minutes."""
    if design_of(test).has_looks or design_of(test).clip_target(len(items)) < test.target:
        return None
    other = copy(test)
    other.design, other.difference = ListeningTest.Design.SEQUENTIAL, 0.1
    try:
        question = question_of(other, systems, choose_items(other, systems, ItemChoice()))
        found = question.findable_in_full(len(items), test.target)
        plan = answer(replace(question, difference=float(f"{found:.2g}")))
    except InputError:
        return None
    now = question.minutes_in_full(len(items), test.target)
    is_saving = plan.difference == plan.difference_asked and plan.minutes["expected"] < _WORTH_OFFERING * now
    return Saving(plan, now, now - plan.minutes["expected"]) if is_saving else None


def earlier_variances(test: ListeningTest, test_set: str) -> Planner | None:
    """Of the newest test of the same kind that has enough ratings on this set to say."""
    for earlier in test.study.tests.filter(kind=test.kind, opened_at__isnull=False).order_by("-opened_at"):
        counted = Sitting.objects.filter(counting(), rater__test=earlier).values_list("pk", "answered")
        if own := _variances(earlier, test_set, earlier.open_link_token, frozenset(counted)):
            return replace(own, measured_in=earlier.name)
    return None


@lru_cache(_TESTS_REMEMBERED)
def _variances(
    test: ListeningTest, test_set: str, token: str, counted: frozenset[tuple[int, int]]
) -> Planner | None:
    """The form asks at every change. The last two arguments tell when the ratings are other ones."""
    kind, table = kind_of(test), headline_ratings(test, Q(clip__item__test_set=test_set))
    if min(len(table.rater_names), len(table.item_names)) < _FEWEST_FOR_OWN:
        return None
    own = Planner.from_ratings(table, unit=0.5 if kind.is_share else 1)
    return own if own and own.noise else None
