from typing import Any

from django import forms

from annotation.scoring.score_tables import DIRECTIONS
from autometrics.asr import PRECISIONS
from autometrics.errors import InputError
from autometrics.judge.default import DEFAULT_JUDGE
from autometrics.judge.rubrics import parse_rubric
from autometrics.metrics import all_metrics
from autometrics.text import NORMALISERS

__all__ = ["ScoresForm", "SettingsForm"]


def _model_field(label: str, default: str) -> forms.CharField:
    widget = forms.TextInput({"placeholder": default})
    return forms.CharField(label=label, required=False, max_length=500, widget=widget)


class SettingsForm(forms.Form):
    """The judge's address is not here: whoever could set it could collect the worker's key."""

    metrics = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        choices=lambda: [(metric.key, metric.label) for metric in all_metrics()],
    )
    asr = _model_field("Recogniser", "openai/whisper-large-v3")
    asr_zh = _model_field("Recogniser for Mandarin", "the one above if set, else funasr/paraformer-zh")
    normaliser = forms.ChoiceField(
        choices=[(name, name) for name in NORMALISERS],
        help_text="seed is Seed-TTS-Eval's. lenient also forgives other ways of writing the same speech.",
    )
    keep_markup = forms.BooleanField(
        required=False,
        help_text="Counts tags such as [laughter] and <break/> as speech. Raters never see them.",
    )
    precision = forms.ChoiceField(
        choices=[(name, name) for name in PRECISIONS],
        help_text="Anything but float32 can change transcripts.",
    )
    speaker = _model_field("Speaker model", "microsoft/wavlm-base-plus-sv")
    utmos = _model_field("UTMOS checkpoint", "the published one, fetched once")
    judge_model = _model_field("Judge model", DEFAULT_JUDGE)
    judge_repeats = forms.IntegerField(
        min_value=1, max_value=20, help_text="Over 1 shows the judge's spread."
    )
    judge_concurrency = forms.IntegerField(label="Judge requests at a time", min_value=1, max_value=64)
    judge_rubric = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 5}),
        help_text="Paste a rubric file to replace the built-in ones.",
    )

    def clean_judge_rubric(self) -> str:
        text: str = self.cleaned_data["judge_rubric"].replace("\r\n", "\n")
        try:
            if text:
                parse_rubric(text)
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
        return text

    def model_fields(self) -> list[Any]:
        return [field for field in self if field.name != "metrics"]


class ScoresForm(forms.Form):
    file = forms.FileField()
    tool = forms.CharField(
        label="For a table: the tool and its version",
        required=False,
        max_length=200,
        help_text="The report names it. Scores from different tools are never averaged.",
    )
    better = forms.ChoiceField(
        label="For a table: which is better", choices=[(name, name.capitalize()) for name in DIRECTIONS]
    )
