"""Transcribing many clips in batches that fit in memory."""

import gc
import sys
from collections.abc import Callable, Iterator, Mapping

from autometrics.asr.base import RATE, WINDOW, Recogniser
from autometrics.audio.sound import Sound
from autometrics.devices import has_gpu_driver
from autometrics.weights import ModelError

_Clip = tuple[Sound, str]
_Heard = Iterator[tuple[str, str | Exception]]


def chunk_size() -> int:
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
