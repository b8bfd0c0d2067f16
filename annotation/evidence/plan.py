"""Planning a listening test's size, as sentences and a table."""

from dataclasses import dataclass

from django import forms

from annotation.reports.figures.description import Scale
from annotation.reports.figures.findings import Findings
from annotation.reports.wording.cells import Cell, Table
from annotation.stats.planner import TYPICAL, Planner

__all__ = ["Plan", "PlanForm", "make_plan", "scale_of"]

_FIVE_POINTS = Scale("ratings", "CMOS", 1, 5)
_RATERS = (10, 15, 20, 30, 50, 100)
_ITEMS = (10, 20, 30, 50, 100, 200)
# With fewer, the estimated components are too rough to be better than typical ones.
_FEWEST_FOR_OWN = 5


class PlanForm(forms.Form):
    difference = forms.FloatField(label="Difference to detect", min_value=0.001, max_value=100)
    raters = forms.IntegerField(min_value=2, max_value=5000)
    items = forms.IntegerField(min_value=2, max_value=5000)
    systems = forms.IntegerField(min_value=2, max_value=500)


@dataclass(frozen=True)
class Plan:
    answer: list[str]
    basis: str
    table: Table


def scale_of(findings: Findings | None) -> Scale:
    return findings.scale if findings else _FIVE_POINTS


def make_plan(findings: Findings | None, *, difference: float, raters: int, items: int, systems: int) -> Plan:
    planner, basis = _planner(findings, systems)
    now = planner.detectable(raters, items)
    more_raters, more_items = planner.detectable(2 * raters, items), planner.detectable(raters, 2 * items)
    enough_items, enough_raters = (
        planner.items_needed(difference, raters),
        planner.raters_needed(difference, items),
    )
    answer = [
        f"{raters} raters on {items} items can detect a difference of {now:.2f}, and give a difference an "
        f"interval of about ± {planner.half_width(raters, items):.2f}.",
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
        caption=f"On the {scale_of(findings).phrase}, when every rater hears every clip: the difference that "
        f"can be detected, over its 95% half-width. Marked sizes are enough for {difference:g}.",
        columns=["Raters", *(f"{count} items" for count in _ITEMS)],
        rows=[[Cell(str(count)), *(cell(count, items) for items in _ITEMS)] for count in _RATERS],
    )
    return Plan(answer, basis, table)


def _planner(findings: Findings | None, systems: int) -> tuple[Planner, str]:
    scale = scale_of(findings)
    # A pair's answer is itself a difference, so its scale spans two of a clip's.
    stretch = (scale.ends[1] - scale.ends[0]) / (8 if scale.compares else 4)
    typical = Planner.from_components(TYPICAL, systems=systems, stretch=stretch)
    ratings = findings.headline.kept_ratings if findings else None
    if ratings is not None and min(len(set(ratings.rater)), len(set(ratings.item))) >= _FEWEST_FOR_OWN:
        own = Planner.from_ratings(ratings, unit=0.5 if scale.is_share else 1)
        if own and own.noise:
            variances = f"raters {own.by_rater:.3f}, items {own.by_item:.3f} and noise {own.noise:.3f}"
            basis = f"From this test's own ratings. A difference's variance components are: {variances}."
            return Planner(own.by_rater, own.by_item, own.noise, typical.pairs), basis
    rescaled = "" if stretch == 1 else ", rescaled from 1–5, so only a rough guide"
    return typical, (
        f"From the variances of typical listening tests{rescaled}. Once a test has {_FEWEST_FOR_OWN} counted "
        f"raters on {_FEWEST_FOR_OWN} items, its own are used."
    )
