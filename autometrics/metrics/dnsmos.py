"""Microsoft's DNSMOS P.835, a model's guess at listeners' ratings of quality."""

import importlib.metadata
import importlib.resources
import math
from typing import Any

import numpy as np

from autometrics.audio.sound import Sound
from autometrics.metrics.audio_metric import AudioMetric
from autometrics.recipes import Recipe
from autometrics.samples import Measurement
from autometrics.toolkit import Toolkit
from autometrics.weights import ModelError, first_line, hold_model, require_extra

_RATE = 16000


class Dnsmos(AudioMetric):
    key = "dnsmos"
    label = "DNSMOS"
    limits = (1.0, 5.0)
    stage = "dnsmos"

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        require_extra("speechmos", "onnxruntime", "librosa")
        revision = importlib.metadata.version("speechmos")
        settings = {"metric": self.key, "model": "DNSMOS P.835", "revision": revision, "resampler": "soxr"}
        return Recipe(settings, f"DNSMOS P.835 (speechmos {revision}), overall quality from 1 to 5")

    def value(self, sound: Sound) -> Measurement:
        # The package rounds a resampled length up, and one sample less can move its score by 0.01.
        length = math.ceil(len(sound.samples) * (_RATE / sound.rate))
        samples = sound.resampled(_RATE).samples[:length]
        # Resampling can overshoot full scale, which the package refuses.
        samples = np.pad(samples, (0, length - len(samples))).clip(-1, 1)
        scores = hold_model(self.key, _load)(samples, _RATE, is_personalized_MOS=False)
        details = {name: float(scores[f"{name}_mos"]) for name in ("sig", "bak", "p808")}
        return Measurement(float(scores["ovrl_mos"]), details)


def _load() -> Any:
    try:
        from speechmos.dnsmos import DNSMOS

        folder = importlib.resources.files("speechmos") / "dnsmos_models"
        return DNSMOS(str(folder / "sig_bak_ovr.onnx"), str(folder / "model_v8.onnx"))
    except Exception as error:  # ONNX Runtime's errors share no base class
        cure = 'Run pip install ".[metrics]" in a clone of Earwitness'
        raise ModelError(f"DNSMOS cannot be loaded ({first_line(error)}). {cure}.") from error
