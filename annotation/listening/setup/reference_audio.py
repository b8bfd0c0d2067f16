"""The sound of the anchor and the open reference, in a test with a hidden reference."""

import numpy as np

from autometrics.audio.loudness import without_clipping
from autometrics.audio.sound import Sound

_ANCHOR_HERTZ = 3500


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
