"""Measures of the waveform that need no model."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from autometrics.audio.sound import AudioError, Sound, loudness
from autometrics.errors import InputError
from autometrics.metrics.base import AudioMetric, Metric
from autometrics.recipes import Recipe
from autometrics.samples import Measurement, Sample
from autometrics.text.edits import is_unspaced
from autometrics.text.markup import markup_step, with_markup_step
from autometrics.toolkit import Toolkit

_FULL_SCALE = 0.999
_CLIPPED_RUN = 3
_FRAME_SECONDS, _GAP_FRAME_SECONDS = 0.01, 0.02
_MODELS_RATE = 16_000
_QUIET_DECIBELS = 35


class Duration(AudioMetric):
    """The whole file's length."""

    key = "duration"
    label = "Duration"
    unit = "s"
    limits = (0.0, math.inf)
    lower_is_better = None
    version = "1"

    def value(self, sound: Sound) -> float:
        return sound.seconds


class Loudness(AudioMetric):
    """Integrated loudness by ITU-R BS.1770, of the channels' average."""

    key = "loudness"
    label = "Loudness"
    unit = "LUFS"
    lower_is_better = None
    version = "1"

    def value(self, sound: Sound) -> float:
        if (lufs := loudness(sound)) is None:
            raise AudioError("has no loudness, being silent or no longer than 0.4 s")
        return lufs


class Clipping(AudioMetric):
    """Samples in runs of three or more at full scale."""

    key = "clipping"
    label = "Clipping"
    unit = "%"
    limits = (0.0, 100.0)
    lower_is_better = True
    version = "1"

    def value(self, sound: Sound) -> Measurement:
        # Audio normalised to its peak touches full scale without being clipped, so only runs count.
        runs = np.concatenate([_run_lengths(sign * sound.samples >= _FULL_SCALE) for sign in (1, -1)])
        clipped = int(runs[runs >= _CLIPPED_RUN].sum())
        return Measurement(
            100 * clipped / len(sound.samples), {"clipped_samples": clipped, "peak": sound.peak}
        )


class SpeakingRate(Metric):
    key = "speaking_rate"
    label = "Speaking rate"
    unit = "per second"
    option_parts = ("markup",)
    limits = (0.0, math.inf)
    lower_is_better = None

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        tokens = "characters" if is_unspaced(language) else "words"
        settings = {"metric": self.key, "version": "1", "tokens": tokens}
        recipe = Recipe(settings, f"The text's {tokens} per second, less the silence at either end")
        return with_markup_step(recipe, toolkit.options.keep_markup)

    def inputs(self, sample: Sample) -> Sequence[str]:
        audio, counts = sample.audio_to(), (_count_tokens(sample, keep_markup=how) for how in (True, False))
        return audio.sha256, *map(str, counts)

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        if not (count := _count_tokens(sample, keep_markup=toolkit.options.keep_markup)):
            raise InputError("The item has no text to count the words of.")
        seconds = _spoken_seconds(sample.audio_to().load())
        return Measurement(count / seconds, {"tokens": count, "spoken_seconds": seconds})


def _run_lengths(flags: np.typing.NDArray[np.bool_]) -> np.typing.NDArray[np.intp]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[1::2] - edges[::2]


def _count_tokens(sample: Sample, *, keep_markup: bool) -> int:
    text = markup_step(keep_markup)(sample.text or sample.reply)
    tokens = text if is_unspaced(sample.language) else text.split()
    return sum(any(map(str.isalnum, token)) for token in tokens)


def _spoken_seconds(sound: Sound) -> float:
    if sound.is_silent:
        raise AudioError("is silent, so it has no speaking rate")
    size = max(round(_FRAME_SECONDS * sound.rate), 1)
    energy = np.add.reduceat(np.square(sound.samples, dtype=float), np.arange(0, len(sound.samples), size))
    loud = np.flatnonzero(energy >= energy.max() * 10 ** (-_QUIET_DECIBELS / 10))
    return int(loud[-1] - loud[0] + 1) * size / sound.rate


def waveform_facts(sound: Sound) -> dict[str, float]:
    """The few facts that failures are told by. Error rates keep them in their details.

    `gap` is the longest quiet stretch, and `last_level` the end's, in dB against the usual speech."""
    facts = {"seconds": round(sound.seconds, 3), "sample_rate": sound.rate}
    size = max(round(_GAP_FRAME_SECONDS * sound.rate), 1)
    frames = sound.samples[len(sound.samples) % size :].reshape(-1, size)
    if sound.is_silent or not len(frames):
        return facts | {"gap": facts["seconds"], "last_level": -100.0}
    levels = 10 * np.log10(np.einsum("ij,ij->i", frames, frames, dtype=float) + 1e-20)
    is_loud = levels >= levels.max() - _QUIET_DECIBELS
    edges = np.flatnonzero(np.concatenate([[True], is_loud, [True]]))
    gap = (int(np.diff(edges).max()) - 1) * size / sound.rate
    last = max(float(levels[-2:].max() - np.median(levels[is_loud])), -100.0)
    return facts | {"gap": round(gap, 2), "last_level": round(last, 1)}


def low_rate_warning(rates: Iterable[float]) -> str:
    """About a system whose clips have these sample rates. Empty if there is nothing to say."""
    if not (low := [rate for rate in rates if rate < _MODELS_RATE]):
        return ""
    return (
        f"has audio under 16 kHz ({len(low):,} of its clips, down to {min(low) / 1000:g} kHz). The models "
        "hear it upsampled, with no high frequencies, which lowers its scores."
    )
