"""The upload page's forms."""

from collections.abc import Callable
from typing import Any

from django import forms

from annotation.option_fields import form_fields
from autometrics.errors import InputError
from autometrics.options import BatchOptions
from autometrics.reading.batches.sources import item_pattern
from autometrics.reading.tables.text import stated_encoding
from autometrics.text.languages import language_code


class OptionsForm(forms.Form):
    offered: tuple[str, ...] = ()
    """The names of the options that the form has, if not all."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields = form_fields(BatchOptions, *self.offered) | self.fields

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
