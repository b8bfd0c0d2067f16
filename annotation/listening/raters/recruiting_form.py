"""The settings of recruiting, which stay editable after a test is frozen."""

from typing import Any

from django import forms

from annotation.models import ListeningTest


def _code_field(label: str, help_text: str) -> forms.RegexField:
    return forms.RegexField(
        r"^[A-Za-z0-9][A-Za-z0-9_-]*\Z",
        label=label,
        help_text=help_text,
        max_length=64,
        required=False,
        strip=True,
        error_messages={"invalid": "Give the code alone, such as C1A2B3C4, without the address around it."},
    )


class RecruitingForm(forms.ModelForm[ListeningTest]):
    open_link_cap = forms.IntegerField(
        label="Most raters by the open link",
        help_text="Empty means no limit. Those who are turned away or withdraw give their place back.",
        min_value=1,
        max_value=1_000_000,
        required=False,
    )
    completion_code = _code_field(
        "Completion code", "Copy it from Prolific. Without one, each rater gets a code of their own."
    )
    screen_out_code = _code_field(
        "Screen-out code", "Prolific's code for those whom the screening turns away."
    )

    class Meta:
        model = ListeningTest
        fields = ["open_link_cap", "completion_code", "screen_out_code"]

    def clean(self) -> dict[str, Any]:
        code = self.cleaned_data.get("screen_out_code")
        if code and code == self.cleaned_data.get("completion_code"):
            self.add_error("screen_out_code", "Use a different code, or those turned away count as finished.")
        return self.cleaned_data

    def apply(self) -> None:
        """Saves these fields alone, so that it cannot undo an opening or closing made meanwhile."""
        self.instance.save(update_fields=self.Meta.fields)
