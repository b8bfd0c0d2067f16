"""What every metric offers."""

import inspect
import logging
import math
import statistics
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from autometrics.asr.base import clips_per_chunk
from autometrics.audio.sound import AudioError, Sound, file_hash
from autometrics.errors import InputError, ModelError, first_line
from autometrics.intervals import mean_interval
from autometrics.reading.batches.contents import Item
from autometrics.recipes import Recipe
from autometrics.samples import Failure, Measurement, Outcome, Sample
from autometrics.toolkit import Toolkit

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class TakeSpread:
    """How a system's takes differ. `means` has each take's mean over the items that have them all, and `sd`
    is the standard deviation of those means. `item_sd` is that between the takes of one item."""

    count: int
    means: dict[str, float]
    sd: float | None
    item_sd: float


@dataclass(frozen=True, kw_only=True)
class Summary:
    """One system under one recipe. Of its items, `n` were scored, `missing` have no output, `failed` could
    not be scored and `pending` have not been tried. `low` and `high` are the mean's 95% interval.

    With several takes, `n` still counts items, and the other three count outputs.
    """

    mean: float | None = None
    low: float | None = None
    high: float | None = None
    pooled: float | None = None
    pooled_low: float | None = None
    pooled_high: float | None = None
    n: int = 0
    missing: int = 0
    failed: int = 0
    pending: int = 0
    totals: dict[str, float] = field(default_factory=dict)
    takes: TakeSpread | None = None
    p50: float | None = None
    p95: float | None = None


class Metric(ABC):
    key: str
    label: str
    unit: str = ""
    lower_is_better: bool | None = False
    # The least and the most that a value can be. An interval stops at them.
    limits: tuple[float, float] = (-math.inf, math.inf)
    # Metrics of one stage share a model and run together, so that each model is loaded once.
    stage: str = ""
    # A metric that waits on a remote service runs on a queue of its own.
    calls_api: bool = False
    # It needs no transcript, and is given the earlier turns and the other system's clip.
    listens: bool = False
    # If not, a value is quicker to work out than to look up.
    worth_caching: bool = True
    # The parts of `Options` that its recipe depends on. With None, a change of any option may alter it.
    option_parts: Collection[str] | None = None
    # Items in any other language are passed over.
    only_language: str = ""
    # So are items with no prompts for a script's speakers.
    only_dialogues: bool = False
    # So are items with no instruction.
    only_instructed: bool = False
    # So are outputs that `synth` did not make, such as human recordings.
    only_timed: bool = False

    def covers(self, language: str) -> bool:
        return self.only_language in ("", language)

    def applies_to(self, item: Item | Sample) -> bool:
        lacks_voices = self.only_dialogues and not item.speaker_prompts
        lacks_instruction = self.only_instructed and not item.instruction
        lacks_times = self.only_timed and isinstance(item, Sample) and not item.synthesis
        return self.covers(item.language) and not (lacks_voices or lacks_instruction or lacks_times)

    @abstractmethod
    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        """All that decides a value besides its inputs. This must not load a model."""

    @abstractmethod
    def inputs(self, sample: Sample) -> Sequence[str]:
        """The hashes and texts that a value depends on, for the cache. An InputError fails the sample."""

    @abstractmethod
    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        """An InputError fails this sample; a ModelError fails the metric."""

    def chunk_size(self, toolkit: Toolkit) -> int:
        """How many samples `measure_all` takes at once: the most that a killed run can lose."""
        if self.stage in ("asr", "speaker"):
            return clips_per_chunk()
        # With no model to run, storing a small chunk would take longer than measuring it.
        return 8 if self.stage or self.calls_api else 100

    def measure_all(self, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
        """Override this to work in batches or concurrently."""
        outcomes: list[Outcome] = []
        for sample in samples:
            try:
                outcomes.append(self.measure(sample, toolkit))
            except ModelError:
                raise
            except Exception as error:  # whatever one file does to a model, the others are still scored
                outcomes.append(failure_from(error))
        return outcomes

    def estimate(self, measurements: Sequence[Measurement]) -> Summary:
        """The figures for one or more measurements, each of a different item."""
        return mean_summary(measurements, limits=self.limits)


def mean_summary(measurements: Sequence[Measurement], limits: tuple[float, float] = Metric.limits) -> Summary:
    values = [measurement.value for measurement in measurements]
    mean, (low, high) = statistics.fmean(values), mean_interval(values)
    if low is not None and high is not None:
        # A model's guess can stray off its scale, and the interval must still hold the mean.
        low, high = max(low, min(limits[0], mean)), min(high, max(limits[1], mean))
    return Summary(mean=mean, low=low, high=high, n=len(values))


class BatchedMetric(Metric):
    """Write `measure_all`. One sample is a batch of one."""

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        [outcome] = self.measure_all([sample], toolkit)
        if isinstance(outcome, Failure):
            raise InputError(outcome.reason)
        return outcome


class MetricOfTheAudio(Metric):
    """Its value depends on the output's audio alone."""

    option_parts: Collection[str] | None = ()

    def inputs(self, sample: Sample) -> Sequence[str]:
        return [sample.audio_to().sha256]


class AudioMetric(MetricOfTheAudio):
    """Write `value`. The first line of the class's docstring describes its recipe."""

    # Left blank, it is a hash of the class's file, so that edited code never meets old cached scores.
    version: str = ""

    @abstractmethod
    def value(self, sound: Sound) -> float | Measurement:
        """An InputError fails this output; a ModelError fails the metric."""

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        version = self.version or file_hash(Path(inspect.getfile(type(self))))[:12]
        summary = (type(self).__doc__ or "").strip().partition("\n")[0].rstrip(".") or self.label
        return Recipe({"metric": self.key, "version": version}, f"{summary} (version {version})")

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        found = self.value(sample.audio_to().load())
        return found if isinstance(found, Measurement) else Measurement(float(found))


@dataclass(eq=False)
class UnusableMetric(Metric):
    """One that this installation can name and report, but not compute."""

    key: str
    label: str
    unit: str = ""
    lower_is_better: bool | None = None
    fault: str = ""

    def recipe(self, *given: Any, **named: Any) -> NoReturn:
        raise ModelError(self.fault or f"The metric '{self.key}' is not installed on the worker's machine.")

    inputs = measure = recipe


def failure_from(error: Exception) -> Failure:
    if isinstance(error, AudioError):
        return Failure(f"The audio {error}.")
    if isinstance(error, InputError):
        return Failure(str(error))
    _log.debug("An output could not be scored", exc_info=error)
    return Failure(f"Scoring raised {type(error).__name__}: {first_line(error)}")


def facts_of(metric: Any) -> dict[str, Any]:
    """What a report needs of a metric. Stored recipes and score files have the same attributes."""
    return {"label": metric.label, "unit": metric.unit, "lower_is_better": metric.lower_is_better}
