"""The upload page's forms."""

from collections.abc import Callable

from django import forms

from autometrics.errors import InputError
from autometrics.reading.batches.checkpoints import LAST_STEP
from autometrics.reading.batches.sources import LONGEST_SET, LONGEST_SYSTEM, item_pattern
from autometrics.reading.tables.encodings import stated_encoding
from autometrics.text.languages import language_code


class UploadForm(forms.Form):
    """What a batch and a benchmark's run both take."""

    system = forms.CharField(
        label="System name",
        required=False,
        max_length=200,
        help_text="For a batch with one system. Left empty, each system is named after its folder.",
    )
    language = forms.CharField(
        required=False,
        max_length=40,
        help_text="Such as en or zh, for items whose table does not say.",
    )
    new_version = forms.BooleanField(
        label="Import as a new version",
        required=False,
        help_text="For other audio under an existing system's name. The earlier version keeps its results.",
    )
    columns = forms.CharField(
        required=False,
        max_length=300,
        help_text="The fields of a table with no header, with _ for one to skip: id,_,text.",
    )
    encoding = forms.CharField(
        required=False, max_length=40, help_text="Such as cp949, if the text comes out garbled."
    )

    def clean_encoding(self) -> str:
        return self._checked("encoding", stated_encoding)

    def clean_language(self) -> str:
        return self._checked("language", language_code)

    def _checked(self, field: str, check: Callable[[str], str]) -> str:
        written = self.cleaned_data[field]
        try:
            return check(written) if written else ""
        except InputError as error:
            raise forms.ValidationError(str(error)) from error


class OptionsForm(UploadForm):
    test_set = forms.CharField(
        required=False,
        max_length=LONGEST_SET,
        help_text="Such as test-zh, if the study has several. Each has its own ids and its own figures.",
    )
    run = forms.CharField(
        label="Training run",
        required=False,
        max_length=LONGEST_SYSTEM,
        help_text="If the system is a checkpoint, to draw it on the run's curve.",
    )
    step = forms.IntegerField(
        required=False, min_value=0, max_value=LAST_STEP, help_text="The checkpoint's step in that run."
    )
    pattern = forms.CharField(
        label="Pattern of the audio's names",
        required=False,
        max_length=300,
        help_text="If files are not simply named after their items: {system}/*/gen_{item}_24k.wav. "
        "It may also hold {set}, {take}, {run} and {step}.",
    )
    field_order = ["system", "language", "new_version", "test_set", "run", "step", "pattern"]

    def clean_pattern(self) -> str:
        return self._checked("pattern", lambda written: item_pattern(written).written)


class StartForm(OptionsForm):
    """Announces an upload that the page's script sends in parts."""

    name = forms.CharField()
    size = forms.IntegerField(min_value=0)
    count = forms.IntegerField(min_value=1)
    is_folder = forms.BooleanField(required=False)


class ZipForm(OptionsForm):
    file = forms.FileField()
