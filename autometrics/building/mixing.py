"""StepEval's recipe for one clip: add the labelled sound to an utterance, then join the question."""

import heapq
import math
import random
import warnings
from typing import Any, Literal

import numpy as np

from autometrics.audio.sound import Sound
from autometrics.errors import InputError

with warnings.catch_warnings(action="ignore"):  # pydub looks for an ffmpeg program, which is never run here
    from pydub import AudioSegment


Placing = Literal["under", "over", "between"]
"""A scene repeats under all of the speech, an event sounds once over it, and a vocal sound interrupts it."""

RATE = 24_000
LONGEST_SECONDS = 30
_PER_MS = RATE // 1000
_GAP_MS = 500
_FADE_MS = 20
_SHORTEST_SPEECH_MS = 1000
_PAUSE_MS = 100
# pydub clips at full scale, so the work is done in 32 bits with 60 dB to spare.
_SCALE = 2**21
_HIGHEST_PEAK = 0.9


def make_clip(
    *,
    utterance: Sound | None,
    labelled: Sound | None,
    placing: Placing | None,
    question: Sound,
    snr: float,
    chance: random.Random,
) -> tuple[Sound, dict[str, Any]]:
    """The clip, and how it was made. An `utterance` or `labelled` alone stays as it is. Raises InputError."""
    question_first = chance.random() < 0.5
    asked = _segment(question)
    room = LONGEST_SECONDS * 1000 - len(asked) - _GAP_MS
    added = _segment(_without_silent_ends(labelled)) if labelled else AudioSegment.empty()
    if len(added) > room:
        raise InputError(
            f"the question and the labelled sound need {(len(asked) + _GAP_MS + len(added)) / 1000:.1f} s, "
            f"and a clip lasts at most {LONGEST_SECONDS} s. Neither is ever cut, so shorten one."
        )
    body, level, trimmed = added, added.rms, 0
    if utterance:
        whole = _segment(utterance)
        speech = _fitted(whole, room - len(added) if placing == "between" else room)
        body, level, trimmed = speech, speech.rms, len(whole) - len(speech)
        if labelled and placing == "between":
            at = _pause(speech, chance)
            body = speech[:at] + _at_level(added, level) + speech[at:]
        elif labelled:
            body = _mixed(speech, added, snr, repeat=placing == "under", chance=chance)
    asked, gap = _at_level(asked, level), AudioSegment.silent(_GAP_MS, RATE)
    joined = asked + gap + body if question_first else body + gap + asked
    seconds = {"question_seconds": len(asked) / 1000, "trimmed_seconds": trimmed / 1000}
    return _sound(joined), {"question_first": question_first, **seconds}


def _fitted(speech: Any, room: int) -> Any:
    if len(speech) <= room:
        return speech
    if room < _SHORTEST_SPEECH_MS:
        raise InputError(f"under a second of the {LONGEST_SECONDS} s is left for the utterance. Ask less.")
    kept = speech[:room].fade_out(_FADE_MS)
    if _sound(kept).is_silent:
        raise InputError(f"the {room / 1000:.1f} s of the utterance that fit are silent. Trim its start.")
    return kept


def _mixed(speech: Any, added: Any, snr: float, *, repeat: bool, chance: random.Random) -> Any:
    if repeat and len(added) < len(speech):
        added = (added * math.ceil(len(speech) / len(added)))[: len(speech)]
    added = _at_level(added, speech.rms * 10 ** (-snr / 20))
    shorter, longer = sorted([speech, added], key=len)
    return longer.overlay(shorter, position=int(chance.random() * (len(longer) - len(shorter))))


def _pause(speech: Any, chance: random.Random) -> int:
    """The middle of one of the quietest moments, so that no word is split."""
    starts = range(0, len(speech) - _PAUSE_MS, _PAUSE_MS)
    quietest = heapq.nsmallest(max(1, len(starts) // 10), starts, lambda at: speech[at : at + _PAUSE_MS].rms)
    return quietest[int(chance.random() * len(quietest))] + _PAUSE_MS // 2 if quietest else len(speech)


def _without_silent_ends(sound: Sound) -> Sound:
    """Collections pad short sounds with silence, which would count as part of their level."""
    heard = np.flatnonzero(np.abs(sound.samples) > sound.peak / 1000)
    return Sound(sound.samples[heard[0] : heard[-1] + 1], sound.rate)


def _at_level(segment: Any, rms: float) -> Any:
    return segment.apply_gain(20 * math.log10(max(rms, 1) / max(segment.rms, 1)))


def _segment(sound: Sound) -> Any:
    samples = sound.resampled(RATE).samples / max(1, sound.peak)
    # pydub counts in milliseconds, and would round any remainder away.
    padded = np.pad(samples, (0, -len(samples) % _PER_MS if len(samples) else _PER_MS))
    data = np.rint(padded * _SCALE).astype("<i4").tobytes()
    return AudioSegment(data, sample_width=4, frame_rate=RATE, channels=1)


def _sound(segment: Any) -> Sound:
    samples = np.frombuffer(segment.raw_data, "<i4") / _SCALE
    samples /= max(1, np.abs(samples).max() / _HIGHEST_PEAK)
    return Sound(samples.astype(np.float32), RATE)
