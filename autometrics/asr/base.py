"""What every recogniser offers, and feeding one in batches that fit in memory."""

import gc
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from autometrics.audio.sound import Sound
from autometrics.devices import has_gpu_driver
from autometrics.errors import ModelError
from autometrics.recipes import Recipe
from autometrics.samples import TimedWord
from autometrics.weights import Weights
from autometrics.weights.published import protocol_recogniser

RATE = 16000
WINDOW = 30 * RATE
"""The most samples that a model hears at once."""

_Model = TypeVar("_Model")
_Clip = tuple[Sound, str]
_Heard = Iterator[tuple[str, str | Exception]]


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


class Batcher:
    """Feeds one recogniser, and remembers how large a batch has proved too large."""

    def __init__(self, recogniser: Recogniser) -> None:
        self.recogniser = recogniser
        self._limit = sys.maxsize

    def transcribe(self, clips: Mapping[str, tuple[Callable[[], Sound], str]], language: str) -> _Heard:
        """Each key with its transcript, or with the error that its clip raised, as soon as it is known.

        A clip is the function that loads it, and the text that it was meant to say."""
        short: dict[str, _Clip] = {}
        for key, (load, text) in clips.items():
            try:
                sound = load().resampled(RATE)
            except Exception as error:  # one bad file must not fail its neighbours
                yield key, error
                continue
            if len(sound.samples) > WINDOW:
                yield from self._in_batches({key: (sound, text)}, language)
            else:
                short[key] = sound, text
        yield from self._in_batches(short, language)

    def _in_batches(self, clips: Mapping[str, _Clip], language: str) -> _Heard:
        # Clips of like length finish together, and with the longest first a lack of memory shows at once.
        waiting = sorted(clips, key=lambda key: -clips[key][0].seconds)
        while waiting:
            keys = waiting[: min(self._limit, self.recogniser.batch_size())]
            heard = self._attempt([clips[key] for key in keys], language)
            if isinstance(heard, list):
                yield from zip(keys, heard, strict=True)
            elif len(keys) == 1:
                yield keys[0], heard
            elif _is_out_of_memory(heard):
                self._limit = len(keys) // 2
                gc.collect()
                continue
            else:
                for key in keys:
                    yield from self._in_batches({key: clips[key]}, language)
            del waiting[: len(keys)]

    def _attempt(self, clips: list[_Clip], language: str) -> list[str] | Exception:
        sounds, texts = zip(*clips, strict=True)
        try:
            return self.recogniser.transcribe_batch(sounds, language, texts)
        except ModelError:
            raise
        except Exception as error:
            # A traceback would keep the failed batch's tensors alive.
            return error.with_traceback(None) if _is_out_of_memory(error) else error


def _is_out_of_memory(error: Exception) -> bool:
    # CUDA's libraries and torch's CPU allocator raise a plain RuntimeError.
    signs = ("out of memory", "_ALLOC_FAILED", "can't allocate memory")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)
