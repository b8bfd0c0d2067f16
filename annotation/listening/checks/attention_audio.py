"""The sound of an attention check: a real clip, cut by an instruction or by beeps."""

from pathlib import Path

import numpy as np

from annotation.audio_store import load_sound
from annotation.listening.kinds import kind_of
from annotation.models import ListeningTest
from autometrics.audio import Samples, Sound, decode
from autometrics.loudness import levelled, loudness

__all__ = ["LEAD_SECONDS", "cut_by", "has_spoken_instructions", "instruction"]

LEAD_SECONDS = 0.8
_INSTRUCTIONS = Path(__file__).parent / "instructions"
_FILES = {
    "comparative": ("minus3", "minus2", "minus1", "zero", "plus1"),
    "preference": ("a", "same", "b"),
    "mushra": ("slider20", "slider40", "slider60", "slider80", "slider100"),
}
_FALLBACK_LUFS = -23.0
_FADE_SECONDS = 0.01
_GAP_SECONDS = 0.15


def has_spoken_instructions(test: ListeningTest) -> bool:
    uploaded = test.recordings.filter(answer__isnull=False).count() == len(kind_of(test).check_answers)
    return uploaded or (_INSTRUCTIONS / test.study.language).is_dir()


def instruction(test: ListeningTest, answer: int, rate: int) -> Sound:
    """The admin's own recording, or else ours for the language, or else beeps."""
    place = kind_of(test).check_answers.index(answer)
    if not has_spoken_instructions(test):
        return _beeps(place + 1, rate)
    if uploaded := test.recordings.filter(answer=answer).first():
        return load_sound(uploaded.audio_id).resampled(rate)
    name = _FILES[test.kind][place] if test.kind in _FILES else answer
    return decode(_INSTRUCTIONS / test.study.language / f"{name}.flac").resampled(rate)


def _beeps(count: int, rate: int) -> Sound:
    time = np.arange(round(0.2 * rate)) / rate
    beep = _faded((0.3 * np.sin(2 * np.pi * 880 * time)).astype(np.float32), rate)
    return Sound(np.tile(np.concatenate([beep, np.zeros(round(0.3 * rate), np.float32)]), count), rate)


def cut_by(clip: Sound, interruption: Sound) -> Sound:
    """Keeps the clip's loudness, and its length where it is long enough, so that neither marks the check."""
    rate = clip.rate
    gap = np.zeros(round(_GAP_SECONDS * rate), np.float32)
    inserted = np.concatenate([gap, levelled(interruption, loudness(clip) or _FALLBACK_LUFS).samples, gap])
    start = max(round(LEAD_SECONDS * rate), (len(clip.samples) - len(inserted)) // 2)
    before, after = clip.samples[:start], clip.samples[start + len(inserted) :]
    return Sound(np.concatenate([_faded(before, rate), inserted, _faded(after, rate)]), rate)


def _faded(samples: Samples, rate: int) -> Samples:
    place = np.arange(len(samples))
    ramp = np.minimum(place, place[::-1]) / (_FADE_SECONDS * rate)
    return (samples * np.minimum(1, ramp)).astype(np.float32)
