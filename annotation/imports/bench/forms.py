from typing import Any

from django import forms

from annotation.imports.forms import OptionsForm
from annotation.models import Study
from autometrics.suites import SUITES


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class _FilesField(forms.FileField):
    widget = _FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        return list(filter(None, (clean_one(file) for file in data or [None])))


def _inside_field(label: str) -> forms.CharField:
    return forms.CharField(label=label, required=False, max_length=200)


class RunForm(OptionsForm):
    """A study that has its suite already needs only the responses."""

    offered = ("language", "new_version", "columns", "encoding")
    system = forms.CharField(label="Model name", max_length=200)
    suite = forms.ChoiceField(choices=[("", "Choose one"), *((key, key) for key in SUITES)])
    dataset = _FilesField(
        label="Data", help_text="The suite's file or files, or a zip of its folder. Input audio is optional."
    )
    responses = _FilesField(
        required=False,
        help_text="A table, id-and-text lines, or a zip of a run's folder or of spoken replies. "
        "Leave it empty if the predictions are inside the data.",
    )
    data_inside = _inside_field("The data's file or folder")
    responses_inside = _inside_field("The responses' file or folder")

    def __init__(self, *args: Any, study: Study, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_version"].help_text = "For other responses under an existing model's name."
        if study.suite:
            del self.fields["suite"]
            self.fields["dataset"].required = False
            self.fields[
                "dataset"
            ].help_text = "Only to add items or input audio, or if it holds the predictions."
