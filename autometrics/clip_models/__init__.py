"""Models that turn a clip into numbers: a voice's embedding, or a guess at its quality.

Torch is imported only when a model is loaded.
"""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from autometrics.audio.sound import AudioError, Samples, Sound, TooLongError
from autometrics.cache import Cache
from autometrics.devices import release_memory
from autometrics.errors import ModelError, first_line
from autometrics.recipes import Recipe, fingerprint
from autometrics.samples import Audio, Measurement
from autometrics.weights import CHECKPOINT_SUFFIXES, Weights, find_checkpoint, find_weights, require_extra
from autometrics.weights.published import AUDIOBOX, UTMOS, WAVLM

Network = Callable[[Samples], list[float]]

RATE = 16000
AUDIOBOX_AXES = ("CE", "CU", "PC", "PQ")
_WINDOW_SECONDS = 10


class Architecture(NamedTuple):
    name: str
    reader: str
    """The function in `networks` that builds it from its files."""
    shortest_seconds: float = 0.05
    longest_seconds: float = math.inf

    def read(self, path: Path) -> Network:
        from autometrics.clip_models import networks

        network: Network = getattr(networks, self.reader)(path)
        return network


# Attention takes memory by the square of the length: WavLM-large needs several gigabytes at 90 s.
_ECAPA = Architecture("WavLM + ECAPA", "read_ecapa", longest_seconds=90)
# Anything shorter leaves it too few frames to take a deviation over.
XVECTOR = Architecture("WavLM x-vector", "read_xvector", shortest_seconds=0.35, longest_seconds=90)
_UTMOS = Architecture("UTMOS", "read_utmos", longest_seconds=60)
_AUDIOBOX = Architecture("Audiobox Aesthetics", "read_audiobox")


class Purpose(NamedTuple):
    """What a model is wanted for. `default` names the one that papers use."""

    title: str
    default: str
    advice: str

    def unusable(self, name: str, cause: str) -> ModelError:
        return ModelError(f"The {self.title} '{name}' cannot be used: {cause.rstrip('.')}. {self.advice}")


# A key is the stage of its metrics, and the name of the option and the variable that choose its model.
PURPOSES = {
    "speaker": Purpose(
        "speaker model",
        WAVLM,
        "To use another, name a WavLM + ECAPA checkpoint, or a WavLMForXVector folder or hub name, with "
        "--speaker, in the study's scoring settings or in EARWITNESS_SPEAKER.",
    ),
    "utmos": Purpose(
        "UTMOS checkpoint",
        UTMOS,
        "To use another, name it with --utmos, in the study's scoring settings or in EARWITNESS_UTMOS.",
    ),
    "audiobox": Purpose(
        "Audiobox model",
        AUDIOBOX,
        f"EARWITNESS_AUDIOBOX can name a folder with config.json and model.safetensors from {AUDIOBOX}.",
    ),
}


@dataclass
class ClipModel:
    """It hears a clip once, and then finds the numbers in the cache. Raises AudioError or ModelError."""

    name: str
    purpose: Purpose
    weights: Weights
    architecture: Architecture
    cache: Cache

    @property
    def settings(self) -> dict[str, Any]:
        how = {"precision": "float32", "resampler": "Hann-windowed sinc"}
        return {**self.weights.settings(self.purpose.default), "architecture": self.architecture.name, **how}

    def hear(self, audio: Audio) -> tuple[list[float], bool]:
        """The whole clip's numbers, and whether it is silent.

        A clip past the model's limit raises TooLongError, and can be heard in windows."""
        numbers, is_silent = self._kept(audio, lambda sound: [self.run(sound), sound.is_silent])
        return numbers, is_silent

    def voice_of(self, prompt: Audio) -> list[float]:
        vector, is_silent = self.hear(prompt)
        if is_silent:
            raise AudioError("is silent, so it has no voice to compare with")
        return vector

    def hear_parts(self, audio: Audio, spans: Sequence[tuple[float, float]]) -> list[list[float]]:
        """The numbers of each part, given by its start and end. Of one past the limit, its start is heard."""
        most = self.architecture.longest_seconds - 1

        def parts(sound: Sound) -> list[list[float]]:
            return [self.run(sound.part(start, min(end, start + most))) for start, end in spans]

        return self._kept(audio, parts, spans)

    def mean_of_windows(self, audio: Audio, value: Callable[[list[float]], float]) -> Measurement:
        """By length, over windows of about ten seconds that are cut at pauses. The details hold each one.

        Silent windows are left out, unless there are no others."""

        def windows(sound: Sound) -> list[list[Any]]:
            spans, found = sound.windows(_WINDOW_SECONDS), []
            if len(spans) == 1:
                return [[*spans[0], self.hear(audio)[0]]]
            for span in [span for span in spans if not sound.part(*span).is_silent] or spans[:1]:
                found.append([*span, self.run(sound.part(*span))])
                release_memory()
            return found

        heard = self._kept(audio, windows, "windows")
        listed = [{"start": start, "end": round(end, 2), "value": value(its)} for start, end, its in heard]
        mean = fmean([each["value"] for each in listed], [end - start for start, end, _ in heard])
        return Measurement(mean, {"windows": listed})

    def _kept(self, audio: Audio, compute: Callable[[Sound], list[Any]], *parts: object) -> list[Any]:
        key = fingerprint("clip model", audio.sha256, Recipe(self.settings, "").fingerprint, *parts)
        return self.cache.kept(key, lambda: compute(audio.load()))

    def run(self, sound: Sound) -> list[float]:
        """As `hear`, with no cache."""
        name, _, shortest, longest = self.architecture
        if sound.seconds < shortest:
            raise AudioError(f"lasts {sound.seconds:.3f} s, and {name} needs {shortest:g} s")
        if sound.seconds > longest:
            raise TooLongError(f"lasts {sound.seconds:.2f} s, and {name} takes {longest:g} s at most")
        network = self.weights.held(self.architecture.read, name, partial(self.purpose.unusable, self.name))
        values = network(sound.resampled_as_torchaudio(RATE).samples)
        if not (all(map(math.isfinite, values)) and any(values)):
            raise AudioError(f"gets no usable numbers from {name}")
        return values


def find_clip_model(purpose: str, name: str, cache: Cache) -> ClipModel:
    """Pin down a checkpoint file, a folder or a hub name without loading it. Raises ModelError."""
    require_extra("torch", "transformers")
    try:
        return ClipModel(name, PURPOSES[purpose], *_identified(purpose, name, cache), cache)
    except (OSError, ValueError) as error:
        raise PURPOSES[purpose].unusable(name, first_line(error)) from error


def _identified(purpose: str, name: str, cache: Cache) -> tuple[Weights, Architecture]:
    if purpose == "utmos":
        return find_checkpoint(name, cache), _UTMOS
    if purpose == "audiobox":
        weights = find_weights(name, cache)
        if set(weights.config.get("target_transform") or ()) != set(AUDIOBOX_AXES):
            raise ValueError("it is not an Audiobox Aesthetics model")
        return weights, _AUDIOBOX
    path = Path(os.path.expanduser(name))  # noqa: PTH111 - it never raises
    if path.is_file() or (name.endswith(CHECKPOINT_SUFFIXES) and not path.is_dir()):
        return find_checkpoint(name, cache), _ECAPA
    weights = find_weights(name, cache)
    if "WavLMForXVector" not in (weights.config.get("architectures") or ()):
        raise ValueError("it is not a WavLMForXVector model")
    return weights, XVECTOR
