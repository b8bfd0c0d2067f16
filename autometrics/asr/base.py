"""What every recogniser does: its recipe, loading its model, and feeding that in batches that fit."""

import gc
import sys
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from autometrics.audio.sound import Sound
from autometrics.devices import has_gpu_driver, working_precision
from autometrics.errors import ModelError
from autometrics.recipes import Recipe
from autometrics.samples import TimedWord
from autometrics.weights import Weights
from autometrics.weights.published import protocol_recogniser

RATE = 16000
WINDOW = 30 * RATE
"""The most samples that a model hears at once."""

_Model = TypeVar("_Model")
_Heard = Iterator[tuple[str, str | Exception]]


class Recogniser(ABC):
    """A model that runs in this process, loaded when it is first needed."""

    _most_at_once = sys.maxsize
    """Lowered for good when a batch proves too large."""

    def __init__(self, weights: Weights, precision: str) -> None:
        self._weights, self._precision = weights, working_precision(precision)

    @abstractmethod
    def recipe(self, language: str) -> Recipe:
        """All that decides a transcript. This must not load the model."""

    @abstractmethod
    def transcribe_batch(self, sounds: Sequence[Sound], language: str, texts: Sequence[str]) -> list[str]:
        """The transcripts that the sounds would each get alone. One over a window long must come alone.

        `texts` are what they were meant to say, or empty. That may save time, and changes no word."""

    def transcribe(self, sound: Sound, language: str) -> str:
        return self.transcribe_batch([sound], language, [""])[0]

    def transcribe_timed(self, sound: Sound, language: str, text: str) -> tuple[str, list[TimedWord] | None]:
        """The same transcript and, from the same pass, its words' times: None if the model gives none."""
        return self.transcribe(sound, language), None

    def batch_size(self) -> int:
        """How many sounds to try at once. This may load the model."""
        return 1

    def transcribe_all(self, clips: Mapping[str, tuple[Callable[[], Sound], str]], language: str) -> _Heard:
        """Each key with its transcript, or with the error that its clip raised, as soon as it is known.

        A clip is the function that loads it, and the text that it was meant to say."""
        short = []
        for key, (load, text) in clips.items():
            try:
                sound = load().resampled(RATE)
            except Exception as error:  # one bad file must not fail its neighbours
                yield key, error
                continue
            if len(sound.samples) > WINDOW:
                yield from self._in_batches([(key, sound, text)], language)
            else:
                short.append((key, sound, text))
        # Clips of like length finish together, and with the longest first a lack of memory shows at once.
        yield from self._in_batches(sorted(short, key=lambda clip: -clip[1].seconds), language)

    def _in_batches(self, waiting: list[tuple[str, Sound, str]], language: str) -> _Heard:
        """Libraries raise a plain RuntimeError for a lack of memory, so any batch that fails is halved."""
        while waiting:
            keys, sounds, texts = zip(*waiting[: min(self._most_at_once, self.batch_size())], strict=True)
            try:
                heard: Sequence[str | Exception] = self.transcribe_batch(sounds, language, texts)
            except ModelError:
                raise
            except Exception as error:
                traceback.clear_frames(error.__traceback__)  # they would keep the batch's tensors alive
                gc.collect()
                if len(keys) > 1:
                    self._most_at_once = len(keys) // 2
                    continue
                heard, self._most_at_once = [error], sys.maxsize  # the clip was at fault, and not the size
            yield from zip(keys, heard, strict=True)
            del waiting[: len(keys)]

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
        form, weights = self._precision, self._weights
        return weights.held(lambda folder: read(folder, form), form, partial(unusable, weights.name))


def unusable(name: str, cause: str) -> ModelError:
    return ModelError(
        f"The recogniser {name} cannot be used: {cause.rstrip('.')}. Supply a Whisper or Paraformer model "
        "as a hub name (such as openai/whisper-base) or a folder: with --asr, EARWITNESS_ASR or the "
        "study's setting, or for Mandarin alone with --asr-zh or EARWITNESS_ASR_ZH."
    )


def clips_per_chunk() -> int:
    """How many clips to hand over at once: on a GPU, enough to sort into several batches."""
    # Asking torch would cost seconds in a run that finds everything in the cache.
    return 64 if has_gpu_driver() else 8
