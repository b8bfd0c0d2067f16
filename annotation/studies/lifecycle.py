"""Making, changing and finding studies."""

import itertools
import math
import time
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.utils import timezone
from django.utils.text import slugify

from annotation.jobs.queue import Queue
from annotation.jobs.runner import requeue_expired, run_due
from annotation.models import Membership, Study, System
from annotation.outages import BusyError
from autometrics.errors import InputError
from autometrics.text.languages import language_code


@transaction.atomic
def create_study(*, name: str, language: str, admin: User | None = None, **fields: Any) -> Study:
    study = Study.objects.create(name=name, slug=free_slug(name), language=language_code(language), **fields)
    if admin is not None:
        Membership.objects.create(study=study, user=admin, role=Membership.Role.ADMIN)
    return study


def find_study(name: str) -> Study | None:
    """Look a study up as a command names it: by the slug in its address, or by its name."""
    if study := Study.objects.filter(slug=name).first():
        return study
    named = list(Study.objects.filter(name__iexact=name))
    if len(named) > 1:
        slugs = ", ".join(study.slug for study in named)
        raise InputError(f"Several studies are called '{name}'. Use one of these instead: {slugs}.")
    return named[0] if named else None


def claim_name(name: str) -> bool:
    """Whether no study has this name. If so, none can claim it until the transaction ends."""
    if connection.vendor == "postgresql":  # SQLite has one writer at a time
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtext(lower(%s)))", [name])
    return find_study(name) is None


def get_study(name: str) -> Study:
    if study := find_study(name):
        return audio_checked(study, patience=math.inf)
    known = ", ".join(Study.objects.order_by("slug").values_list("slug", flat=True)) or "none yet"
    raise InputError(f"There is no study '{name}'. The studies here are: {known}.")


def audio_checked(study: Study, patience: float = 2) -> Study:
    """No score is given out before the audio that an earlier version misread is found, worker or none."""
    unfinished = study.jobs.filter(handler="reread_audio", finished_at=None)
    # One that is put off until the audio is back in storage must not lock the study.
    unfinished = unfinished.exclude(attempts=0, not_before__gt=timezone.now())
    ends = time.monotonic() + patience
    while job := unfinished.first():
        if time.monotonic() > ends:
            raise BusyError("This study has scores from an earlier version, so its audio is being checked.")
        requeue_expired()
        run_due(Queue.MEDIA, pk=job.pk)
        time.sleep(0.05)
    return study


def free_slug(name: str) -> str:
    stem = slugify(name, allow_unicode=True)[:70] or "study"
    candidates = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(slug for slug in candidates if not Study.objects.filter(slug=slug).exists())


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
