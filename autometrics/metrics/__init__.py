"""The metrics, by key: the built-in ones, then those of installed plug-ins."""

from collections.abc import Iterable
from functools import cache

from autometrics.errors import InputError
from autometrics.metrics.acoustics import Clipping, Duration, Loudness, SpeakingRate
from autometrics.metrics.base import AudioMetric as AudioMetric
from autometrics.metrics.base import Metric
from autometrics.metrics.base import Summary as Summary
from autometrics.metrics.error_rates import CharacterErrorRate, MixedErrorRate, PinyinErrorRate, WordErrorRate
from autometrics.metrics.plugins import NEVER_A_PLUG_IN, load_plugins
from autometrics.metrics.predicted_quality import AXES, Dnsmos, Utmos
from autometrics.metrics.timing import TIMINGS
from autometrics.metrics.voices import (
    ConcatenatedWordErrorRate,
    SpeakerAccuracy,
    SpeakerSimilarity,
    WorstSimilarity,
)

DEFAULT_METRICS = ("cer", "wer")
# Error rates alone would favour a system that speaks every part in one voice.
DIALOGUE_METRICS = ("ss", "ss_worst", "speaker_accuracy", "cpwer")


def all_metrics() -> list[Metric]:
    """A plug-in that failed to load is here too; its `recipe` raises a ModelError with the reason."""
    return list((_built_in() | load_plugins()).values())


def default_keys(mandarin: Iterable[str], of_voices: Iterable[str], *, is_timed: bool) -> list[str]:
    """The metrics for items with these Mandarin texts, if nobody chooses any."""
    mixed = [MixedErrorRate.key] if MixedErrorRate.is_worth_it(mandarin) else []
    return [*DEFAULT_METRICS, *mixed, *of_voices, *(timing.key for timing in TIMINGS if is_timed)]


def find_metrics(keys: Iterable[str]) -> list[Metric]:
    wanted = dict.fromkeys(key.strip().lower() for key in keys if key.strip())
    known = _built_in()
    if not wanted or not wanted.keys() <= NEVER_A_PLUG_IN:
        known = known | load_plugins()
    choices = f"Choose from: {', '.join(known)}."
    if not wanted:
        raise InputError(f"No metric is named. {choices}")
    if unknown := [key for key in wanted if key not in known]:
        raise InputError(f"There is no metric '{unknown[0]}'. {choices}")
    return [known[key] for key in wanted]


@cache
def _built_in() -> dict[str, Metric]:
    # The judges bring an HTTP client, which `metrics.base` and a benchmark's rule do not need.
    from autometrics.metrics.judge_score import AudioJudgeScore, InstructionFollowing, JudgeScore

    error_rates = CharacterErrorRate(), WordErrorRate(), MixedErrorRate(), PinyinErrorRate()
    of_voices = SpeakerSimilarity(), WorstSimilarity(), SpeakerAccuracy(), ConcatenatedWordErrorRate()
    judged = JudgeScore(), AudioJudgeScore(), InstructionFollowing()
    of_quality = Utmos(), *AXES, Dnsmos()
    acoustics = Duration(), SpeakingRate(), Loudness(), Clipping()
    metrics: list[Metric] = [*error_rates, *of_voices, *judged, *of_quality, *acoustics, *TIMINGS]
    return {metric.key: metric for metric in metrics}
