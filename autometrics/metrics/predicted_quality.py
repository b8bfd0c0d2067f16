"""Models' guesses at listeners' ratings: UTMOS, Meta's Audiobox Aesthetics and Microsoft's DNSMOS."""

import importlib.metadata
import importlib.resources
import math
from typing import Any

import numpy as np

from autometrics.audio.sound import Sound, TooLongError
from autometrics.clip_models import AUDIOBOX_AXES, RATE
from autometrics.errors import ModelError, first_line
from autometrics.metrics.base import AudioMetric, MetricOfTheAudio
from autometrics.recipes import Recipe
from autometrics.samples import Measurement, Sample
from autometrics.text.languages import language_name
from autometrics.toolkit import Toolkit
from autometrics.weights import hold_model, require_extra


class Utmos(MetricOfTheAudio):
    key = "utmos"
    label = "UTMOS"
    limits = (1.0, 5.0)
    stage = "utmos"
    option_parts = ("utmos",)

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        model = toolkit.clip_model(self.stage)
        settings = {"metric": self.key, **model.settings}
        parts = [f"UTMOS22 strong ({model.weights.revision[:7]}), predicted naturalness from 1 to 5"]
        warning = ""
        if not settings["comparable_with_papers"]:
            parts.append("not the published checkpoint, so not comparable with papers")
        if language != "en":
            doubt = f"trained on English, so it may mislead in {language_name(language)}"
            parts.append(doubt)
            warning = f"UTMOS was {doubt}."
        return Recipe(settings, "; ".join(parts), warning)

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        model = toolkit.clip_model(self.stage)
        try:
            [value], _ = model.hear(sample.audio_to())
        except TooLongError:
            return model.mean_of_windows(sample.audio_to(), lambda scores: scores[0])
        return Measurement(value)


class _Axis(MetricOfTheAudio):
    """One of Audiobox's four axes, which all come from one pass of one model."""

    limits = (1.0, 10.0)
    stage = "audiobox"

    def __init__(self, axis: str, meaning: str, lower_is_better: bool | None = False) -> None:
        self.key, self.label = f"audiobox_{axis.lower()}", f"Audiobox {axis}"
        self.axis, self.meaning, self.lower_is_better = axis, meaning, lower_is_better

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        model = toolkit.clip_model(self.stage)
        description = f"{model.weights.label}, predicted {self.meaning} from 1 to 10"
        return Recipe({"metric": self.key, **model.settings}, description)

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        values, _ = toolkit.clip_model(self.stage).hear(sample.audio_to())
        return Measurement(values[AUDIOBOX_AXES.index(self.axis)])


AXES = (
    _Axis("CE", "content enjoyment"),
    _Axis("CU", "content usefulness"),
    _Axis("PC", "production complexity", lower_is_better=None),
    _Axis("PQ", "production quality"),
)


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
        length = math.ceil(len(sound.samples) * (RATE / sound.rate))
        samples = sound.resampled(RATE).samples[:length]
        # Resampling can overshoot full scale, which the package refuses.
        samples = np.pad(samples, (0, length - len(samples))).clip(-1, 1)
        scores = hold_model(self.key, _load_dnsmos)(samples, RATE, is_personalized_MOS=False)
        details = {name: float(scores[f"{name}_mos"]) for name in ("sig", "bak", "p808")}
        return Measurement(float(scores["ovrl_mos"]), details)


def _load_dnsmos() -> Any:
    try:
        from speechmos.dnsmos import DNSMOS

        folder = importlib.resources.files("speechmos") / "dnsmos_models"
        return DNSMOS(str(folder / "sig_bak_ovr.onnx"), str(folder / "model_v8.onnx"))
    except Exception as error:  # ONNX Runtime's errors share no base class
        cure = 'Run pip install ".[metrics]" in a clone of Earwitness'
        raise ModelError(f"DNSMOS cannot be loaded ({first_line(error)}). {cure}.") from error
