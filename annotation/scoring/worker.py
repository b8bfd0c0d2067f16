"""Scoring a study on the workers, a chunk at a time: local models first, then calls to remote services."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

from django.conf import settings as django_settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.lookups import Exact

from annotation.jobs.queue import Queue, enqueue
from annotation.models import Item, Job, Output, Score, ScoringSettings, SpeakerPrompt, Study, StudyMetric
from annotation.models import Recipe as StoredRecipe
from annotation.scoring.stored import (
    earlier_transcripts,
    metric_named,
    sample_of,
    score_row,
    store_recipe,
    stored_audio,
    suite_metric_key,
)
from annotation.scoring.worker_cache import SharedCache, fetch_sound, interruptible
from autometrics.asr.base import clips_per_chunk
from autometrics.errors import ModelError
from autometrics.metrics.base import Metric
from autometrics.metrics.timing import TIMINGS, timed_like
from autometrics.options import Options
from autometrics.reading.batches.contents import Turn
from autometrics.recipes import Recipe
from autometrics.samples import Sample, StoredAudio
from autometrics.scoring.engine import chunk_size, in_stages, same_take, score_chunk
from autometrics.suites import find_suite
from autometrics.suites.scoring import SuiteMetric
from autometrics.toolkit import Toolkit

# A job then goes to the back of the queue, so that a large study does not hold up the others.
_TURN_SECONDS = 30


class _Shard(NamedTuple):
    """The items whose primary keys leave this remainder."""

    remainder: int
    divisor: int


_WHOLE = _Shard(0, 1)


def settings_of(study: Study) -> ScoringSettings:
    return ScoringSettings.objects.filter(study=study).first() or ScoringSettings(study_id=study.pk)


def metric_keys(study: Study, settings: ScoringSettings) -> list[str]:
    """A benchmark's rule is always among them."""
    return [suite_metric_key(study), *settings.metrics] if study.suite else list(settings.metrics)


def outputs_to_score(study: Study) -> QuerySet[Output]:
    return Output.objects.filter(system__study=study, system__retired=False)


def dialogues_of(study: Study) -> QuerySet[Item]:
    return study.items.filter(Exists(SpeakerPrompt.objects.filter(item=OuterRef("pk"))))


def prompted_items(study: Study) -> QuerySet[Item]:
    return study.items.filter(Q(prompt_audio__isnull=False) | Q(prompt_embedding__isnull=False))


def items_measured(study: Study, metric: Metric) -> QuerySet[Item] | None:
    """None stands for all of them. Similarity passes over a test set with no prompts, if another has some."""
    if metric.only_dialogues:
        return dialogues_of(study)
    if metric.only_instructed:
        return study.items.exclude(instruction="")
    if metric.stage != "speaker":
        return None
    sets = set((prompted_items(study) | dialogues_of(study)).values_list("test_set", flat=True).distinct())
    return study.items.filter(test_set__in=sets) if sets else None


def outputs_measured(study: Study, metric: Metric) -> Q:
    """A filter, which is empty for all of them."""
    if metric.only_timed:
        return Q(synthesis__isnull=False)
    return Q() if (items := items_measured(study, metric)) is None else Q(item__in=items)


def scoring_jobs(study: Study) -> QuerySet[Job]:
    return study.jobs.filter(handler__in=["score_study", "call_services"])


@transaction.atomic
def queue_scoring(study: Study, queue: Queue = Queue.MODELS, shard: _Shard = _WHOLE) -> None:
    arguments: dict[str, Any] = {"study_id": study.pk} | ({} if shard == _WHOLE else {"shard": list(shard)})
    # A running job is not enough: it may already have looked for work.
    waiting = scoring_jobs(study).filter(queue=queue, status=Job.Status.WAITING)
    if arguments not in waiting.values_list("arguments", flat=True):
        handler = "call_services" if queue == Queue.API else "score_study"
        enqueue(handler, queue=queue, study=study, **arguments)


def score_study(study_id: int, shard: Sequence[int] = ()) -> None:
    """With several scoring workers, a study's job becomes one job for each, on a shard of the items."""
    count = django_settings.SCORING_SHARDS
    if shard or count == 1:
        _take_turn(study_id, Queue.MODELS, _Shard(*shard) if shard else _WHOLE)
    elif study := Study.objects.filter(pk=study_id).first():
        for remainder in range(count):
            queue_scoring(study, shard=_Shard(remainder, count))


def call_services(study_id: int) -> None:
    _take_turn(study_id, Queue.API)


@interruptible()
def _take_turn(study_id: int, queue: Queue, shard: _Shard = _WHOLE) -> None:
    study = Study.objects.filter(pk=study_id).first()
    if study is None or not (settings := settings_of(study)).is_on:
        return
    options = Options.of_study(settings.options)
    if any(timing.key in settings.metrics for timing in TIMINGS):
        timed = outputs_to_score(study).order_by().values_list("synthesis__concurrency", flat=True)
        options = timed_like(options, timed.distinct())
    dialogue_languages = set(dialogues_of(study).values_list("language", flat=True))
    toolkit = Toolkit(SharedCache(study), options, dialogue_languages)
    turn_ends = time.monotonic() + _TURN_SECONDS
    for _ in _work(study, _metrics(study, settings), toolkit, queue, shard):
        now = settings_of(study)
        if not now.is_on:
            return
        if (now.options, now.metrics) != (settings.options, settings.metrics):
            queue_scoring(study)
            return
        if time.monotonic() > turn_ends:
            queue_scoring(study, queue, shard)
            return


def _metrics(study: Study, settings: ScoringSettings) -> list[Metric]:
    chosen = [metric_named(key) for key in settings.metrics]
    if not study.suite:
        return chosen
    spoken = Output.objects.filter(system__study=study, audio__isnull=False).exists()
    return [SuiteMetric(find_suite(study.suite), spoken=spoken), *chosen]


def _work(
    study: Study, metrics: Sequence[Metric], toolkit: Toolkit, queue: Queue, shard: _Shard
) -> Iterator[None]:
    """This queue's share. It yields after storing each chunk."""
    remote = [metric for metric in metrics if metric.calls_api]
    local = [metric for metric in metrics if not metric.calls_api]
    for stage in [[metric] for metric in remote] if queue == Queue.API else in_stages(local):
        yield from _score_stage(study, stage, toolkit, shard)
    # One job does it all, so it knows when the services can start.
    if remote and queue == Queue.MODELS and shard.remainder == 0:
        yield from _transcribe_for(study, remote, toolkit)
        queue_scoring(study, Queue.API)


def _score_stage(study: Study, stage: Sequence[Metric], toolkit: Toolkit, shard: _Shard) -> Iterator[None]:
    for language in _languages(study):
        covering = [metric for metric in stage if metric.covers(language)]
        if language not in toolkit.dialogue_languages:
            covering = [metric for metric in covering if not metric.only_dialogues]
        rows = {metric: _settle_recipe(study, metric, language, toolkit) for metric in covering}
        size = chunk_size(stage, toolkit)
        while usable := {metric: row for metric, row in rows.items() if not row.problem}:
            unscored = _unscored(study, language, list(usable.values())).values_list("pk", flat=True)
            chunk = list(unscored.filter(Exact(F("item_id") % shard.divisor, shard.remainder))[:size])
            for metric, row in usable.items():
                if chunk:
                    _score_and_store(metric, row, chunk, toolkit)
                _replace_if_complete(row)
            if not chunk:
                break
            yield


def _transcribe_for(study: Study, remote: Sequence[Metric], toolkit: Toolkit) -> Iterator[None]:
    """Leave the transcripts in the cache, so that the worker that waits on services needs no model."""
    cache, size = cast(SharedCache, toolkit.cache), clips_per_chunk()
    for language in _languages(study):
        rows = [_settle_recipe(study, metric, language, toolkit) for metric in remote]
        reading = [row for row, metric in zip(rows, remote, strict=True) if not metric.listens]
        if usable := [row for row in reading if not row.problem]:
            unscored = _unscored(study, language, usable)
            # A suite grades what a reply says aloud, even if it came with a text.
            hashes = (unscored if study.suite else unscored.filter(text="")).values_list("audio", flat=True)
            audios = [StoredAudio(sha256, fetch_sound) for sha256 in hashes if sha256]
            for start in range(0, len(audios), size):
                before = cache.writes
                try:
                    toolkit.transcripts(audios[start : start + size], language)
                except ModelError:  # the metric meets it again, and stores it as the reason
                    break
                if cache.writes > before:  # or a turn could end before it reached anything new
                    yield


def _languages(study: Study) -> list[str]:
    return sorted(outputs_to_score(study).values_list("item__language", flat=True).distinct())


def _settle_recipe(study: Study, metric: Metric, language: str, toolkit: Toolkit) -> StudyMetric:
    recipe, problem = None, ""
    try:
        recipe = store_recipe(metric, language, metric.recipe(language, toolkit), study)
    except ModelError as error:
        problem = str(error)
    with transaction.atomic():
        row, _ = StudyMetric.objects.select_for_update().get_or_create(
            study=study, metric=metric.key, language=language
        )
        row.problem = problem
        if row.imported:  # the gaps must not be filled with unlike scores
            row.problem = "" if row.recipe == recipe else "imported under another recipe"
        elif recipe:
            waits = row.recipe not in (None, recipe) and _has_values(study, row.recipe)
            row.recipe, row.replacement = (row.recipe, recipe) if waits else (recipe, None)
            row.outdated = False
        row.save()
    return row


def _replace_if_complete(row: StudyMetric) -> None:
    """Until then the report keeps the earlier scores. So it does if every new one failed."""
    new, study = row.replacement, row.study
    if new and not _unscored(study, row.language, [row]).exists() and _has_values(study, new):
        row.recipe, row.replacement = new, None
        StudyMetric.objects.filter(pk=row.pk, replacement=new).update(recipe=new, replacement=None)


def _has_values(study: Study, recipe: StoredRecipe | None) -> bool:
    return Score.objects.filter(recipe=recipe, output__system__study=study, value__isnull=False).exists()


def _unscored(study: Study, language: str, rows: Sequence[StudyMetric]) -> QuerySet[Output]:
    unscored = Q()
    for row in rows:
        lacks_it = ~Q(Exists(Score.objects.filter(output=OuterRef("pk"), recipe=row.wanted)))
        unscored |= lacks_it & outputs_measured(study, metric_named(row.metric))
    outputs = outputs_to_score(study).filter(unscored, item__language=language).select_related("item")
    # Item by item, so that a report read midway compares the systems on the same items.
    return outputs.order_by("item_id", "system_id")


def _score_and_store(metric: Metric, row: StudyMetric, chunk: Sequence[int], toolkit: Toolkit) -> None:
    stored = row.wanted
    assert stored is not None  # a row without one has a problem
    outputs = list(_unscored(row.study, row.language, [row]).filter(pk__in=chunk))
    heard, against = earlier_transcripts(outputs, stored), toolkit.options.audio_judge_against
    samples = []
    for output in outputs:
        sample = replace(sample_of(output), transcript=heard.get(output.pk))
        samples.append(_with_context(sample, output, against) if metric.listens else sample)
    try:
        outcomes = score_chunk(metric, Recipe(stored.settings, stored.description), samples, toolkit)
    except ModelError as error:
        row.problem = str(error)
        StudyMetric.objects.filter(pk=row.pk).update(problem=row.problem)
        return
    scores = [score_row(out.pk, stored, outcome) for out, outcome in zip(outputs, outcomes, strict=True)]
    with transaction.atomic():
        # An import may have been undone meanwhile. Under this lock, no other can be.
        list(Study.objects.select_for_update(no_key=True).filter(pk=row.study_id))
        present = Output.objects.filter(pk__in=[output.pk for output in outputs], system__study=row.study_id)
        kept = set(present.values_list("pk", flat=True))
        Score.objects.bulk_create([each for each in scores if each.output_id in kept], ignore_conflicts=True)


def _with_context(sample: Sample, output: Output, against: str) -> Sample:
    """Adds the item's earlier turns, and its clip from the system `against`."""
    turns = tuple(
        Turn(turn.speaker, turn.text, stored_audio(turn.audio_id)) for turn in output.item.turns.all()
    )
    others = output.item.outputs.exclude(audio=None).select_related("system") if against else ()
    rivals = {each.take: stored_audio(each.audio_id) for each in others if each.system.label == against}
    return replace(sample, turns=turns, rival_audio=same_take(rivals, output.take))
