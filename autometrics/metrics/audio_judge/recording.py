"""All that an audio judge hears of an item, as one sound, since many models take only one."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from autometrics.audio.sound import Sound, levelled
from autometrics.errors import InputError
from autometrics.recipes import fingerprint
from autometrics.samples import AudioFile, Sample, StoredAudio, naming_audio

Part = tuple[str, Sound]

_RATE = 24_000
_LUFS = -23.0
_GAP_SECONDS = 1
# Encoded, this is just under the 10 MB that the strictest provider takes.
_LONGEST_SECONDS = 150


@dataclass(frozen=True)
class Recording:
    """`guide` is JSON: the texts, and when each part sounds. It names no file, system or speaker."""

    sound: Sound
    guide: str
    identity: str


def hear(audio: AudioFile | StoredAudio, what: str) -> Sound:
    """At one rate and loudness, so that neither tells systems apart."""
    with naming_audio(what):
        sound = audio.load()
    _check_length(sound.seconds)
    return levelled(sound.resampled(_RATE), _LUFS)


def earlier_parts(sample: Sample) -> list[Part]:
    return [
        (f"earlier turn {number}", hear(turn.audio, f"The audio of earlier turn {number}"))
        for number, turn in enumerate(sample.turns, 1)
        if turn.audio
    ]


def record(sample: Sample, parts: list[Part], said: Callable[[str], str]) -> Recording:
    gap = np.zeros(_GAP_SECONDS * _RATE, np.float32)
    timeline, start = [], 0.0
    for name, sound in parts:
        timeline.append(
            {"part": name, "from_seconds": round(start, 1), "to_seconds": round(start + sound.seconds, 1)}
        )
        start += sound.seconds + _GAP_SECONDS
    _check_length(start - _GAP_SECONDS)
    joined = Sound(np.concatenate([piece for _, sound in parts for piece in (gap, sound.samples)][1:]), _RATE)
    speakers = list(dict.fromkeys(turn.speaker for turn in sample.turns))
    turns = [
        {
            "turn": number,
            **({"speaker": speakers.index(turn.speaker) + 1} if turn.speaker else {}),
            "text": said(turn.text),
        }
        for number, turn in enumerate(sample.turns, 1)
    ]
    material: dict[str, Any] = {
        "earlier_turns": turns,
        "question": sample.question,
        "text": said(sample.text),
        "instruction": sample.instruction,
    }
    material = {name: value for name, value in material.items() if value} | {"recording": timeline}
    # JSON keeps text inside its quotes; the escape stops a server reading <|im_end|> as the turn's end.
    guide = json.dumps(material, ensure_ascii=False, indent=1).replace("<", "\\u003c")
    return Recording(joined, guide, fingerprint(hashlib.sha256(joined.to_wav()).hexdigest(), guide))


def _check_length(seconds: float) -> None:
    if seconds > _LONGEST_SECONDS:
        raise InputError(
            f"The audio judge would hear {seconds:.0f} s or more at once, and takes {_LONGEST_SECONDS} s."
        )
