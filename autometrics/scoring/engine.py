"""The steps of scoring that the command and the worker share."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from autometrics.errors import InputError, ModelError
from autometrics.metrics.base import Metric, Summary, failure_from
from autometrics.recipes import Recipe
from autometrics.samples import AudioFile, Failure, Measurement, Outcome, Sample, StoredAudio
from autometrics.toolkit import Toolkit


def chunk_size(stage: Sequence[Metric], toolkit: Toolkit) -> int:
    try:
        return max(metric.chunk_size(toolkit) for metric in stage)
    except ModelError:  # each metric reports this for itself
        return 1


def in_stages(metrics: Sequence[Metric]) -> list[list[Metric]]:
    """Group the metrics that share a model. Finish one group before the next, or models load in turn.

    Recognition comes first, since the speaker metrics find a dialogue's turns by it."""
    stages: dict[str, list[Metric]] = {}
    for metric in sorted(metrics, key=lambda metric: metric.stage != "asr"):
        stages.setdefault(metric.stage, []).append(metric)
    return list(stages.values())


def score_chunk(metric: Metric, recipe: Recipe, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
    """One outcome per sample, from the cache where it can be. Raises ModelError; failures are not cached."""
    errors = [sample.synthesis.get("error") for sample in samples]
    rest = iter(_scored(metric, recipe, [s for s in samples if "error" not in s.synthesis], toolkit))
    return [
        next(rest) if error is None else Failure(f"The model gave no output. {error}") for error in errors
    ]


def _scored(metric: Metric, recipe: Recipe, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
    if not metric.worth_caching:
        return metric.measure_all(samples, toolkit)
    outcomes: dict[int, Outcome] = {}
    uncached: dict[int, str] = {}
    for index, sample in enumerate(samples):
        try:
            inputs = list(metric.inputs(sample))
            key, cached = toolkit.recall(
                "score", metric.key, recipe, inputs, made_from=_heard(metric, sample, inputs)
            )
        except InputError as error:
            outcomes[index] = failure_from(error)
            continue
        if cached:
            outcomes[index] = Measurement(*cached)
        else:
            uncached[index] = key
    measured = metric.measure_all([samples[index] for index in uncached], toolkit)
    for (index, key), outcome in zip(uncached.items(), measured, strict=True):
        outcomes[index] = outcome
        if isinstance(outcome, Measurement):
            toolkit.cache.put(key, [outcome.value, dict(outcome.details)])
    return [outcomes[index] for index in range(len(samples))]


def _heard(metric: Metric, sample: Sample, inputs: Sequence[str]) -> Iterator[AudioFile | StoredAudio]:
    """The audio that a score is made from. A metric that listens gives one hash for all that it hears."""
    for audio in (
        sample.audio,
        sample.prompt_audio,
        sample.rival_audio,
        *(turn.audio for turn in sample.turns),
    ):
        with suppress(InputError):  # audio that cannot be read is among no score's inputs
            if audio and (metric.listens or audio.sha256 in inputs):
                yield audio


def summarise(metric: Metric, outcomes: Sequence[Outcome], *, missing: int, pending: int = 0) -> Summary:
    """Sum up one system's outcomes, which must all come from one recipe."""
    measurements = [outcome for outcome in outcomes if isinstance(outcome, Measurement)]
    summary = metric.estimate(measurements) if measurements else Summary()
    return replace(summary, missing=missing, failed=len(outcomes) - len(measurements), pending=pending)
