"""How far a study's scoring has come."""

from dataclasses import dataclass

from django.db.models import Count, QuerySet

from annotation.models import Job, Score, ScoringSettings, Study
from annotation.scoring.stored import metric_named, metric_of
from annotation.scoring.worker import (
    metric_keys,
    outputs_measured,
    outputs_to_score,
    scoring_jobs,
    settings_of,
)
from annotation.studies.sets import outputs_expected
from autometrics.asr import choose_recogniser
from autometrics.options import Options
from autometrics.text.languages import language_name


@dataclass(frozen=True)
class MetricProgress:
    label: str
    language_name: str
    description: str
    meanwhile: str
    """The recipe that stays in force until these scores are complete, if it is another."""
    outputs: int
    scored: int
    failed: int
    missing: int
    imported: bool

    @property
    def pending(self) -> int:
        return self.outputs - self.scored - self.failed


@dataclass(frozen=True)
class Progress:
    metrics: list[MetricProgress]
    problems: list[str]
    is_active: bool
    has_started: bool
    state: str
    can_score_here: bool

    @property
    def total(self) -> int:
        return sum(metric.outputs for metric in self.metrics)

    @property
    def pending(self) -> int:
        return sum(metric.pending for metric in self.metrics)

    @property
    def failed(self) -> int:
        return sum(metric.failed for metric in self.metrics)

    @property
    def done(self) -> int:
        return self.total - self.pending


def scoring_progress(study: Study) -> Progress:
    # Jobs are read first: read last, one that ends meanwhile would leave stale counts looking final.
    jobs = scoring_jobs(study)
    statuses = set(jobs.values_list("status", flat=True).distinct())
    is_active = bool(statuses & {Job.Status.WAITING, Job.Status.RUNNING})
    stopped = _stopped_job(jobs.order_by("pk"))

    settings = settings_of(study)
    outputs = outputs_to_score(study)
    in_force = {
        (row.metric, row.language): row for row in study.metrics.select_related("recipe", "replacement")
    }
    expected = outputs_expected(study)
    systems = list(study.systems.filter(retired=False).values_list("pk", flat=True))
    metrics, problems = [], []
    for language, in_language in sorted(outputs.values_list("item__language").annotate(Count("pk"))):
        missing = sum(expected[system, language] for system in systems) - in_language
        imported = [row.metric for row in in_force.values() if row.imported and row.language == language]
        chosen = [key for key in metric_keys(study, settings) if metric_named(key).covers(language)]
        for key in dict.fromkeys([*chosen, *imported]):
            row, some = in_force.get((key, language)), outputs_measured(study, metric_named(key))
            own, recipe = outputs.filter(some, item__language=language), row.wanted if row else None
            if not (total := own.count() if some else in_language):
                continue
            stored = Score.objects.filter(output__in=own, recipe=recipe)
            tried, scored = stored.aggregate(Count("pk"), Count("value")).values()
            metrics.append(
                MetricProgress(
                    label=(metric_of(recipe) if recipe else metric_named(key)).label,
                    language_name=language_name(language),
                    description=recipe.description if recipe else _chosen_model(key, settings, language),
                    meanwhile=row.recipe.description if row and row.recipe and row.recipe != recipe else "",
                    outputs=total,
                    scored=scored,
                    failed=tried - scored,
                    missing=missing,
                    imported=key in imported,
                )
            )
            if row and row.imported:
                if tried < total and (row.problem or key not in settings.metrics):
                    problems.append(_unfilled(metrics[-1], can_score_here=key in settings.metrics))
            elif row and row.problem:
                problems.append(row.problem)
    if stopped:
        problems.append(f"The worker stopped: {stopped.error}")
    return Progress(
        metrics,
        list(dict.fromkeys(problems)),
        is_active,
        has_started=Job.Status.RUNNING in statuses,
        state=settings.state,
        can_score_here=any(row.imported and row.metric in settings.metrics for row in in_force.values()),
    )


def _stopped_job(jobs: QuerySet[Job]) -> Job | None:
    """The last job if it failed, or else a failed shard of the last scoring."""
    if (last := jobs.last()) is None or last.status == Job.Status.FAILED:
        return last
    split = jobs.filter(handler="score_study").exclude(arguments__has_key="shard").last() or last
    return jobs.filter(handler="score_study", status=Job.Status.FAILED, pk__gt=split.pk).last()


def _unfilled(metric: MetricProgress, *, can_score_here: bool) -> str:
    otherwise = ", or score here instead" if can_score_here else ""
    return (
        f"The {metric.label} scores in {metric.language_name} were imported, under a recipe not used here. "
        f"Outputs that lack one: {metric.pending:,}. Upload their scores{otherwise}."
    )


def _chosen_model(metric: str, settings: ScoringSettings, language: str) -> str:
    """Names the recogniser before any worker has settled the recipe."""
    options = Options(**settings.options)
    return choose_recogniser(options.asr, language, options.asr_zh) if metric in ("cer", "wer") else ""
