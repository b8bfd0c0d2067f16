"""The short way to write a metric: one number from one sound."""

import inspect
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from autometrics.audio.sound import Sound, file_hash
from autometrics.errors import InputError
from autometrics.metrics.base import Metric
from autometrics.recipes import Recipe
from autometrics.samples import Measurement, Sample
from autometrics.toolkit import Toolkit


class AudioMetric(Metric):
    """Write `value`. The first line of the class's docstring describes its recipe."""

    # Left blank, it is a hash of the class's file, so that edited code never meets old cached scores.
    version: ClassVar[str] = ""

    @abstractmethod
    def value(self, sound: Sound) -> float | Measurement:
        """An InputError fails this output; a ModelError fails the metric."""

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        version = self.version or file_hash(Path(inspect.getfile(type(self))))[:12]
        summary = (type(self).__doc__ or "").strip().partition("\n")[0].rstrip(".") or self.label
        return Recipe({"metric": self.key, "version": version}, f"{summary} (version {version})")

    def inputs(self, sample: Sample) -> Sequence[str]:
        if sample.audio is None:
            raise InputError("The output has no audio to measure.")
        return [sample.audio.sha256]

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        assert sample.audio is not None  # `inputs` turns such samples away
        found = self.value(sample.audio.load())
        return found if isinstance(found, Measurement) else Measurement(float(found))
