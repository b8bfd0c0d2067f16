"""What every recogniser offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from autometrics.audio.sound import Sound
from autometrics.devices import warn_of_unused_gpu
from autometrics.errors import first_line
from autometrics.published import protocol_recogniser
from autometrics.recipes import Recipe
from autometrics.samples import TimedWord
from autometrics.weights import ModelError, Weights, hold_model

RATE = 16000
WINDOW = 30 * RATE
"""The most samples that a model hears at once."""

_Model = TypeVar("_Model")


class Recogniser(ABC):
    @abstractmethod
    def recipe(self, language: str) -> Recipe:
        """All that decides a transcript. This must not load the model."""

    @abstractmethod
    def transcribe_batch(
        self, sounds: Sequence[Sound], language: str, texts: Sequence[str] = ()
    ) -> list[str]:
        """The transcripts that the sounds would each get alone.

        `texts` are what they were meant to say, where known. That may save time, and changes no word."""

    def transcribe(self, sound: Sound, language: str) -> str:
        return self.transcribe_batch([sound], language)[0]

    def transcribe_timed(self, sound: Sound, language: str, text: str) -> tuple[str, list[TimedWord] | None]:
        """The same transcript and, from the same pass, its words' times: None if the model gives none."""
        return self.transcribe(sound, language), None

    def batch_size(self) -> int:
        """How many sounds to try at once. This may load the model."""
        return 1


class LocalRecogniser(Recogniser):
    """A model that runs in this process, loaded when it is first needed."""

    def __init__(self, weights: Weights, precision: str) -> None:
        self._weights = weights
        self._precision = precision
        self._load_error: ModelError | None = None

    def _recipe(self, language: str, **particulars: object) -> Recipe:
        settings = {
            **self._weights.settings(protocol_recogniser(language)),
            "precision": self._precision,
            "decoding": "greedy",
            **particulars,
            "resampler": "soxr",
            "language": language,
        }
        return Recipe(settings, f"{self._weights.label}, {self._precision}, greedy")

    def _hold(self, read: Callable[[Path, str], _Model]) -> _Model:
        def load() -> _Model:
            warn_of_unused_gpu()
            try:
                return self._weights.load(lambda folder: read(folder, self._precision))
            except ModelError:
                raise
            except Exception as error:  # damaged weights raise each file format's own errors
                self._load_error = unusable(self._weights.name, first_line(error))
            raise self._load_error

        if self._load_error is not None:
            raise self._load_error
        return hold_model((self._weights.name, self._weights.revision, self._precision), load)


def unusable(name: str, cause: str) -> ModelError:
    return ModelError(
        f"The recogniser {name} cannot be used: {cause.rstrip('.')}. Supply a Whisper or Paraformer model "
        "as a hub name (such as openai/whisper-base) or a folder: with --asr, EARWITNESS_ASR or the "
        "study's setting, or for Mandarin alone with --asr-zh or EARWITNESS_ASR_ZH."
    )
