"""The planner's form: the size of a test that stops early, and what a fixed size can find."""

import math
from dataclasses import replace
from typing import Any

from django import forms
from django.http import QueryDict

from annotation.listening.kinds.base import KINDS, kind_of
from annotation.listening.planning.designs import design_of
from annotation.listening.planning.question import answer, span_of, typical_variances
from annotation.listening.setup.forms import usual_systems
from annotation.listening.setup.item_choice import ItemChoice, language_of_sets
from annotation.listening.setup.lifecycle import save_draft, settle_draft
from annotation.listening.setup.sizing import earlier_variances, question_of
from annotation.models import ListeningTest, Study
from annotation.stats.looks import StoppingPlan
from annotation.studies.sets import set_names
from autometrics.errors import InputError

# A quarter of a point on a scale of 1 to 5.
_USUAL_DIFFERENCE = 1 / 16
_USUAL_SHARE = 0.1
_RATERS = (10, 15, 20, 30, 50, 100)
_ITEMS = (10, 20, 30, 50, 100, 200)
_MOST = 5000


class FixedSize:
    """What a test with one look can find. `asked` is the planner's cleaned data."""

    columns = _ITEMS

    def __init__(self, test: ListeningTest, asked: dict[str, Any]) -> None:
        self.difference, self.raters, self.items = asked["difference"], asked["raters"], asked["items"]
        kind, systems = kind_of(test), max(2, len(asked["systems"]))
        variances = earlier_variances(test, asked["set"]) or typical_variances(kind)
        planner = variances.among(systems, against_baseline=bool(test.baseline), compares=kind.compares)
        self.planner = replace(planner, items_per_rater=asked["items_per_rater"])
        self.basis = (
            f"{planner.basis}: raters {planner.by_rater:.3f}, items {planner.by_item:.3f} and noise "
            f"{planner.noise * planner.meetings:.3f}."
        )

    @property
    def sentences(self) -> list[str]:
        planner, wanted, raters, items = self.planner, self.difference, self.raters, self.items
        each = planner.items_per_rater
        share = f", {each} for each rater," if each and each < items else ""
        more_raters, more_items = planner.detectable(2 * raters, items), planner.detectable(raters, 2 * items)
        enough_items = planner.items_needed(wanted, raters)
        enough_raters = planner.raters_needed(wanted, items)
        return [
            f"{raters} raters on {items} items{share} can detect a difference of "
            f"{planner.detectable(raters, items):.2f}, and give a difference an interval of about "
            f"± {planner.half_width(raters, items):.2f}.",
            f"To detect {wanted:g} with {raters} raters takes {enough_items} items."
            if enough_items
            else f"With {raters} raters, no number of items is enough to detect {wanted:g}.",
            f"To detect {wanted:g} on {items} items takes {enough_raters} raters."
            if enough_raters
            else f"On {items} items, no number of raters is enough to detect {wanted:g}.",
            f"Twice the items and twice the raters help alike: either detects {more_items:.2f}."
            if round(more_items, 2) == round(more_raters, 2)
            else f"More {'items' if more_items < more_raters else 'raters'} help more: twice the items "
            f"detect {more_items:.2f}, and twice the raters detect {more_raters:.2f}.",
        ]

    @property
    def rows(self) -> list[tuple[int, list[tuple[float, float]]]]:
        """For each number of raters, and then of items: the detectable difference and the half-width."""
        find, width = self.planner.detectable, self.planner.half_width
        return [
            (raters, [(find(raters, items), width(raters, items)) for items in _ITEMS]) for raters in _RATERS
        ]


class PlannerForm(forms.Form):
    """Both answers are about the same set, systems and difference, and rest on the same variances."""

    kind = forms.ChoiceField(label="Kind of test", choices=lambda: [(k.key, k.name) for k in KINDS.values()])
    difference = forms.FloatField(label="Smallest difference that matters", min_value=0.001, max_value=100)
    hourly_rate = forms.FloatField(required=False, widget=forms.NumberInput({"placeholder": "Optional"}))
    budget = forms.FloatField(required=False, widget=forms.NumberInput({"placeholder": "Optional"}))
    raters = forms.IntegerField(min_value=2, max_value=_MOST)
    items = forms.IntegerField(min_value=2, max_value=_MOST)
    items_per_rater = forms.IntegerField(
        min_value=1, max_value=_MOST, required=False, widget=forms.NumberInput({"placeholder": "All"})
    )

    def __init__(self, study: Study, like: ListeningTest | None, asked: QueryDict) -> None:
        """Whatever is not `asked` is as in the test `like`."""
        self.study, sets = study, set_names(study)
        data = _usual(study, like, sets) | asked.dict()
        if "kind" in asked:  # a browser sends nothing for a list with no tick
            data["systems"] = asked.getlist("systems")
        super().__init__(data)
        self.fields["systems"] = forms.ModelMultipleChoiceField(
            study.systems.all(), widget=forms.CheckboxSelectMultiple, required=False
        )
        self.fields["baseline"] = forms.ModelChoiceField(
            study.systems.all(), label="Baseline or reference", required=False, empty_label="None"
        )
        choices = [(name, name or "Unnamed") for name in sets]
        self.fields["set"] = forms.ChoiceField(label="Test set", choices=choices, required=False)
        if len(sets) < 2:
            self.fields["set"].widget = forms.HiddenInput()

    def stopping_plan(self) -> StoppingPlan:
        test = self.draft()
        if len(self.cleaned_data["systems"]) < 2:
            raise InputError("Choose at least two systems.")
        systems, items = settle_draft(test, list(self.cleaned_data["systems"]), ItemChoice())
        return answer(question_of(test, systems, items))

    def save_draft(self) -> ListeningTest:
        """The test that `stopping_plan` describes."""
        test = self.draft()
        test.difference = self.stopping_plan().difference
        return save_draft(test, systems=list(self.cleaned_data["systems"]), items=ItemChoice())

    def draft(self) -> ListeningTest:
        data = self.cleaned_data
        role = "reference_system" if KINDS[data["kind"]].plays_reference_system else "baseline"
        return ListeningTest(
            study=self.study,
            name=f"Listening test {self.study.tests.count() + 1}",
            design=ListeningTest.Design.SEQUENTIAL,
            sets=[data["set"]] if any(set_names(self.study)) else [],
            **{name: data[name] for name in ("kind", "difference", "hourly_rate", "budget")},
            **{role: data["baseline"]},
        )


def _usual(study: Study, like: ListeningTest | None, sets: list[str]) -> dict[str, Any]:
    test = like or ListeningTest(study=study)
    kind = kind_of(test)
    systems = like.systems.filter(retired=False) if like else usual_systems(study)
    native = [name for name in sets if language_of_sets(study, [name]) == study.language]
    items = min(_MOST, max(2, like.items.count())) if like else 30
    own_items = math.ceil(items * design_of(test).clip_target(items) / test.target)
    difference = _USUAL_SHARE if kind.is_share or kind.is_keyed else _USUAL_DIFFERENCE * span_of(kind)
    return {
        "systems": [system.pk for system in systems],
        "kind": kind.key,
        "set": next(iter(test.sets or native or sets), ""),
        "baseline": test.baseline_id or test.reference_system_id,
        "difference": test.difference or float(f"{difference:.2g}"),
        "hourly_rate": test.hourly_rate,
        "budget": test.budget,
        "raters": max(2, test.target),
        "items": items,
        "items_per_rater": own_items if own_items < items else None,
    }
