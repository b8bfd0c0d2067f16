"""The steps of scoring that the command and the worker share."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from autometrics.errors import InputError, ModelError
from autometrics.metrics.base import Metric, failure_from
from autometrics.ordering import group_values, natural_order
from autometrics.recipes import Recipe
from autometrics.samples import Audio, Failure, Measurement, Outcome, Sample
from autometrics.toolkit import Toolkit

_Output = TypeVar("_Output")


def chunk_size(stage: Sequence[Metric], toolkit: Toolkit) -> int:
    try:
        return max(metric.chunk_size(toolkit) for metric in stage)
    except ModelError:  # each metric reports this for itself
        return 1


def in_stages(metrics: Sequence[Metric]) -> list[list[Metric]]:
    """Group the metrics that share a model. Finish one group before the next, or models load in turn.

    Recognition comes first, since the speaker metrics find a dialogue's turns by it."""
    in_order = sorted(metrics, key=lambda metric: metric.stage != "asr")
    return list(group_values((metric.stage, metric) for metric in in_order).values())


def score_chunk(metric: Metric, recipe: Recipe, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
    """One outcome per sample, from the cache where it can be. Raises ModelError; failures are not cached."""
    # A sample that is still to be measured has its key in the place of an outcome.
    known = [_known(metric, recipe, sample, toolkit) for sample in samples]
    due = [place for place, each in enumerate(known) if isinstance(each, str)]
    measured = dict(zip(due, metric.measure_all([samples[place] for place in due], toolkit), strict=True))
    for place, outcome in measured.items():
        if metric.worth_caching and isinstance(outcome, Measurement):
            toolkit.cache.put(str(known[place]), [outcome.value, dict(outcome.details)])
    return [measured[place] if isinstance(each, str) else each for place, each in enumerate(known)]


def _known(metric: Metric, recipe: Recipe, sample: Sample, toolkit: Toolkit) -> Outcome | str:
    if "error" in sample.synthesis:
        return Failure(f"The model gave no output. {sample.synthesis['error']}")
    if not metric.worth_caching:
        return ""
    try:
        inputs = list(metric.inputs(sample))
        heard = _heard(metric, sample, inputs)
        key, cached = toolkit.recall("score", metric.key, recipe, inputs, made_from=heard)
    except InputError as error:
        return failure_from(error)
    return Measurement(*cached) if cached else key


def _heard(metric: Metric, sample: Sample, inputs: Sequence[str]) -> Iterator[Audio]:
    """The audio that a score is made from. A metric that listens gives one hash for all that it hears."""
    turns = [turn.audio for turn in sample.turns]
    for audio in (sample.audio, sample.prompt_audio, sample.rival_audio, *turns):
        with suppress(InputError):  # audio that cannot be read is among no score's inputs
            if audio and (metric.listens or audio.sha256 in inputs):
                yield audio


def same_take(by_take: Mapping[str, _Output], take: str) -> _Output | None:
    """Of another system's outputs for an item: this take's, or else its first."""
    return by_take.get(take if take in by_take else min(by_take, key=natural_order, default=""))
