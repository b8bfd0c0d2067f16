"""Planning a listening test's size, as sentences and a table."""

import math
from dataclasses import dataclass, replace

from django import forms

from annotation.listening.coverage import clip_target
from annotation.listening.kinds import cmos
from annotation.listening.kinds.base import KINDS
from annotation.listening.planning.question import typical_variances
from annotation.models import ListeningTest, Study
from annotation.reports.figures.description import Scale, counted
from annotation.reports.figures.findings import Findings
from annotation.reports.wording.cells import Cell, Table
from annotation.stats.planner import Planner, items_per_meeting

_FIVE_POINTS = Scale("ratings", "CMOS", 1, 5)
_RATERS = (10, 15, 20, 30, 50, 100)
_ITEMS = (10, 20, 30, 50, 100, 200)
# With fewer, the estimated components are too rough to be better than typical ones.
_FEWEST_FOR_OWN = 5


class PlanForm(forms.Form):
    difference = forms.FloatField(label="Difference to detect", min_value=0.001, max_value=100)
    raters = forms.IntegerField(min_value=2, max_value=5000)
    items = forms.IntegerField(min_value=2, max_value=5000)
    items_per_rater = forms.IntegerField(
        min_value=1, max_value=5000, required=False, widget=forms.NumberInput({"placeholder": "All"})
    )
    systems = forms.IntegerField(min_value=2, max_value=500)


@dataclass(frozen=True)
class Plan:
    answer: list[str]
    basis: str
    table: Table


def scale_of(findings: Findings | None) -> Scale:
    return findings.scale if findings else _FIVE_POINTS


def planned_size(study: Study, test: ListeningTest | None) -> dict[str, int | None]:
    """What the form starts from: the test as its design will run it."""
    if test is None:
        return {"raters": 15, "items": 30, "systems": max(2, study.systems.filter(retired=False).count())}
    raters, items = max(2, test.target), min(5000, max(2, test.items.count()))
    own_items = math.ceil(items * clip_target(test, items) / test.target)
    return {
        "raters": raters,
        "items": items,
        "items_per_rater": own_items if own_items < items else None,
        "systems": max(2, test.systems.count()),
    }


def make_plan(
    findings: Findings | None,
    *,
    difference: float,
    raters: int,
    items: int,
    systems: int,
    items_per_rater: int | None = None,
) -> Plan:
    planner, basis = _planner(findings, systems)
    planner = replace(planner, items_per_rater=items_per_rater)
    share = f", {items_per_rater} for each rater," if items_per_rater and items_per_rater < items else ""
    hearing = f"at most {counted(items_per_rater, 'item')}" if items_per_rater else "every item"
    now = planner.detectable(raters, items)
    more_raters, more_items = planner.detectable(2 * raters, items), planner.detectable(raters, 2 * items)
    enough_items, enough_raters = (
        planner.items_needed(difference, raters),
        planner.raters_needed(difference, items),
    )
    answer = [
        f"{raters} raters on {items} items{share} can detect a difference of {now:.2f}, and give a "
        f"difference an interval of about ± {planner.half_width(raters, items):.2f}.",
        *_so_far(findings),
        f"To detect {difference:g} with {raters} raters takes {enough_items} items."
        if enough_items
        else f"With {raters} raters, no number of items is enough to detect {difference:g}.",
        f"To detect {difference:g} on {items} items takes {enough_raters} raters."
        if enough_raters
        else f"On {items} items, no number of raters is enough to detect {difference:g}.",
        f"Twice the items and twice the raters help alike: either detects {more_items:.2f}."
        if round(more_items, 2) == round(more_raters, 2)
        else f"More {'items' if more_items < more_raters else 'raters'} help more: twice the items detect "
        f"{more_items:.2f}, and twice the raters detect {more_raters:.2f}.",
    ]

    def cell(raters: int, items: int) -> Cell:
        detectable = planner.detectable(raters, items)
        return Cell(
            f"{detectable:.2f}", f"± {planner.half_width(raters, items):.2f}", detectable <= difference
        )

    table = Table(
        title="Detectable differences",
        caption=f"On the {scale_of(findings).phrase}, when each rater hears {hearing}: the difference "
        f"that can be detected, over its 95% half-width. Marked sizes are enough for {difference:g}.",
        columns=["Raters", *(f"{count} items" for count in _ITEMS)],
        rows=[[Cell(str(count)), *(cell(count, items) for items in _ITEMS)] for count in _RATERS],
    )
    return Plan(answer, basis, table)


def _so_far(findings: Findings | None) -> list[str]:
    """A test that is short of its plan, or past it, has other intervals than the plan's."""
    if findings is None:
        return []
    kept = findings.headline.kept
    widths = sorted(each.half_width for pair in kept.differences if (each := pair.estimate.interval))
    if not widths:
        return []
    ends = " to ".join(dict.fromkeys(f"{width:.2f}" for width in (widths[0], widths[-1])))
    items = counted(len(set(findings.headline.kept_ratings.item.tolist())), "item")
    return [
        f"So far this test has {counted(kept.raters, 'counted rater')} on {items}, and intervals of ± {ends}."
    ]


def _planner(findings: Findings | None, systems: int) -> tuple[Planner, str]:
    scale = scale_of(findings)
    typical = replace(typical_variances(KINDS.get(scale.kind, cmos.KIND)), pairs=math.comb(systems, 2))
    if scale.compares:
        typical = replace(typical, noise=typical.noise * items_per_meeting(systems))
    ratings = findings.headline.kept_ratings if findings else None
    if ratings is not None and min(len(set(ratings.rater)), len(set(ratings.item))) >= _FEWEST_FOR_OWN:
        own = Planner.from_ratings(ratings, unit=0.5 if scale.is_share else 1)
        if own and own.noise:
            if scale.compares:
                tested = len(ratings.system_names)
                own = replace(own, noise=own.noise * items_per_meeting(systems) / items_per_meeting(tested))
            variances = f"raters {own.by_rater:.3f}, items {own.by_item:.3f} and noise {own.noise:.3f}"
            basis = f"From this test's own ratings. A difference's variance components are: {variances}."
            return Planner(own.by_rater, own.by_item, own.noise, typical.pairs), basis
    rescaled = "" if scale.ends == (1, 5) else ", rescaled from 1–5, so only a rough guide"
    return typical, (
        f"From the variances of typical listening tests{rescaled}. Once a test has {_FEWEST_FOR_OWN} counted "
        f"raters on {_FEWEST_FOR_OWN} items, its own are used."
    )
