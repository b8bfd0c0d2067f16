"""The upload page's forms."""

from collections.abc import Callable

from django import forms

from autometrics.errors import InputError
from autometrics.languages import language_code
from autometrics.manifests.sources import item_pattern
from autometrics.tables.encodings import stated_encoding

__all__ = ["OptionsForm", "StartForm", "ZipForm"]


class OptionsForm(forms.Form):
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
    pattern = forms.CharField(
        label="Pattern of the audio's names",
        required=False,
        max_length=300,
        help_text="If files are not simply named after their items: {system}/*/gen_{item}_24k.wav.",
    )
    columns = forms.CharField(
        required=False,
        max_length=300,
        help_text="The fields of a table with no header, with _ for one to skip: id,_,text.",
    )
    encoding = forms.CharField(
        required=False, max_length=40, help_text="Such as cp949, if the text comes out garbled."
    )

    def clean_pattern(self) -> str:
        return self._checked("pattern", lambda written: item_pattern(written).written)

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


class StartForm(OptionsForm):
    """Announces an upload that the page's script sends in parts."""

    name = forms.CharField()
    size = forms.IntegerField(min_value=0)
    count = forms.IntegerField(min_value=1)
    is_folder = forms.BooleanField(required=False)


class ZipForm(OptionsForm):
    file = forms.FileField()
