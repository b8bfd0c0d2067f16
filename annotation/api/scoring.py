"""A study's automatic metrics: progress, settings, steering and results."""

from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request

from annotation.api.base import Routes, checked, record
from annotation.form_parts import api_fields
from annotation.models import Study
from annotation.reports.current import source_of
from annotation.results.joining import results_of
from annotation.scoring import control
from annotation.scoring.forms import SettingsForm, saved_settings
from annotation.scoring.progress import ScoringProgress
from annotation.studies import audit
from autometrics.metrics import find_metrics
from autometrics.options import Options

routes = Routes("Scoring")
_STEP = OpenApiParameter("step", str, "path", enum=list(control.ACTIONS))
_SYSTEM = OpenApiParameter("system", description="Only the system with this label.")


class ScoringSerializer(serializers.Serializer[ScoringProgress]):
    state = serializers.CharField(help_text="on, paused or cancelled.")
    active = serializers.BooleanField(source="is_active", help_text="A job is waiting or running.")
    total = serializers.IntegerField(help_text="One for each metric of each output.")
    pending = serializers.IntegerField(help_text="0 once scoring has finished.")
    failed = serializers.IntegerField()
    problems = serializers.ListField(child=serializers.CharField(), help_text="What stops a metric.")


class ScoringSettingsSerializer(serializers.Serializer[dict[str, Any]]):
    metrics = serializers.ListField(child=serializers.CharField(), help_text="Such as cer and dnsmos.")
    audio_judge_test = serializers.IntegerField(
        write_only=True, help_text="The id of a listening test, whose questions replace the rubric."
    )

    def get_fields(self) -> dict[str, Any]:
        return {**super().get_fields(), **api_fields(Options)}


class ResultSerializer(serializers.Serializer[dict[str, Any]]):
    system = serializers.CharField()
    set = serializers.CharField(source="test_set", help_text="Blank for items in no named test set.")
    metric = serializers.CharField()
    language = serializers.CharField()
    unit = serializers.CharField()
    lower_is_better = serializers.BooleanField(allow_null=True)
    recipe = serializers.CharField(help_text="The model and settings, in words.")
    mean = serializers.FloatField(allow_null=True)
    low = serializers.FloatField(allow_null=True, help_text="With `high`, the mean's 95% interval.")
    high = serializers.FloatField(allow_null=True)
    pooled = serializers.FloatField(allow_null=True, help_text="An error rate over all the text.")
    p50 = serializers.FloatField(allow_null=True, help_text="The median of a time, such as ttfa.")
    p95 = serializers.FloatField(allow_null=True, help_text="The 95th percentile of a time.")
    totals = serializers.DictField(help_text="The metric's own further figures, such as win_rate.")
    n = serializers.IntegerField(help_text="Items scored. The takes of an item are averaged first.")
    missing = serializers.IntegerField()
    failed = serializers.IntegerField()
    pending = serializers.IntegerField()
    takes = serializers.DictField(allow_null=True, help_text="With several, their number and spread.")


@routes("GET scoring/", ScoringSerializer())
def get_scoring(request: Request, study: Study) -> ScoringProgress:
    """How far scoring has come."""
    return ScoringProgress(study)


@routes("GET scoring/settings/", ScoringSettingsSerializer(), admins_only=True)
def get_scoring_settings(request: Request, study: Study) -> dict[str, Any]:
    """The metrics and models in force. For admins."""
    return saved_settings(study)


@routes("PATCH scoring/settings/", ScoringSettingsSerializer(), body=ScoringSettingsSerializer)
def change_scoring_settings(request: Request, study: Study, given: dict[str, Any]) -> dict[str, Any]:
    """Change the settings that you name. Earlier scores stay, under their own recipe."""
    if given.get("metrics"):  # its refusal lists the choices, which the form's does not
        given["metrics"] = [metric.key for metric in find_metrics(given["metrics"])]
    form = checked(SettingsForm(saved_settings(study) | given, study))
    unnamed = {} if "metrics" in given else {"metrics": None}
    control.configure_scoring(study, **form.cleaned_data | unnamed)
    record(request, study, "changed settings", "scoring", audit.changes(form))
    return saved_settings(study)


@routes("GET scoring/results/", ResultSerializer(many=True), parameters=[_SYSTEM])
def list_scoring_results(request: Request, study: Study) -> list[dict[str, Any]]:
    """One row for each test set, system, metric and language, under the settings in force."""
    wanted = request.query_params.get("system")
    if wanted and wanted not in (system.label for system in study.systems.all()):
        raise NotFound(f"There is no system '{wanted}'.")
    return [
        {**vars(result.measure), **asdict(summary), "test_set": result.test_set, "system": system}
        | {"metric": result.measure.key, "recipe": result.measure.description}
        for result in results_of(source_of(study)).scored
        if result.was_tried and not result.measure.suite
        for system, summary in (result.among([wanted]) if wanted else result).estimates.items()
    ]


@routes("POST scoring/<slug:step>/", ScoringSerializer(), parameters=[_STEP])
def steer_scoring(request: Request, study: Study, step: str) -> ScoringProgress:
    """`pause` lasts through later imports, and `cancel` until the next one. `retry` tries the failures
    again. `here` puts the study's own settings in force in place of imported scores."""
    if step not in control.ACTIONS:
        raise NotFound(f"Choose one of: {', '.join(control.ACTIONS)}.")
    take, taken = control.ACTIONS[step]
    take(study)
    record(request, study, taken, "scoring")
    return ScoringProgress(study)
