"""Speech recognisers."""

import os

from autometrics.asr.base import Recogniser, unusable
from autometrics.asr.paraformer import PARAFORMER_CLASSES, Paraformer
from autometrics.asr.whisper import Whisper
from autometrics.cache import Cache
from autometrics.weights import find_weights, first_line, require_extra

_DEFAULT = "openai/whisper-large-v3"
_DEFAULT_FOR_MANDARIN = "funasr/paraformer-zh"


def choose_recogniser(chosen: str, language: str, chosen_for_mandarin: str = "") -> str:
    """The name of the model for this language: the user's, then the environment's, then the protocol's."""
    from_environment = os.environ.get("EARWITNESS_ASR", "")
    names = [chosen, from_environment, _DEFAULT]
    if language == "zh":
        for_mandarin = os.environ.get("EARWITNESS_ASR_ZH", "")
        names = [chosen_for_mandarin, chosen, for_mandarin, from_environment, _DEFAULT_FOR_MANDARIN]
    return next(name.strip() for name in names if name.strip())


def find_recogniser(name: str, cache: Cache, precision: str = "float32") -> Recogniser:
    """Pin down a hub name or a folder without loading it. Raises ModelError."""
    require_extra("torch", "transformers")
    configs = ("config.yaml",) if name == _DEFAULT_FOR_MANDARIN else ("config.json", "config.yaml")
    try:
        weights = find_weights(name, cache, configs)
    except (OSError, ValueError) as error:
        raise unusable(name, first_line(error)) from error
    kind = weights.config.get("model_type") or weights.config.get("model", "unknown")
    if kind == "whisper":
        return Whisper(weights, precision)
    if kind in PARAFORMER_CLASSES:
        require_extra("funasr")
        return Paraformer(weights, precision)
    raise unusable(name, f"models of type '{kind}' are not supported")
