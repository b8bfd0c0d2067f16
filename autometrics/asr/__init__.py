"""Speech recognisers."""

import os

from autometrics.asr.base import Recogniser, unusable
from autometrics.asr.paraformer import PARAFORMER_CLASSES, Paraformer
from autometrics.asr.whisper import Whisper
from autometrics.cache import Cache
from autometrics.errors import first_line
from autometrics.weights import choose_model, find_weights, require_extra
from autometrics.weights.published import SEACO, protocol_recogniser


def choose_recogniser(chosen: str, language: str, chosen_for_mandarin: str = "") -> str:
    """The name of the model for this language: the user's, then the environment's, then the protocol's."""
    from_environment = os.environ.get("EARWITNESS_ASR", "")
    names = [chosen, from_environment]
    if language == "zh":
        names = [chosen_for_mandarin, chosen, os.environ.get("EARWITNESS_ASR_ZH", ""), from_environment]
    return choose_model(names, protocol_recogniser(language))


def find_recogniser(name: str, cache: Cache, precision: str = "float32") -> Recogniser:
    """Pin down a hub name or a folder without loading it. Raises ModelError."""
    require_extra("torch", "transformers")
    try:
        weights = find_weights(name, cache, ("config.json", "config.yaml"))
    except (OSError, ValueError) as error:
        raise unusable(name, first_line(error)) from error
    kind = weights.config.get("model_type") or weights.config.get("model", "unknown")
    if kind == "whisper":
        return Whisper(weights, precision)
    if kind in PARAFORMER_CLASSES or weights.published_as == SEACO:
        require_extra("funasr")
        return Paraformer(weights, precision)
    raise unusable(name, f"models of type '{kind}' are not supported")
