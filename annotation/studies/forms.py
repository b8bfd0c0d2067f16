from django import forms

from annotation.models import Study, System
from autometrics.errors import InputError
from autometrics.text.languages import language_code


class StudyForm(forms.ModelForm[Study]):
    language = forms.CharField(
        initial="en",
        max_length=40,
        help_text="A name or a code, such as English, en or zh. Only its native speakers' ratings count.",
    )

    class Meta:
        model = Study
        fields = ["name", "language", "description"]
        widgets = {"description": forms.Textarea({"rows": 3})}
        help_texts = {"name": "Raters never see it.", "description": "Optional."}

    def clean_language(self) -> str:
        try:
            return language_code(self.cleaned_data["language"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from error


class RenameForm(forms.ModelForm[Study]):
    """Not the language: raters have been counted or turned away by it."""

    class Meta(StudyForm.Meta):
        fields = ["name", "description"]


class SystemForm(forms.ModelForm[System]):
    class Meta:
        model = System
        fields = ["name", "run", "step", "retired"]
        labels = {"retired": "Retired: keep its results, but do not score it or offer it for new tests"}
        help_texts = {
            "name": "Later batches must use the new name to add to this system.",
            "run": "Only for a checkpoint: its training run. Checkpoints are drawn against their steps.",
        }

    def clean(self) -> None:
        if self.errors:
            return
        run, step = self.cleaned_data["run"], self.cleaned_data["step"]
        if bool(run) == (step is None):
            self.add_error("step" if run else "run", "A checkpoint needs both a run and a step.")

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        others = self.instance.study.systems.exclude(pk=self.instance.pk)
        # Reports tell systems apart by their labels.
        if System(name=name, version=self.instance.version).label in {other.label for other in others}:
            raise forms.ValidationError("Another system in this study has that name.")
        return name
