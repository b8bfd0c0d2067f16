"""The few facts about a clip that failures are told by. Error rates keep them in their details."""

from collections.abc import Iterable

import numpy as np

from autometrics.audio.sound import Sound

_MODELS_RATE = 16_000
_FRAME_SECONDS = 0.02
_QUIET_DECIBELS = 35


def waveform_facts(sound: Sound) -> dict[str, float]:
    """`gap` is the longest quiet stretch, and `last_level` the end's, in dB against the usual speech."""
    facts = {"seconds": round(sound.seconds, 3), "sample_rate": sound.rate}
    size = max(round(_FRAME_SECONDS * sound.rate), 1)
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
