"""A scripted recogniser, for tests of everything around the model."""

from autometrics.asr.base import Recogniser
from autometrics.recipes import Recipe


class ScriptedRecogniser(Recogniser):
    """Answers with `hear(sound)`, and counts how often it is asked."""

    def __init__(self, monkeypatch, hear=lambda sound: "Sentence number 0."):
        self.hear = hear
        self.calls = 0
        self.name = ""
        monkeypatch.delenv("EARWITNESS_ASR", raising=False)
        monkeypatch.delenv("EARWITNESS_ASR_ZH", raising=False)
        monkeypatch.setattr("autometrics.toolkit.find_recogniser", self._find)

    def _find(self, name, cache, precision):
        self.name = name
        return self

    def recipe(self, language):
        return Recipe({"model": self.name, "language": language}, f"scripted as {self.name}")

    def transcribe_batch(self, sounds, language, texts):
        self.calls += len(sounds)
        return [self.hear(sound) for sound in sounds]
