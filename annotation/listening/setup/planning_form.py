"""Planning a test from the question that it must answer."""

from dataclasses import replace
from typing import Any

from django import forms

from annotation.listening.kinds.base import KINDS, kind_of
from annotation.listening.kinds.questions import default_questions
from annotation.listening.planning.question import Plan, answer, span_of
from annotation.listening.setup.forms import TestForm, usual_systems
from annotation.listening.setup.item_choice import ItemChoice, choose_items
from annotation.listening.setup.sizing import question_of, shared_items
from annotation.models import ListeningTest, Study, System
from annotation.studies.sets import set_names
from autometrics.errors import InputError

# A quarter of a point on a scale of 1 to 5.
_USUAL_DIFFERENCE = 1 / 16
_USUAL_SHARE = 0.1


class PlanningForm(forms.Form):
    prefix = "ask"
    plan: Plan

    systems = forms.ModelMultipleChoiceField(
        System.objects.none(),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least two systems."},
    )
    kind = forms.ChoiceField(label="Kind of test", choices=lambda: [(k.key, k.name) for k in KINDS.values()])
    test_set = forms.ChoiceField(required=False)
    baseline = forms.ModelChoiceField(
        System.objects.none(), label="Baseline, or MUSHRA's reference", required=False, empty_label="None"
    )
    difference = forms.FloatField(label="Smallest difference that matters")
    hourly_rate = forms.FloatField(required=False, widget=forms.NumberInput({"placeholder": "Optional"}))
    budget = forms.FloatField(required=False, widget=forms.NumberInput({"placeholder": "Optional"}))

    def __init__(self, study: Study, like: ListeningTest | None, asked: Any) -> None:
        """Until something is `asked`, it answers for a test `like` that one."""
        self.study, sets = study, set_names(study)
        is_asked = any(name.startswith(f"{self.prefix}-") for name in asked)
        usual = {self.add_prefix(name): value for name, value in _usual(study, like, sets).items()}
        super().__init__(asked if is_asked else usual)
        for name in ("systems", "baseline"):
            field = self.fields[name]
            assert isinstance(field, forms.ModelChoiceField)
            field.queryset = study.systems.all()
        test_set = self.fields["test_set"]
        assert isinstance(test_set, forms.ChoiceField)
        test_set.choices = [(name, name or "Unnamed") for name in sets]
        if len(sets) < 2:
            test_set.widget = forms.HiddenInput()

    def clean(self) -> None:
        if self.errors:
            return
        data, test = self.cleaned_data, self._draft(self.cleaned_data["difference"])
        systems = list(data["systems"])
        try:
            items = shared_items(systems, choose_items(test, systems, ItemChoice()))
            question = question_of(test, systems, items)
            self.plan = answer(replace(question, hourly_rate=data["hourly_rate"], budget=data["budget"]))
        except InputError as error:
            raise forms.ValidationError(str(error)) from error

    def draft_form(self) -> TestForm:
        """The draft's own form, filled in so that sending it makes the test that was planned."""
        form = TestForm(instance=self._draft(self.plan["difference"]), auto_id=False)
        form.initial.update({"mode": "all", "systems": list(self.cleaned_data["systems"])})
        return form

    def _draft(self, difference: float) -> ListeningTest:
        data = self.cleaned_data
        role = "reference_system" if KINDS[data["kind"]].hidden_reference else "baseline"
        return ListeningTest(
            study=self.study,
            kind=data["kind"],
            design=ListeningTest.Design.SEQUENTIAL,
            difference=difference,
            sets=[data["test_set"]] if any(set_names(self.study)) else [],
            questions=default_questions(data["kind"], self.study.language),
            **{role: data["baseline"]},
        )


def _usual(study: Study, like: ListeningTest | None, sets: list[str]) -> dict[str, Any]:
    kind = kind_of(like or ListeningTest())
    systems = like.systems.filter(retired=False) if like else usual_systems(study)
    difference = _USUAL_SHARE if kind.is_share else float(f"{_USUAL_DIFFERENCE * span_of(kind):.2g}")
    return {
        "systems": [system.pk for system in systems],
        "kind": kind.key,
        "test_set": next(iter(like.sets if like and like.sets else sets), ""),
        "baseline": (like.baseline_id or like.reference_system_id) if like else None,
        "difference": (like and like.difference) or difference,
    }
