"""The scoring card on a study's page, its settings, and uploading scores."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET

from annotation.form_parts import as_path, errors_on
from annotation.imports.score_files import import_score_file
from annotation.imports.score_tables import DIRECTIONS, import_score_table
from annotation.models import Score, ScoringSettings, Study
from annotation.models.ordering import Natural
from annotation.pages.navigation import render_page
from annotation.scoring import control
from annotation.scoring.forms import SettingsForm
from annotation.scoring.progress import ScoringProgress
from annotation.scoring.worker import outputs_to_score
from annotation.studies import audit
from annotation.studies.access import admin_action, study_admin, study_member
from autometrics.scoring.score_file import is_score_file

_FAILURES_SHOWN = 50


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


def panel_context(study: Study) -> dict[str, Any]:
    """What scoring/_panel.html needs besides `study` and `can_edit`."""
    progress = ScoringProgress(study)
    failures = Score.objects.filter(
        output__in=outputs_to_score(study),
        recipe__in=[row.wanted for row in study.metrics.all() if row.wanted],
        value=None,
    )
    reasons = failures.values("output__system__name", "output__system__version", "output__item__key", "error")
    ordered = reasons.distinct().order_by(Natural("output__system__name"), Natural("output__item__key"))
    return {
        "scoring": progress,
        "scoring_failures": ordered[:_FAILURES_SHOWN],
        "scoring_failures_shown": _FAILURES_SHOWN,
    }


@require_GET
@study_member
def panel(request: HttpRequest, study: Study) -> HttpResponse:
    return render_page(request, study, "scoring/_panel.html", **panel_context(study))


@admin_action
def act(request: HttpRequest, study: Study, action: str) -> HttpResponse:
    if action not in control.ACTIONS:
        raise Http404
    carry_out, done = control.ACTIONS[action]
    carry_out(study)
    audit.record(study, request.user, done, "scoring")
    messages.info(request, _what_follows(study))
    return redirect(study)


@study_admin
def edit_settings(request: HttpRequest, study: Study) -> HttpResponse:
    form = SettingsForm(request.POST or None, study)
    if form.is_valid():
        untouched = {} if "metrics" in form.changed_data else {"metrics": None}
        control.configure_scoring(study, **form.cleaned_data | untouched)
        audit.record(study, request.user, "changed settings", "scoring", audit.changes(form))
        messages.success(request, f"The scoring settings are saved. {_what_follows(study)}")
        return redirect(study)
    return render(request, "scoring/settings.html", {"study": study, "form": form})


@study_admin
def upload_scores(request: HttpRequest, study: Study) -> HttpResponse:
    form = ScoresForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        file = form.cleaned_data.pop("file")
        with errors_on(form, "file"):
            with as_path(file) as path:
                if is_score_file(path):
                    imported = import_score_file(study, path, name=file.name)
                else:
                    imported = import_score_table(study, path, name=file.name, **form.cleaned_data)
            audit.record(study, request.user, "imported scores", "scoring", file.name)
            messages.success(request, str(imported))
            for warning in imported.warnings:
                messages.warning(request, warning)
            return redirect(study)
    return render(request, "scoring/upload.html", {"study": study, "form": form})


def _what_follows(study: Study) -> str:
    progress = ScoringProgress(study)
    if not progress.pending:
        return "Nothing is left to score." if progress.total else "There is nothing to score yet."
    if progress.state != ScoringSettings.State.ON:
        return f"Scoring is {progress.state}. Scores that wait until it goes on: {progress.pending:,}."
    return " ".join(progress.problems) or f"Scores queued for the workers: {progress.pending:,}."
