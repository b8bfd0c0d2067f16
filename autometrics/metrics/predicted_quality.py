"""Models' guesses at listeners' ratings: UTMOS, Meta's Audiobox Aesthetics and Microsoft's DNSMOS."""

import importlib.metadata
import importlib.resources
import math
import os
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from autometrics.audio.sound import Sound, TooLongError
from autometrics.cache import Cache
from autometrics.clip_models import RATE, ClipModel, Network, find_clip_model, mean_of_windows
from autometrics.errors import ModelError, first_line
from autometrics.metrics.base import AudioMetric, MetricOfTheAudio
from autometrics.recipes import Recipe
from autometrics.samples import Measurement, Sample
from autometrics.text.languages import language_name
from autometrics.toolkit import Toolkit
from autometrics.weights import choose_model, find_checkpoint, find_weights, hold_model, require_extra
from autometrics.weights.published import AUDIOBOX, UTMOS

# It takes a clip whole, and attention's cost grows by the square of the length.
_UTMOS_LONGEST_SECONDS = 60
_AUDIOBOX_MEANINGS = {
    "CE": "content enjoyment",
    "CU": "content usefulness",
    "PC": "production complexity",
    "PQ": "production quality",
}


class Utmos(MetricOfTheAudio):
    key = "utmos"
    label = "UTMOS"
    limits = (1.0, 5.0)
    stage = "utmos"

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        model = _find_utmos(toolkit)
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
        assert sample.audio is not None  # `inputs` turns such samples away
        model = _find_utmos(toolkit)
        try:
            [value], _ = model.hear(sample.audio, toolkit.cache)
        except TooLongError:
            return mean_of_windows(model.hear_windows(sample.audio, toolkit.cache), lambda scores: scores[0])
        return Measurement(value)


def choose_utmos(chosen: str) -> str:
    return choose_model([chosen, os.environ.get("EARWITNESS_UTMOS", "")], UTMOS)


def _find_utmos(toolkit: Toolkit) -> ClipModel:
    name = choose_utmos(toolkit.options.utmos)

    def find() -> ClipModel:
        weights = find_checkpoint(name, toolkit.cache)
        return ClipModel(weights, "UTMOS", UTMOS, _read_utmos, longest_seconds=_UTMOS_LONGEST_SECONDS)

    advice = "To use another, name it with --utmos, in the study's scoring settings or in EARWITNESS_UTMOS."
    return find_clip_model(f"The UTMOS checkpoint '{name}'", advice, toolkit.cache, find)


def _read_utmos(file: Path) -> Network:
    from autometrics.metrics.quality_networks import read_utmos

    return read_utmos(file)


class _Axis(MetricOfTheAudio):
    """All four come from one pass of one model."""

    limits = (1.0, 10.0)
    stage = "audiobox"
    axis: ClassVar[str]

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        model = _find_audiobox(toolkit.cache)
        description = f"{model.weights.label}, predicted {_AUDIOBOX_MEANINGS[self.axis]} from 1 to 10"
        return Recipe({"metric": self.key, **model.settings}, description)

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        assert sample.audio is not None  # `inputs` turns such samples away
        values, _ = _find_audiobox(toolkit.cache).hear(sample.audio, toolkit.cache)
        return Measurement(dict(zip(_AUDIOBOX_MEANINGS, values, strict=True))[self.axis])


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


def choose_audiobox() -> str:
    return choose_model([os.environ.get("EARWITNESS_AUDIOBOX", "")], AUDIOBOX)


def _find_audiobox(cache: Cache) -> ClipModel:
    name = choose_audiobox()

    def find() -> ClipModel:
        weights = find_weights(name, cache)
        scales = weights.config.get("target_transform") or {}
        if set(scales) != set(_AUDIOBOX_MEANINGS):
            raise ValueError("it is not an Audiobox Aesthetics model")

        def read(folder: Path) -> Network:
            from autometrics.metrics.quality_networks import read_audiobox

            return read_audiobox(folder, {axis: scales[axis] for axis in _AUDIOBOX_MEANINGS})

        return ClipModel(weights, "Audiobox Aesthetics", AUDIOBOX, read)

    advice = f"EARWITNESS_AUDIOBOX can name a folder with config.json and model.safetensors from {AUDIOBOX}."
    return find_clip_model(f"The Audiobox model '{name}'", advice, cache, find)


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
