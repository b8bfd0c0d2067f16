"""The sound of the gold and headphone checks, and MUSHRA's anchor and reference."""

import io
import itertools

import numpy as np
import soundfile

from autometrics.audio import Sound
from autometrics.loudness import levelled, loudness, without_clipping

__all__ = ["degraded", "dithered", "headphone_tones", "low_passed"]

_ANCHOR_HERTZ = 3500
_TONE_HERTZ = 200
_TONE_AMPLITUDE = 0.2


def degraded(clip: Sound, seed: int) -> Sound:
    """Robotic, broken up, distorted and noisy, at the clip's own length and loudness.

    It must be worse on any question: noise alone would leave the voice and the prosody as they were.
    """
    rng = np.random.default_rng(seed)
    time = np.arange(len(clip.samples)) / clip.rate
    slices = (time / 0.07).astype(int)
    kept = rng.random(slices[-1] + 1) > 0.3
    robotic = clip.samples * np.sin(2 * np.pi * 130 * time) * kept[slices]
    distorted = np.tanh(8 * robotic / max(clip.peak, 1e-6))
    spoiled = Sound((0.2 * (distorted + rng.normal(0, 0.2, len(time)))).astype(np.float32), clip.rate)
    return levelled(spoiled, loudness(clip) or -23)


def low_passed(clip: Sound) -> Sound:
    """ITU-R BS.1534's anchor: flat to 3.5 kHz, and gone by 4 kHz."""
    from scipy import signal  # slow to import, and the web process makes no anchor

    taps = signal.firwin(clip.rate // 100 | 1, _ANCHOR_HERTZ + 250, fs=clip.rate, window=("kaiser", 7))
    filtered = signal.fftconvolve(clip.samples, taps, mode="same")
    return without_clipping(Sound(filtered.astype(np.float32), clip.rate))


def dithered(clip: Sound, seed: int) -> Sound:
    """Inaudibly different, so that comparing bytes does not give the hidden reference away."""
    steps = np.random.default_rng(seed).integers(-1, 2, len(clip.samples))
    return Sound((clip.samples + steps / 32768).astype(np.float32), clip.rate)


def headphone_tones(rate: int) -> list[tuple[int, bytes]]:
    """Woods et al. 2017, in each order: the place of the softest tone, and a stereo WAV.

    Over loudspeakers the tone in antiphase cancels itself, and seems the softest.
    """
    time = np.arange(rate) / rate
    ramp = np.sin(np.pi / 2 * np.minimum(1, np.minimum(time, time[::-1]) / 0.1)) ** 2
    tone = np.concatenate(
        [_TONE_AMPLITUDE * ramp * np.sin(2 * np.pi * _TONE_HERTZ * time), np.zeros(rate // 2)]
    )
    soft = 10 ** (-6 / 20)
    gains = {"plain": (1.0, 1.0), "soft": (soft, soft), "antiphase": (1.0, -1.0)}
    made = []
    for order in itertools.permutations(gains):
        stereo = np.concatenate([np.outer(tone, gains[name]) for name in order])[: -(rate // 2)]
        file = io.BytesIO()
        soundfile.write(file, stereo, rate, format="WAV", subtype="PCM_16")
        made.append((order.index("soft") + 1, file.getvalue()))
    return made
