"""Loudness by ITU-R BS.1770."""

import math

import numpy as np

from autometrics.audio.sound import Sound

_GATING_BLOCK_SECONDS = 0.4
_HIGHEST_SAMPLE = 32767 / 32768


def loudness(sound: Sound) -> float | None:
    """Integrated loudness in LUFS, or None for a sound too short or too quiet to have one."""
    import pyloudnorm  # it brings scipy.signal, which is slow to import

    if sound.is_silent or sound.seconds <= _GATING_BLOCK_SECONDS:
        return None
    lufs = float(pyloudnorm.Meter(sound.rate).integrated_loudness(sound.samples.astype(np.float64)))
    return lufs if math.isfinite(lufs) else None


def levelled(sound: Sound, lufs: float) -> Sound:
    """The sound at this loudness, or as near as it gets without clipping."""
    measured = loudness(sound)
    gain = 1.0 if measured is None else 10 ** ((lufs - measured) / 20)
    return without_clipping(Sound(sound.samples * np.float32(gain), sound.rate))


def without_clipping(sound: Sound) -> Sound:
    if sound.peak <= 1:
        return sound
    return Sound(sound.samples * np.float32(_HIGHEST_SAMPLE / sound.peak), sound.rate)
