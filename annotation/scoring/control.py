"""Starting and steering a study's scoring."""

from collections.abc import Sequence, Set
from dataclasses import asdict
from typing import Any

from django.db import transaction

from annotation.models import Job, Score, ScoringSettings, Study, StudyMetric
from annotation.scoring.progress import ScoringProgress
from annotation.scoring.stored import metric_named
from annotation.scoring.worker import (
    dialogues_of,
    metric_keys,
    outputs_to_score,
    prompted_items,
    queue_scoring,
    scoring_jobs,
    settings_of,
)
from autometrics.metrics import DIALOGUE_METRICS, default_keys, find_metrics
from autometrics.options import Options, declared

_State = ScoringSettings.State
_LONG_SPEECH_SECONDS = 45


@transaction.atomic
def request_scoring(study: Study) -> None:
    """Have the workers score whatever is unscored, unless paused. Calling this again adds nothing."""
    _follow_the_items(study)
    has_work = ScoringProgress(study).pending or study.metrics.exclude(replacement=None).exists()
    if has_work and settings_of(study).state != _State.PAUSED:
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
        if row.metric not in metric_keys(study, settings):
            row.delete()
        elif _is_affected(row, changed):
            study.metrics.filter(pk=row.pk).update(outdated=True, replacement=None, problem="")
    settings.options = {name: value for name, value in chosen.items() if value != getattr(Options(), name)}
    settings.save()
    request_scoring(study)


def _is_affected(row: StudyMetric, changed: Set[str]) -> bool:
    """Whether these options may alter a recipe. Only a worker can tell for sure, and it may be paused."""
    changed = changed - {"judge_concurrency"} - (set() if row.language == "zh" else {"asr_zh"})
    parts = {declared(Options)[name].part for name in changed} | changed
    # A suite's recipe names the recogniser if the replies are spoken, and a speaker metric's for dialogues.
    if "recogniser" in parts and row.recipe and row.recipe.settings.keys() & {"asr", "turns_timed_by"}:
        return True
    read = metric_named(row.metric).option_parts
    return bool(parts if read is None else parts.intersection(read))


def pause_scoring(study: Study) -> None:
    """Stop after the chunk in hand, and stay stopped through later imports."""
    _set_state(study, _State.PAUSED)


def cancel_scoring(study: Study) -> None:
    """Stop after the chunk in hand. The next import or change of settings starts scoring again."""
    _set_state(study, _State.CANCELLED)


@transaction.atomic
def resume_scoring(study: Study) -> None:
    _set_state(study, _State.ON)
    request_scoring(study)


@transaction.atomic
def retry_scoring(study: Study) -> None:
    """Forget the failures and try them again."""
    wanted = [row.wanted for row in study.metrics.filter(imported=False) if row.wanted]
    Score.objects.filter(output__in=outputs_to_score(study), recipe__in=wanted, value=None).delete()
    resume_scoring(study)


@transaction.atomic
def score_here(study: Study) -> None:
    """Score under the study's own settings. Imported scores stay in force until those are complete."""
    imported = study.metrics.filter(imported=True, metric__in=settings_of(study).metrics)
    imported.update(imported=False, outdated=True, problem="")
    resume_scoring(study)


def _follow_the_items(study: Study) -> None:
    """Until someone chooses the metrics, a study gets those that its texts, prompts and timings call for."""
    settings = settings_of(study)
    if settings.metrics_chosen or study.suite:
        return
    prompted, of_voices = prompted_items(study), []
    if dialogues_of(study).exists():
        of_voices = list(DIALOGUE_METRICS)
    elif prompted.exists():
        is_long = prompted.filter(outputs__audio__seconds__gt=_LONG_SPEECH_SECONDS).exists()
        of_voices = ["ss", "ss_worst"] if is_long else ["ss"]
    mandarin = study.items.filter(language="zh").values_list("text", flat=True)
    is_timed = outputs_to_score(study).filter(synthesis__isnull=False).exists()
    metrics = default_keys(mandarin, of_voices, is_timed=is_timed)
    if metrics != settings.metrics:
        ScoringSettings.objects.update_or_create(study=study, defaults={"metrics": metrics})
        study.metrics.filter(imported=False).exclude(metric__in=metrics).delete()


@transaction.atomic
def _set_state(study: Study, state: str) -> None:
    ScoringSettings.objects.update_or_create(study=study, defaults={"state": state})
    if state != _State.ON:
        scoring_jobs(study).filter(status=Job.Status.WAITING).delete()


ACTIONS = {
    "pause": (pause_scoring, "paused"),
    "resume": (resume_scoring, "resumed"),
    "cancel": (cancel_scoring, "cancelled"),
    "retry": (retry_scoring, "retried"),
    "here": (score_here, "started here"),
}
"""By the name in a page's or the API's address: what to do, and how the log tells it."""
