"""How far a study's scoring has come."""

from collections.abc import Iterator

from django.db.models import Count, QuerySet

from annotation.models import Job, Output, Score, ScoringSettings, Study, StudyMetric
from annotation.scoring.stored import metric_named, metric_of
from annotation.scoring.worker import (
    metric_keys,
    outputs_measured,
    outputs_to_score,
    scoring_jobs,
    settings_of,
)
from annotation.studies.sets import outputs_expected
from autometrics.options import Options
from autometrics.text.languages import language_name
from autometrics.toolkit import choose_recogniser


class MetricProgress:
    """One metric in one language. `row` is unsaved until a worker has seen it."""

    def __init__(
        self, row: StudyMetric, settings: ScoringSettings, counts: tuple[int, int], outputs: int, missing: int
    ) -> None:
        recipe, (tried, self.scored) = row.wanted, counts
        self.failed, self.pending = tried - self.scored, outputs - tried
        self.outputs, self.missing, self.imported = outputs, missing, row.imported
        self.label = (metric_of(recipe) if recipe else metric_named(row.metric)).label
        self.language_name = language_name(row.language)
        self.description = recipe.description if recipe else ""
        if not recipe and row.metric in ("cer", "wer"):  # named before any worker has settled the recipe
            options = Options.of_study(settings.options)
            self.description = choose_recogniser(options.asr, row.language, options.asr_zh)
        self.meanwhile = row.recipe.description if row.recipe and row.recipe != recipe else ""
        """The recipe that stays in force until these scores are complete, if it is another."""
        self.can_score_here = row.imported and row.metric in settings.metrics
        self.problem = "" if row.imported else row.problem
        if row.imported and self.pending and (row.problem or not self.can_score_here):
            otherwise = ", or score here instead" if self.can_score_here else ""
            self.problem = (
                f"The {self.label} scores in {self.language_name} were imported, under a recipe not used "
                f"here. Outputs that lack one: {self.pending:,}. Upload their scores{otherwise}."
            )


class ScoringProgress:
    def __init__(self, study: Study) -> None:
        # Jobs are read first: read last, one that ends meanwhile would leave stale counts looking final.
        jobs = scoring_jobs(study)
        statuses = set(jobs.values_list("status", flat=True).distinct())
        self.is_active = bool(statuses & {Job.Status.WAITING, Job.Status.RUNNING})
        self.has_started = Job.Status.RUNNING in statuses
        stopped = _stopped_job(jobs.order_by("pk"))

        settings = settings_of(study)
        self.state, self.metrics = settings.state, list(_of_each_metric(study, settings))
        self.can_score_here = any(each.can_score_here for each in self.metrics)
        self.problems = list(dict.fromkeys(each.problem for each in self.metrics if each.problem))
        if stopped:
            self.problems.append(f"The worker stopped: {stopped.error}")
        self.total = sum(each.outputs for each in self.metrics)
        self.pending = sum(each.pending for each in self.metrics)
        self.failed = sum(each.failed for each in self.metrics)
        self.done = self.total - self.pending


def _of_each_metric(study: Study, settings: ScoringSettings) -> Iterator[MetricProgress]:
    outputs, expected = outputs_to_score(study), outputs_expected(study)
    systems = list(study.systems.filter(retired=False).values_list("pk", flat=True))
    rows, counts = study.metrics.select_related("recipe", "replacement"), _counts(outputs)
    for language, in_language in sorted(outputs.values_list("item__language").annotate(Count("pk"))):
        missing = sum(expected[system, language] for system in systems) - in_language
        in_force = {row.metric: row for row in rows if row.language == language}
        chosen = [key for key in metric_keys(study, settings) if metric_named(key).covers(language)]
        for key in dict.fromkeys([*chosen, *(key for key, row in in_force.items() if row.imported)]):
            row = in_force.get(key) or StudyMetric(metric=key, language=language)
            some = outputs_measured(study, metric_named(key))
            if count := outputs.filter(some, item__language=language).count() if some else in_language:
                own = _counts(outputs.filter(some)) if some else counts
                tried = own.get(row.wanted.pk) if row.wanted else None
                yield MetricProgress(row, settings, tried or (0, 0), count, missing)


def _counts(outputs: QuerySet[Output]) -> dict[int, tuple[int, int]]:
    """By recipe, those tried and those scored. Joining the items too can take PostgreSQL many minutes."""
    scores = Score.objects.filter(output__in=outputs).values_list("recipe")
    return {recipe: (tried, scored) for recipe, tried, scored in scores.annotate(Count("pk"), Count("value"))}


def _stopped_job(jobs: QuerySet[Job]) -> Job | None:
    """The last job if it failed, or else a failed shard of the last scoring."""
    if (last := jobs.last()) is None or last.status == Job.Status.FAILED:
        return last
    split = jobs.filter(handler="score_study").exclude(arguments__has_key="shard").last() or last
    return jobs.filter(handler="score_study", status=Job.Status.FAILED, pk__gt=split.pk).last()
