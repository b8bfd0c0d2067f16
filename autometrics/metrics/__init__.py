"""The metrics, by key: the built-in ones, then those of installed plug-ins."""

from collections.abc import Iterable
from functools import cache

from autometrics.errors import InputError
from autometrics.metrics.acoustics import Clipping, Duration, Loudness, SpeakingRate
from autometrics.metrics.audio_metric import AudioMetric
from autometrics.metrics.base import Metric, Summary
from autometrics.metrics.dnsmos import Dnsmos
from autometrics.metrics.error_rates import CharacterErrorRate, WordErrorRate
from autometrics.metrics.judge_score import JudgeScore
from autometrics.metrics.plugins import load_plugins
from autometrics.metrics.speaker_similarity import SpeakerSimilarity

__all__ = ["DEFAULT_METRICS", "AudioMetric", "Metric", "Summary", "all_metrics", "find_metrics"]

DEFAULT_METRICS = ("cer", "wer")


def all_metrics() -> list[Metric]:
    """A plug-in that failed to load is here too; its `recipe` raises a ModelError with the reason."""
    return [*_built_in().values(), *_plugins().values()]


def find_metrics(keys: Iterable[str]) -> list[Metric]:
    wanted = dict.fromkeys(key.strip().lower() for key in keys if key.strip())
    known = _built_in()
    if not wanted or not wanted.keys() <= known.keys():
        known = known | _plugins()
    choices = f"Choose from: {', '.join(known)}."
    if not wanted:
        raise InputError(f"No metric is named. {choices}")
    if unknown := [key for key in wanted if key not in known]:
        raise InputError(f"There is no metric '{unknown[0]}'. {choices}")
    return [known[key] for key in wanted]


@cache
def _built_in() -> dict[str, Metric]:
    metrics = [
        CharacterErrorRate(),
        WordErrorRate(),
        SpeakerSimilarity(),
        JudgeScore(),
        Dnsmos(),
        Duration(),
        SpeakingRate(),
        Loudness(),
        Clipping(),
    ]
    return {metric.key: metric for metric in metrics}


@cache
def _plugins() -> dict[str, Metric]:
    return load_plugins(taken=_built_in())
