"""Models that turn a clip into numbers, such as a voice's embedding: found once, and run once on a clip."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from autometrics.audio.sound import AudioError, Samples, Sound, TooLongError
from autometrics.cache import Cache
from autometrics.devices import release_memory, warn_of_unused_gpu
from autometrics.errors import ModelError, first_line
from autometrics.recipes import Recipe, fingerprint
from autometrics.samples import AudioFile, Measurement, StoredAudio
from autometrics.weights import Weights, hold_model, require_extra

Network = Callable[[Samples], list[float]]

RATE = 16000
_WINDOW_SECONDS = 10
# A run's cache stands for the run, so a model that fails is tried once in it, not once per chunk.
_found: "WeakKeyDictionary[Cache, dict[str, ClipModel | ModelError]]" = WeakKeyDictionary()


class Window(NamedTuple):
    start: float
    end: float
    numbers: list[float]


@dataclass
class ClipModel:
    weights: Weights
    architecture: str
    protocols: str
    """The name of the model that papers use for the job."""
    read: Callable[[Path], Network]
    shortest_seconds: float = 0.05
    longest_seconds: float = math.inf
    unusable: Callable[[Exception], ModelError] = field(init=False)
    _load_error: ModelError | None = field(default=None, init=False)

    @property
    def settings(self) -> dict[str, Any]:
        how = {"architecture": self.architecture, "precision": "float32", "resampler": "Hann-windowed sinc"}
        return self.weights.settings(self.protocols) | how

    def hear(self, audio: AudioFile | StoredAudio, cache: Cache) -> tuple[list[float], bool]:
        """The whole clip's numbers, and whether it is silent. Raises AudioError or ModelError.

        A clip past the model's limit raises TooLongError, and can be heard in windows."""
        key = self._key(audio)
        if (found := cache.get(key)) is None:
            sound = audio.load()
            cache.put(key, found := [self.run(sound), sound.is_silent])
        return found[0], found[1]

    def hear_windows(self, audio: AudioFile | StoredAudio, cache: Cache) -> list[Window]:
        """About ten seconds each, cut at pauses. Silent ones are left out, unless there are no others."""
        if (found := cache.get(key := self._key(audio, "windows"))) is None:
            sound = audio.load()
            spans = sound.windows(_WINDOW_SECONDS)
            if len(spans) == 1:
                found = [[*spans[0], self.hear(audio, cache)[0]]]
            else:
                spans = [span for span in spans if not sound.part(*span).is_silent] or spans[:1]
                found = []
                for span in spans:
                    found.append([*span, self.run(sound.part(*span))])
                    release_memory()
            cache.put(key, found)
        return [Window(*each) for each in found]

    def hear_parts(
        self, audio: AudioFile | StoredAudio, spans: Sequence[tuple[float, float]], cache: Cache
    ) -> list[list[float]]:
        """The numbers of each part, given by its start and end. Of one past the limit, its start is heard."""
        found: list[list[float]] | None = cache.get(key := self._key(audio, spans))
        if found is None:
            sound, most = audio.load(), self.longest_seconds - 1
            found = [self.run(sound.part(start, min(end, start + most))) for start, end in spans]
            cache.put(key, found)
        return found

    def _key(self, audio: AudioFile | StoredAudio, *parts: object) -> str:
        return fingerprint("clip model", audio.sha256, Recipe(self.settings, "").fingerprint, *parts)

    def run(self, sound: Sound) -> list[float]:
        """As `hear`, with no cache."""
        if sound.seconds < self.shortest_seconds:
            least = f"needs {self.shortest_seconds:g} s"
            raise AudioError(f"lasts {sound.seconds:.3f} s, and {self.architecture} {least}")
        if sound.seconds > self.longest_seconds:
            most = f"takes {self.longest_seconds:g} s at most"
            raise TooLongError(f"lasts {sound.seconds:.2f} s, and {self.architecture} {most}")
        network = hold_model((self.architecture, self.weights.sha256 or self.weights.revision), self._load)
        values = network(sound.resampled_as_torchaudio(RATE).samples)
        if not (all(map(math.isfinite, values)) and any(values)):
            raise AudioError(f"gets no usable numbers from {self.architecture}")
        return values

    def _load(self) -> Network:
        if self._load_error is None:
            warn_of_unused_gpu()
            try:
                return self.weights.load(self.read)
            except ModelError:
                raise
            except Exception as error:  # damaged weights raise each file format's own errors
                self._load_error = self.unusable(error)
        raise self._load_error.with_traceback(None)


def mean_of_windows(windows: Sequence[Window], value: Callable[[list[float]], float]) -> Measurement:
    """By length. The details hold every window."""
    values = [value(window.numbers) for window in windows]
    listed = [
        {"start": start, "end": round(end, 2), "value": each}
        for (start, end, _), each in zip(windows, values, strict=True)
    ]
    return Measurement(fmean(values, [end - start for start, end, _ in windows]), {"windows": listed})


def find_clip_model(title: str, advice: str, cache: Cache, find: Callable[[], ClipModel]) -> ClipModel:
    """`find` loads no weights, and raises OSError or ValueError. This raises ModelError."""

    def unusable(error: Exception) -> ModelError:
        return ModelError(f"{title} cannot be used: {first_line(error).rstrip('.')}. {advice}")

    known = _found.setdefault(cache, {})
    if title not in known:
        require_extra("torch", "transformers")
        try:
            known[title] = model = find()
            model.unusable = unusable
        except (OSError, ValueError) as error:
            known[title] = unusable(error)
    found = known[title]
    if isinstance(found, ModelError):
        raise ModelError(str(found))
    return found
