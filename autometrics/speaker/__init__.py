"""Speaker embeddings. Torch is imported only when a model is loaded."""

import os
from pathlib import Path

from autometrics.audio.sound import AudioError
from autometrics.cache import Cache
from autometrics.clip_models import ClipModel, Network, find_clip_model
from autometrics.recipes import Recipe
from autometrics.samples import AudioFile, StoredAudio
from autometrics.weights import CHECKPOINT_SUFFIXES, choose_model, find_checkpoint, find_weights
from autometrics.weights.published import WAVLM

_XVECTOR = "WavLM x-vector"
# Anything shorter leaves it too few frames to take a deviation over.
_XVECTOR_SHORTEST_SECONDS = 0.35
# Attention takes memory by the square of the length: WavLM-large needs several gigabytes at this one.
_LONGEST_SECONDS = 90
_ADVICE = (
    "To use another, name a WavLM + ECAPA checkpoint, or a WavLMForXVector folder or hub name, with "
    "--speaker, in the study's scoring settings or in EARWITNESS_SPEAKER."
)


def choose_speaker_model(chosen: str) -> str:
    return choose_model([chosen, os.environ.get("EARWITNESS_SPEAKER", "")], WAVLM)


def find_speaker_model(chosen: str, cache: Cache) -> ClipModel:
    """`chosen` is a checkpoint file, a folder or a hub name; blank for the default. Raises ModelError."""
    name = choose_speaker_model(chosen)

    def find() -> ClipModel:
        path = Path(os.path.expanduser(name))  # noqa: PTH111 - it never raises
        if path.is_file() or (name.endswith(CHECKPOINT_SUFFIXES) and not path.is_dir()):
            weights = find_checkpoint(name, cache)
            return ClipModel(
                weights, "WavLM + ECAPA", WAVLM, _read_checkpoint, longest_seconds=_LONGEST_SECONDS
            )
        weights = find_weights(name, cache)
        if "WavLMForXVector" not in (weights.config.get("architectures") or ()):
            raise ValueError("it is not a WavLMForXVector model")
        return ClipModel(weights, _XVECTOR, WAVLM, _read_xvector, _XVECTOR_SHORTEST_SECONDS, _LONGEST_SECONDS)

    return find_clip_model(f"The speaker model '{name}'", _ADVICE, cache, find)


def speaker_recipe(model: ClipModel) -> Recipe:
    description = f"{model.weights.label}, {model.architecture}, float32, cosine with the prompt"
    if model.architecture == _XVECTOR:
        description += "; on another scale than the official model, so not comparable with papers"
    elif model.weights.published_as != WAVLM:
        description += "; not the official checkpoint, so not comparable with papers"
    return Recipe(model.settings, description)


def embed_prompt(model: ClipModel, audio: AudioFile | StoredAudio, cache: Cache) -> list[float]:
    vector, is_silent = model.hear(audio, cache)
    if is_silent:
        raise AudioError("is silent, so it has no voice to compare with")
    return vector


def _read_checkpoint(file: Path) -> Network:
    from autometrics.speaker.networks import read_checkpoint

    return read_checkpoint(file)


def _read_xvector(folder: Path) -> Network:
    from autometrics.speaker.networks import read_xvector

    return read_xvector(folder)
