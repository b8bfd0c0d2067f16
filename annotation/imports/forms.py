"""The forms that upload a batch or a benchmark run."""

from collections.abc import Callable
from typing import Any

from django import forms

from annotation.form_parts import form_fields, naming_fields
from annotation.models import Study
from autometrics.errors import InputError
from autometrics.options import LONGEST_SYSTEM, BatchOptions
from autometrics.reading.patterns import item_pattern
from autometrics.reading.tables.text import stated_encoding
from autometrics.suites import SUITES
from autometrics.text.languages import language_code

_CHECKS: dict[str, Callable[[str], str]] = {
    "language": language_code,
    "pattern": lambda written: item_pattern(written).written,
    "encoding": stated_encoding,
}


class OptionsForm(forms.Form):
    offered: tuple[str, ...] = ()
    """The names of the options that the form has, if not all."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields = form_fields(BatchOptions, *self.offered) | self.fields

    def clean(self) -> None:
        for name, check in _CHECKS.items():
            try:
                if written := self.cleaned_data.get(name):
                    self.cleaned_data[name] = check(written)
            except InputError as error:
                self.add_error(name, naming_fields(str(error), self))


class StartForm(OptionsForm):
    """Announces an upload that the page's script sends in parts."""

    name = forms.CharField()
    size = forms.IntegerField(min_value=0)
    count = forms.IntegerField(min_value=1)
    is_folder = forms.BooleanField(required=False)


class ZipForm(OptionsForm):
    file = forms.FileField()


class RunOptionsForm(OptionsForm):
    offered = ("system", "language", "new_version", "columns", "encoding")
    system = forms.CharField(label="Model name", max_length=LONGEST_SYSTEM)
    suite = forms.ChoiceField(choices=[("", "Choose one"), *((key, key) for key in SUITES)])
    data_inside = forms.CharField(label="The data's file or folder", required=False, max_length=200)
    responses_inside = forms.CharField(label="The responses' file or folder", required=False, max_length=200)


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class _FilesField(forms.FileField):
    widget = _FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        return list(filter(None, (clean_one(file) for file in data or [None])))


class RunForm(RunOptionsForm):
    """A study that has its suite already needs only the responses."""

    dataset = _FilesField(
        label="Data", help_text="The suite's file or files, or a zip of its folder. Input audio is optional."
    )
    responses = _FilesField(
        required=False,
        help_text="A table, id-and-text lines, or a zip of a run's folder or of spoken replies. "
        "Leave it empty if the predictions are inside the data.",
    )

    def __init__(self, *args: Any, study: Study, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if study.suite:
            suite, dataset = self.fields["suite"], self.fields["dataset"]
            suite.disabled, suite.initial, dataset.required = True, study.suite, False
            dataset.help_text = "Only to add items or input audio, or if it holds the predictions."
