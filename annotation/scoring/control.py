"""Starting and steering a study's scoring."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.db.models import Q

from annotation.models import Job, Score, ScoringSettings, Study
from annotation.scoring.affected_recipes import is_reached
from annotation.scoring.progress import scoring_progress
from annotation.scoring.worker import metric_keys, outputs_to_score, queue_scoring, scoring_jobs, settings_of
from autometrics.metrics import DEFAULT_METRICS, find_metrics
from autometrics.options import Options

_State = ScoringSettings.State


@transaction.atomic
def request_scoring(study: Study) -> None:
    """Have the workers score whatever is unscored, unless paused. Calling this again adds nothing."""
    _follow_the_items(study)
    if settings_of(study).state != _State.PAUSED and scoring_progress(study).pending:
        _set_state(study, _State.ON)
        study.metrics.update(problem="")
        queue_scoring(study)


@transaction.atomic
def configure_scoring(study: Study, *, metrics: Sequence[str] | None = None, **options: Any) -> None:
    """Choose the metrics, and any of `Options`. Scores made otherwise stay, under their own recipe."""
    settings, _ = ScoringSettings.objects.get_or_create(study=study)
    if metrics is not None:
        settings.metrics = [metric.key for metric in find_metrics(metrics)] if metrics else []
        settings.metrics_chosen = True
    before, chosen = asdict(Options(**settings.options)), asdict(Options(**settings.options | options))
    changed = {name for name, value in chosen.items() if value != before[name]}
    # The worker settles these recipes again, and keeps the scores of those that come out the same.
    for row in study.metrics.filter(imported=False).select_related("recipe"):
        if row.metric not in metric_keys(study, settings) or is_reached(row, changed):
            row.delete()
    settings.options = {name: value for name, value in chosen.items() if value != getattr(Options(), name)}
    settings.save()
    request_scoring(study)


def pause_scoring(study: Study) -> None:
    """Stop after the chunk in hand, and stay stopped through later imports."""
    _stop(study, _State.PAUSED)


def cancel_scoring(study: Study) -> None:
    """Stop after the chunk in hand. The next import or change of settings starts scoring again."""
    _stop(study, _State.CANCELLED)


@transaction.atomic
def resume_scoring(study: Study) -> None:
    _set_state(study, _State.ON)
    request_scoring(study)


@transaction.atomic
def retry_scoring(study: Study) -> None:
    """Forget the failures and try them again."""
    in_force = study.metrics.filter(imported=False).values("recipe")
    Score.objects.filter(output__in=outputs_to_score(study), recipe__in=in_force, value=None).delete()
    resume_scoring(study)


@transaction.atomic
def score_here(study: Study) -> None:
    """Put the study's own settings in force in place of imported scores, which are kept apart."""
    study.metrics.filter(imported=True, metric__in=settings_of(study).metrics).delete()
    resume_scoring(study)


def _follow_the_items(study: Study) -> None:
    """Until someone chooses the metrics, a study whose items have a voice to match gets similarity."""
    settings = settings_of(study)
    if settings.metrics_chosen or study.suite:
        return
    prompted = (
        Q(prompt_audio__isnull=False) | Q(prompt_embedding__isnull=False) | Q(speaker_prompts__isnull=False)
    )
    metrics = [*DEFAULT_METRICS, *(["ss"] if study.items.filter(prompted).exists() else [])]
    if metrics != settings.metrics:
        ScoringSettings.objects.update_or_create(study=study, defaults={"metrics": metrics})
        study.metrics.filter(imported=False).exclude(metric__in=metrics).delete()


@transaction.atomic
def _stop(study: Study, state: str) -> None:
    _set_state(study, state)
    scoring_jobs(study).filter(status=Job.Status.WAITING).delete()


def _set_state(study: Study, state: str) -> None:
    ScoringSettings.objects.update_or_create(study=study, defaults={"state": state})


ACTIONS = {
    "pause": (pause_scoring, "paused"),
    "resume": (resume_scoring, "resumed"),
    "cancel": (cancel_scoring, "cancelled"),
    "retry": (retry_scoring, "retried"),
    "here": (score_here, "started here"),
}
"""By the name in a page's or the API's address: what to do, and how the log tells it."""
