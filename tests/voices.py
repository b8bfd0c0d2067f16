"""Speech made of tones, with a recogniser and a speaker model that understand it.

A voice is a pitch, a clip's UTMOS is ten times its peak, and a word lasts half a second.
"""

from pathlib import Path

import numpy as np

from autometrics.audio.sound import Sound
from autometrics.clip_models import PURPOSES, Architecture, ClipModel
from autometrics.options import Options
from autometrics.samples import TimedWord
from autometrics.toolkit import Toolkit
from autometrics.weights import Weights
from tests.factories import tone
from tests.recognisers import ScriptedRecogniser

WORD_SECONDS = 0.5


class ToneModels(ScriptedRecogniser):
    def __init__(self, monkeypatch):
        super().__init__(monkeypatch, lambda sound: self.transcribe_timed(sound, "", "")[0])
        self.vocabulary, self.passes, self.deaf_to = [], 0, None
        identity = {"name": "tones", "revision": "0" * 40, "sha256": "0" * 64, "published_as": ""}
        weights = Weights(**identity, path=Path(), config={})
        architectures = {
            "speaker": Architecture("tones", "", 0.05, 90),
            "utmos": Architecture("peak", "", 0.05, 60),
        }
        networks = {"tones": _pitches, "peak": lambda samples: [10 * float(samples.max())]}
        monkeypatch.setattr(Architecture, "read", lambda architecture, _: networks[architecture.name])
        monkeypatch.setattr(
            "autometrics.toolkit.find_clip_model",
            lambda purpose, name, cache: ClipModel(
                name, PURPOSES[purpose], weights, architectures[purpose], cache
            ),
        )

    def say(self, *turns):
        """Each turn is a voice, from 1, and a text. A word is told by how loud it is."""
        parts = []
        for voice, text in turns:
            for word in text.split():
                self.vocabulary += [word] * (word not in self.vocabulary)
                parts.append(
                    tone(200 * voice, WORD_SECONDS, amplitude=0.1 + self.vocabulary.index(word) / 100).samples
                )
        return Sound(np.concatenate(parts), 16000)

    def transcribe_timed(self, sound, language, text):
        """As Whisper can, it leaves out the voice `deaf_to` unless that voice is most of the sound."""
        self.passes += 1
        words, is_deaf = [], _voice(sound.samples) != self.deaf_to
        for start in np.arange(0, sound.seconds - WORD_SECONDS / 2, WORD_SECONDS).tolist():
            piece = sound.part(start + 0.3, start + 0.45)
            if not piece.is_silent and not (is_deaf and _voice(piece.samples) == self.deaf_to):
                word = self.vocabulary[round(100 * piece.peak - 10)]
                words.append(TimedWord(f" {word}", start, start + WORD_SECONDS))
        return "".join(word.text for word in words).strip(), words


def _pitches(samples):
    time = np.arange(len(samples)) / 16000
    return [float(abs(samples @ np.exp(2j * np.pi * 200 * voice * time))) + 1e-9 for voice in range(1, 6)]


def _voice(samples):
    return 1 + int(np.argmax(_pitches(samples)))


def speaker_model(chosen, cache):
    return Toolkit(cache, Options(speaker=str(chosen))).clip_model("speaker")
