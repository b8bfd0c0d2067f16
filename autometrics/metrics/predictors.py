"""What the models that predict listeners' ratings share: finding one once, and running it once on a clip."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from autometrics.audio.sound import AudioError, Samples
from autometrics.cache import Cache
from autometrics.recipes import fingerprint
from autometrics.samples import AudioFile, StoredAudio
from autometrics.weights import ModelError, first_line, hold_model, require_extra

Predict = Callable[[Samples], list[float]]

_RATE = 16000
_SHORTEST_SECONDS = 0.05
# A run's cache stands for the run, so a model that fails is tried once in it, not once per chunk.
_found: "WeakKeyDictionary[Cache, dict[tuple[str, str], Predictor | str]]" = WeakKeyDictionary()


@dataclass(kw_only=True)
class Predictor:
    name: str
    revision: str
    read: Callable[[], Predict]
    unusable: Callable[[str], ModelError]
    longest_seconds: float = math.inf
    _load_fault: str = ""

    @property
    def settings(self) -> dict[str, Any]:
        return {"model": self.name, "revision": self.revision, "precision": "float32", "resampler": "soxr"}

    def predict(self, audio: AudioFile | StoredAudio, cache: Cache) -> list[float]:
        """All of the model's outputs, cached together. Raises AudioError or ModelError."""
        key = fingerprint("predicted quality", audio.sha256, self.settings)
        if (values := cache.get(key)) is None:
            sound = audio.load()
            if sound.seconds < _SHORTEST_SECONDS:
                raise AudioError(f"lasts {sound.seconds:.3f} s, and {self.name} needs {_SHORTEST_SECONDS} s")
            if sound.seconds > self.longest_seconds:
                most = f"{self.longest_seconds:g} s at most"
                raise AudioError(f"lasts {sound.seconds:.2f} s, and {self.name} takes {most}")
            values = hold_model(("predictor", self.revision), self._load)(sound.resampled(_RATE).samples)
            if not all(map(math.isfinite, values)):
                raise AudioError(f"gets no finite score from {self.name}")
            cache.put(key, values)
        return list(values)

    def _load(self) -> Predict:
        if not self._load_fault:
            try:
                return self.read()
            except ModelError:
                raise
            except Exception as error:  # damaged weights raise each file format's own errors
                self._load_fault = first_line(error)
        raise self.unusable(self._load_fault)


def find_predictor(
    family: str,
    choice: str,
    cache: Cache,
    find: Callable[[], Predictor],
    unusable: Callable[[str], ModelError],
) -> Predictor:
    """`find` loads no weights, and raises OSError or ValueError. This raises ModelError."""
    known = _found.setdefault(cache, {})
    if (family, choice) not in known:
        require_extra("torch", "transformers")
        try:
            known[family, choice] = find()
        except (OSError, ValueError) as error:
            known[family, choice] = first_line(error)
    found = known[family, choice]
    if isinstance(found, str):
        raise unusable(found)
    return found
