from typing import Any

from django import forms

from annotation.models import Study


class ArchiveForm(forms.Form):
    archive = forms.FileField(help_text="The .zip from another installation's “Export an archive” page.")


class DeletionForm(forms.Form):
    name = forms.CharField(
        label="To confirm, type the study's name", widget=forms.TextInput({"autocomplete": "off"})
    )

    def __init__(self, *args: Any, study: Study) -> None:
        super().__init__(*args)
        self._study = study

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name.split() != self._study.name.split():
            raise forms.ValidationError("That is not this study's name. Nothing was deleted.")
        return name
