from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from django import forms

from annotation.form_parts import errors_on, form_fields
from annotation.listening.kinds.base import kind_of
from annotation.models import ListeningTest, Study
from annotation.scoring.audio_judge import options_from_test, tests_to_copy
from annotation.scoring.worker import settings_of
from autometrics.errors import InputError
from autometrics.judge.rubrics import parse_rubric
from autometrics.metrics import all_metrics, find_metrics
from autometrics.metrics.audio_judge.rubrics import choose_rubric
from autometrics.metrics.judge_score import check_rubrics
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
        self._study, self._tests = study, tests_to_copy(study)
        self.fields["audio_judge_test"].queryset = self._tests  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        chosen = self.cleaned_data
        test, against = chosen.pop("audio_judge_test", None), chosen.get("audio_judge_against", "")
        chosen["audio_judge_rubric"] = rubric = chosen.get("audio_judge_rubric", "").replace("\r\n", "\n")
        is_on = "audio_judge" in chosen.get("metrics", ())
        if is_on and not (test or rubric):
            test = next((each for each in self._tests if not against or kind_of(each).compares), None)
        if test:
            chosen |= (copied := options_from_test(test, against))
            # The log of changes lists what is stored, which the choice of test is not.
            changed = [name for name in self.changed_data if name != "audio_judge_test"]
            self.changed_data = list(dict.fromkeys([*changed, *copied]))
        with errors_on(self, "audio_judge_rubric"):
            if is_on or rubric:
                choose_rubric(chosen["audio_judge_rubric"], chosen.get("audio_judge_against", ""))
        labels = [system.label for system in self._study.systems.all()]
        if is_on and against and not test and against not in labels:
            self.add_error(
                "audio_judge_against", f"There is no such system. Choose from: {', '.join(labels)}."
            )
        self._check_placeholders()
        return chosen

    def _check_placeholders(self) -> None:
        """A study with no items yet may get any. A benchmark's worker checks its own."""
        if self._study.suite or not self._study.items.exists():
            return
        for metric in find_metrics(["judge", "audio_judge"]):
            field = f"{metric.key}_rubric"
            with errors_on(self, field):
                options = Options(**{field: self.cleaned_data.get(field, "")})
                check_rubrics([metric], options, self._study.items.values_list("instruction", "tags"))

    def clean_judge_rubric(self) -> str:
        text: str = self.cleaned_data["judge_rubric"].replace("\r\n", "\n")
        try:
            if text:
                parse_rubric(text)
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
        return text

    def model_fields(self) -> list[Any]:
        return [field for field in self if field.name != "metrics" and "audio_judge" not in field.name]

    def audio_judge_fields(self) -> list[Any]:
        return sorted(
            (field for field in self if "audio_judge" in field.name),
            key=lambda field: field.name != "audio_judge_model",
        )
