"""UTMOS, a model's guess at listeners' ratings of naturalness."""

import hashlib
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from autometrics.errors import InputError
from autometrics.home import home_folder
from autometrics.metrics.base import Metric
from autometrics.metrics.predictors import Predict, Predictor, find_predictor
from autometrics.recipes import Recipe
from autometrics.samples import Measurement, Sample
from autometrics.text.languages import language_name
from autometrics.toolkit import Toolkit
from autometrics.weights import ModelError, first_line, hash_weights

_FILE = "utmos22_strong_step7459_v1.pt"
_ADDRESS = f"https://github.com/tarepan/SpeechMOS/releases/download/v1.0.0/{_FILE}"
_SHA256 = "38aa51ab79e2a4e09a1449758a4b37e9cbb2e8235a49662a732d33a9ba1e9bff"
# It takes a clip whole, and attention's cost grows by the square of the length.
_LONGEST_SECONDS = 60


class Utmos(Metric):
    key = "utmos"
    label = "UTMOS"
    limits = (1.0, 5.0)
    stage = "utmos"

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        model = _find_model(toolkit)
        is_published = model.revision == _SHA256
        parts = [f"UTMOS22 strong ({model.revision[:7]}), predicted naturalness from 1 to 5"]
        warning = ""
        if not is_published:
            parts.append("not the published checkpoint, so not comparable with papers")
        if language != "en":
            doubt = f"trained on English, so it may mislead in {language_name(language)}"
            parts.append(doubt)
            warning = f"UTMOS was {doubt}."
        settings = {"metric": self.key, **model.settings, "comparable_with_papers": is_published}
        return Recipe(settings, "; ".join(parts), warning)

    def inputs(self, sample: Sample) -> Sequence[str]:
        if sample.audio is None:
            raise InputError("The output has no audio to measure.")
        return [sample.audio.sha256]

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        assert sample.audio is not None  # `inputs` turns such samples away
        [value] = _find_model(toolkit).predict(sample.audio, toolkit.cache)
        return Measurement(value)


def _find_model(toolkit: Toolkit) -> Predictor:
    choice = toolkit.options.utmos.strip() or os.environ.get("EARWITNESS_UTMOS", "").strip()
    path = Path(os.path.expanduser(choice)).resolve() if choice else None  # noqa: PTH111 - it never raises

    def unusable(reason: str) -> ModelError:
        return ModelError(
            f"The UTMOS checkpoint '{choice or _FILE}' cannot be used: {reason.rstrip('.')}. "
            f"Fetch {_ADDRESS} and name that file with --utmos, in the study's scoring settings or in "
            "EARWITNESS_UTMOS."
        )

    def read() -> Predict:
        file = path or _published_file()
        from autometrics.metrics.quality_networks import read_utmos

        return read_utmos(file)

    def find() -> Predictor:
        if path and not path.is_file():
            raise OSError("it is a folder" if path.is_dir() else "there is no such file")
        # The hash alone tells weights apart, so a copy under any name has the same recipe.
        revision = hash_weights(path, toolkit.cache) if path else _SHA256
        return Predictor(
            name="UTMOS", revision=revision, read=read, unusable=unusable, longest_seconds=_LONGEST_SECONDS
        )

    return find_predictor("utmos", choice, toolkit.cache, find, unusable)


def _published_file() -> Path:
    """It takes its name only when whole and checked, so a broken download never passes for the model."""
    import httpx2

    kept = home_folder() / "models" / _FILE
    if kept.is_file():
        return kept
    kept.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=kept.parent) as scratch:
        part, digest = Path(scratch, _FILE), hashlib.sha256()
        try:
            with (
                httpx2.stream("GET", _ADDRESS, follow_redirects=True, timeout=30) as reply,
                part.open("wb") as file,
            ):
                if not reply.is_success:
                    raise OSError(f"it did not download (HTTP {reply.status_code})")
                for block in reply.iter_bytes():
                    file.write(block)
                    digest.update(block)
        except httpx2.HTTPError as error:
            raise OSError(f"it did not download ({first_line(error)})") from error
        if digest.hexdigest() != _SHA256:
            raise ValueError("what was downloaded does not have the published file's SHA-256")
        part.replace(kept)
    return kept
