"""The form for a study's metrics and models. It can copy a listening test's questions to the audio judge."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from django import forms

from annotation.form_parts import errors_on, form_fields
from annotation.listening.kinds.base import KINDS, kind_of, questions_of
from annotation.models import ListeningTest, Study
from annotation.scoring.worker import settings_of
from autometrics.judge.rubrics import Hears, check_rubric, choose_audio_rubric
from autometrics.metrics import all_metrics
from autometrics.options import Options


def saved_settings(study: Study) -> dict[str, Any]:
    settings = settings_of(study)
    return {"metrics": settings.metrics, **asdict(Options(**settings.options))}


class SettingsForm(forms.Form):
    metrics = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        choices=lambda: [(metric.key, metric.label) for metric in all_metrics()],
    )
    audio_judge_test: "forms.ModelChoiceField[ListeningTest]" = forms.ModelChoiceField(
        None,
        label="Copy the questions of",
        required=False,
        empty_label="No test: keep the rubric below",
        help_text="Replaces the rubric with this test's questions and scale, as they are now.",
    )

    def __init__(self, data: Mapping[str, Any] | None, study: Study) -> None:
        super().__init__(data, initial=saved_settings(study))
        self.fields |= form_fields(Options)
        # The judge picks no option, and hears no prompt beside a pair.
        kinds = [key for key, kind in KINDS.items() if not kind.answers]
        self._study, self._tests = study, study.tests.filter(kind__in=kinds).order_by("-pk")
        self.fields["audio_judge_test"].queryset = self._tests  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        chosen = self.cleaned_data
        test, against = chosen.pop("audio_judge_test", None), chosen.get("audio_judge_against", "")
        for name in "judge_rubric", "audio_judge_rubric":
            chosen[name] = chosen.get(name, "").replace("\r\n", "\n")
        # A benchmark's worker checks its own placeholders.
        items = () if self._study.suite else self._study.items.values_list("instruction", "tags")
        with errors_on(self, "judge_rubric"):
            check_rubric("judge", chosen["judge_rubric"], items)
        rubric = chosen["audio_judge_rubric"]
        is_on = "audio_judge" in chosen.get("metrics", ())
        if is_on and not (test or rubric):
            test = next((each for each in self._tests if not against or kind_of(each).compares), None)
        if test:
            chosen |= (copied := _options_from_test(test, against))
            # The log of changes lists what is stored, which the choice of test is not.
            changed = [name for name in self.changed_data if name != "audio_judge_test"]
            self.changed_data = list(dict.fromkeys([*changed, *copied]))
        with errors_on(self, "audio_judge_rubric"):
            if is_on or rubric:
                choose_audio_rubric(chosen["audio_judge_rubric"], chosen.get("audio_judge_against", ""))
            check_rubric("audio_judge", chosen["audio_judge_rubric"], items)
        labels = [system.label for system in self._study.systems.all()]
        if is_on and against and not test and against not in labels:
            self.add_error(
                "audio_judge_against", f"There is no such system. Choose from: {', '.join(labels)}."
            )
        return chosen

    def model_fields(self) -> list[Any]:
        return [field for field in self if field.name != "metrics" and "audio_judge" not in field.name]

    def audio_judge_fields(self) -> list[Any]:
        fields = [field for field in self if "audio_judge" in field.name]
        return sorted(fields, key=lambda field: field.name != "audio_judge_model")


def _options_from_test(test: ListeningTest, against: str) -> dict[str, str]:
    """A copy of its questions as they stand, so that a later test or edit never starts paid requests.

    Of a pair, the other system is `against` if the test has it, else the baseline, else its first."""
    kind, questions = kind_of(test), questions_of(test)
    hears, other = Hears.PROMPT if kind.plays_prompt else Hears.CLIP, ""
    if kind.compares:
        labels = [system.label for system in test.systems.all()]
        usual = test.baseline.label if test.baseline else next(iter(labels), "")
        hears, other = Hears.PAIR, against if against in labels else usual
    elif kind.plays_reference_system:
        hears, other = Hears.REFERENCE, test.reference_system.label if test.reference_system else ""
    keys = [question.key for question in questions]
    facts = {
        "name": test.name.strip() or kind.name,
        "version": 1,
        "scale": [kind.low, kind.high],
        "hears": hears,
        "headline": [key for key in keys if key in kind.headline] or keys[:1],
    }
    lines = [*(f"{name} = {_toml(value)}" for name, value in facts.items()), "", "[questions]"]
    for question in questions:
        labels = [f"{value}: {label}." for value, label in question.labels.items() if label]
        text = " ".join([question.text or question.heading, *labels])
        lines.append(f"{_toml(question.key)} = {_toml(text)}")
    return {"audio_judge_rubric": "\n".join(lines), "audio_judge_against": other}


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", " ")
