"""Meta's Audiobox Aesthetics: four guesses at listeners' ratings, from one pass of one model."""

import os
from collections.abc import Sequence
from typing import ClassVar

from autometrics.cache import Cache
from autometrics.errors import InputError
from autometrics.metrics.base import Metric
from autometrics.metrics.predictors import Predict, Predictor, find_predictor
from autometrics.recipes import Recipe
from autometrics.samples import Measurement, Sample
from autometrics.toolkit import Toolkit
from autometrics.weights import ModelError, find_weights

_DEFAULT_MODEL = "facebook/audiobox-aesthetics"
_MEANINGS = {
    "CE": "content enjoyment",
    "CU": "content usefulness",
    "PC": "production complexity",
    "PQ": "production quality",
}


class _Axis(Metric):
    limits = (1.0, 10.0)
    stage = "audiobox"
    axis: ClassVar[str]

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        model = _find_model(toolkit.cache)
        description = f"{model.name} ({model.revision[:7]}), predicted {_MEANINGS[self.axis]} from 1 to 10"
        return Recipe({"metric": self.key, **model.settings}, description)

    def inputs(self, sample: Sample) -> Sequence[str]:
        if sample.audio is None:
            raise InputError("The output has no audio to measure.")
        return [sample.audio.sha256]

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        assert sample.audio is not None  # `inputs` turns such samples away
        values = _find_model(toolkit.cache).predict(sample.audio, toolkit.cache)
        return Measurement(dict(zip(_MEANINGS, values, strict=True))[self.axis])


class _Enjoyment(_Axis):
    key, label, axis = "audiobox_ce", "Audiobox CE", "CE"


class _Usefulness(_Axis):
    key, label, axis = "audiobox_cu", "Audiobox CU", "CU"


class _Complexity(_Axis):
    key, label, axis = "audiobox_pc", "Audiobox PC", "PC"
    lower_is_better = None


class _Quality(_Axis):
    key, label, axis = "audiobox_pq", "Audiobox PQ", "PQ"


AXES = (_Enjoyment, _Usefulness, _Complexity, _Quality)


def _find_model(cache: Cache) -> Predictor:
    name = os.environ.get("EARWITNESS_AUDIOBOX", "").strip() or _DEFAULT_MODEL

    def unusable(reason: str) -> ModelError:
        return ModelError(
            f"The Audiobox model '{name}' cannot be used: {reason.rstrip('.')}. Set EARWITNESS_AUDIOBOX to a "
            f"folder that holds config.json and model.safetensors from {_DEFAULT_MODEL}."
        )

    def find() -> Predictor:
        weights = find_weights(name, cache)
        scales = weights.config.get("target_transform") or {}
        if set(scales) != set(_MEANINGS):
            raise ValueError("it is not an Audiobox Aesthetics model")

        def read() -> Predict:
            from autometrics.metrics.quality_networks import read_audiobox

            return weights.load(
                lambda folder: read_audiobox(folder, {axis: scales[axis] for axis in _MEANINGS})
            )

        return Predictor(name=weights.name, revision=weights.revision, read=read, unusable=unusable)

    return find_predictor("audiobox", name, cache, find, unusable)
