"""Finding a speaker model without loading it, and embedding each clip once."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from autometrics.audio.sound import AudioError, Samples
from autometrics.cache import Cache
from autometrics.recipes import Recipe, fingerprint
from autometrics.samples import AudioFile, StoredAudio
from autometrics.weights import ModelError, find_weights, first_line, hash_weights, hold_model, require_extra

Embed = Callable[[Samples], list[float]]

DEFAULT_MODEL = "microsoft/wavlm-base-plus-sv"
_RATE = 16000
_OFFICIAL_BYTES = 1_301_926_579
_CHECKPOINT_SUFFIXES = frozenset({".ckpt", ".pt", ".pth"})
# Attention takes memory by the square of the length: WavLM-large needs several gigabytes at this one.
_LONGEST_SECONDS = 90
# A run's cache stands for the run, so a model that fails is tried once in it, not once per chunk.
_found: "WeakKeyDictionary[Cache, dict[str, SpeakerModel | str]]" = WeakKeyDictionary()


@dataclass(kw_only=True)
class SpeakerModel:
    name: str
    revision: str
    architecture: str
    caveat: str
    shortest_seconds: float
    """Anything shorter leaves too few frames to take a deviation over."""
    read: Callable[[], Embed]
    _load_fault: str = ""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.revision[:7]})"

    def recipe(self) -> Recipe:
        settings = {
            "model": self.name,
            "revision": self.revision,
            "architecture": self.architecture,
            "precision": "float32",
            "resampler": "soxr",
            "comparable_with_papers": not self.caveat,
        }
        description = f"{self.label}, {self.architecture}, float32, cosine with the prompt"
        return Recipe(settings, f"{description}; {self.caveat}" if self.caveat else description)

    def embed(self, audio: AudioFile | StoredAudio, cache: Cache) -> tuple[list[float], bool]:
        """The whole clip's vector, and whether the clip is silent. Raises AudioError or ModelError."""
        key = fingerprint("speaker embedding", audio.sha256, self.recipe().fingerprint)
        if (found := cache.get(key)) is None:
            sound = audio.load()
            if not self.shortest_seconds <= sound.seconds <= _LONGEST_SECONDS:
                limits = f"{self.shortest_seconds:g} to {_LONGEST_SECONDS} s"
                raise AudioError(f"lasts {sound.seconds:.3f} s, and this speaker model takes {limits}")
            embed = hold_model(("speaker", self.revision), self._load)
            vector = embed(sound.resampled(_RATE).samples)
            if not (np.isfinite(vector).all() and any(vector)):
                raise AudioError("gives this speaker model no voice to measure")
            found = [vector, sound.is_silent]
            cache.put(key, found)
        return found[0], found[1]

    def embed_prompt(self, audio: AudioFile | StoredAudio, cache: Cache) -> list[float]:
        vector, is_silent = self.embed(audio, cache)
        if is_silent:
            raise AudioError("is silent, so it has no voice to compare with")
        return vector

    def _load(self) -> Embed:
        if not self._load_fault:
            try:
                return self.read()
            except Exception as error:  # damaged weights raise each file format's own errors
                self._load_fault = first_line(error)
        raise _unusable(self.name, self._load_fault)


def find_speaker_model(choice: str, cache: Cache) -> SpeakerModel:
    """`choice` is a checkpoint file, a folder or a hub name; blank for the default. Raises ModelError."""
    name = choice.strip() or os.environ.get("EARWITNESS_SPEAKER", "").strip() or DEFAULT_MODEL
    known = _found.setdefault(cache, {})
    if name not in known:
        require_extra("torch", "transformers")
        try:
            path = Path(name).expanduser()
            is_checkpoint = path.is_file() or (path.suffix in _CHECKPOINT_SUFFIXES and not path.is_dir())
            known[name] = _checkpoint(path.resolve(), cache) if is_checkpoint else _xvector(name, cache)
        except (OSError, ValueError, RuntimeError) as error:
            known[name] = first_line(error)
    found = known[name]
    if isinstance(found, str):
        raise _unusable(name, found)
    return found


def _checkpoint(path: Path, cache: Cache) -> SpeakerModel:
    def read() -> Embed:
        from autometrics.speaker.checkpoint import read_checkpoint

        return read_checkpoint(path)

    if not path.is_file():
        raise OSError("there is no such file")
    caveat = "not the official checkpoint's size, so not comparable with papers"
    return SpeakerModel(
        name=path.name,
        revision=hash_weights(path, cache),
        architecture="WavLM + ECAPA",
        caveat="" if path.stat().st_size == _OFFICIAL_BYTES else caveat,
        shortest_seconds=0.05,
        read=read,
    )


def _xvector(name: str, cache: Cache) -> SpeakerModel:
    def read() -> Embed:
        from autometrics.speaker.xvector import read_xvector

        return weights.load(read_xvector)

    weights = find_weights(name, cache)
    if "WavLMForXVector" not in (weights.config.get("architectures") or ()):
        raise ValueError("it is not a WavLMForXVector model")
    return SpeakerModel(
        name=weights.name,
        revision=weights.revision,
        architecture="WavLM x-vector",
        caveat="on another scale than the official model, so not comparable with papers",
        shortest_seconds=0.35,
        read=read,
    )


def _unusable(name: str, reason: str) -> ModelError:
    return ModelError(
        f"The speaker model '{name}' cannot be used: {reason.rstrip('.')}. Name the file "
        "wavlm_large_finetune.pth (linked from seed-tts-eval's README), or a WavLMForXVector folder or hub "
        "name, with --speaker, in the study's scoring settings or in EARWITNESS_SPEAKER."
    )
