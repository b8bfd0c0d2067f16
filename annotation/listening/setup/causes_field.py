from django import forms

from annotation.listening.marks import check_causes
from autometrics.errors import InputError


class CausesField(forms.Field):
    """A list, which a page shows and sends as lines."""

    widget = forms.Textarea({"rows": 6})

    def prepare_value(self, value: object) -> object:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: object) -> list[str]:
        text = forms.CharField(required=False).clean(self.prepare_value(value))
        causes = [" ".join(line.split()) for line in text.splitlines() if line.strip()]
        try:
            check_causes(causes)
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
        return causes
