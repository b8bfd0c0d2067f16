"""Between the library's metrics, recipes and outcomes and the rows that keep them."""

from collections.abc import Sequence

from django.db.models import Exists, OuterRef, QuerySet

from annotation.models import Output, Recipe, Score, Study
from annotation.scoring.worker_cache import fetch_sound
from autometrics import recipes
from autometrics.metrics import all_metrics
from autometrics.metrics.base import Metric, UnusableMetric, facts_of
from autometrics.metrics.error_rates import recogniser_settings
from autometrics.reading.batches.contents import SpeakerPrompt
from autometrics.samples import Failure, Outcome, Sample, StoredAudio
from autometrics.storing import storable
from autometrics.suites import SUITES, find_suite
from autometrics.suites.data import BenchItem
from autometrics.suites.scoring import SuiteMetric, bench_item

SUITE_PREFIX = "bench:"
_ERROR_RATES = ("cer", "wer", "mer", "pinyin")


def metric_named(key: str, label: str = "", unit: str = "", lower_is_better: bool | None = None) -> Metric:
    """The installed metric, or else one with these facts: a study's scores outlive a plug-in."""
    if key.startswith(SUITE_PREFIX) and (suite := key.removeprefix(SUITE_PREFIX)) in SUITES:
        return SuiteMetric(find_suite(suite), spoken=False)
    installed = (metric for metric in all_metrics() if metric.key == key)
    return next(installed, None) or UnusableMetric(key, label or key, unit, lower_is_better)


def suite_metric_key(study: Study) -> str:
    return f"{SUITE_PREFIX}{study.suite}"


def metric_of(recipe: Recipe) -> Metric:
    return metric_named(recipe.metric, recipe.label, recipe.unit, recipe.lower_is_better)


def reported_scores(study: Study) -> QuerySet[Score]:
    """Those in force and those that they replaced. None is of a metric that is off, or still to come."""
    is_on = study.metrics.filter(metric=OuterRef("metric"), language=OuterRef("language"))
    unfinished = study.metrics.exclude(replacement=None).values("replacement")
    reported = Recipe.objects.filter(Exists(is_on)).exclude(pk__in=unfinished)
    return Score.objects.filter(recipe__in=reported, output__system__study=study)


def store_recipe(metric: Metric, language: str, recipe: recipes.Recipe, study: Study | None = None) -> Recipe:
    """A study keeps the row that it has scores under, even if that calls the same weights by another name."""
    stored = Recipe.objects.filter(metric=metric.key, language=language).order_by("-pk") if study else []
    alike = [row for row in stored if not recipes.differences(row.settings, recipe.settings)]
    if study and any(row.fingerprint != recipe.fingerprint for row in alike):
        in_force = set(study.metrics.values_list("recipe", flat=True))
        for row in sorted(alike, key=lambda row: row.pk not in in_force):
            if row.scores.filter(output__system__study=study).exists():
                return row
    return Recipe.objects.get_or_create(
        fingerprint=recipe.fingerprint,
        metric=metric.key,
        language=language,
        defaults={"settings": dict(recipe.settings), "description": recipe.description, **facts_of(metric)},
    )[0]


def stored_audio(sha256: str | None) -> StoredAudio | None:
    return StoredAudio(sha256, fetch_sound) if sha256 else None


def sample_of(output: Output) -> Sample:
    item = output.item
    prompts = item.speaker_prompts.all() if item.script else ()
    return Sample(
        language=item.language,
        text=item.text,
        audio=stored_audio(output.audio_id),
        prompt_audio=stored_audio(item.prompt_audio_id),
        prompt_embedding=item.prompt_embedding or None,
        speaker_prompts=tuple(
            SpeakerPrompt(each.speaker, each.text, StoredAudio(each.audio_id, fetch_sound))
            for each in prompts
        ),
        instruction=item.instruction,
        tags=tuple(item.tags),
        question=item.question,
        reference=item.reference,
        facts=item.facts,
        reply=output.text,
        synthesis=output.synthesis or {},
    )


def earlier_transcripts(outputs: Sequence[Output], recipe: Recipe) -> dict[int, str]:
    """By output id: what the same recogniser heard, in scores that counted errors another way.

    A study from an archive has these, though not the cache that they came from.
    """
    if recipe.metric not in _ERROR_RATES:
        return {}
    earlier = Score.objects.filter(output__in=outputs, recipe__metric__in=_ERROR_RATES)
    return {
        output: details["transcript"]
        for output, settings, details in earlier.values_list("output", "recipe__settings", "details")
        if isinstance(details.get("transcript"), str)
        and not recipes.differences(recogniser_settings(settings), recogniser_settings(recipe.settings))
    }


def score_row(output_id: int, recipe: Recipe, outcome: Outcome) -> Score:
    result = {"error": storable(outcome.reason)} if isinstance(outcome, Failure) else {"value": outcome.value}
    return Score(output_id=output_id, recipe=recipe, details=storable(dict(outcome.details)), **result)


def bench_items(study: Study) -> dict[int, BenchItem]:
    """By the item's id, in the order of the data. Their audio is in storage, so they have no path."""
    return {item.pk: bench_item(item, item.key, item.file_name) for item in study.items.order_by("pk")}
