"""How fast a model spoke. `earwitness synth` takes the times, and these metrics report them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from autometrics.errors import InputError
from autometrics.metrics.base import Metric, Summary
from autometrics.options import Options
from autometrics.recipes import Recipe
from autometrics.samples import Measurement, Sample
from autometrics.toolkit import Toolkit

WITH_PERCENTILES = ("ttfa", "rtf")
_MEANINGS = {
    "ttfa": "From the request to the first chunk of audio, plus the silence at the audio's start",
    "rtf": "From the request to the last chunk of audio, over the audio's length",
    "stalls": "How often a player that starts at the first chunk must wait over 0.1 s for another",
}


class _Timing(Metric):
    lower_is_better = True
    limits = (0.0, math.inf)
    worth_caching = False
    only_timed = True
    option_parts = ("timing",)

    def __init__(self, key: str, label: str, unit: str) -> None:
        self.key, self.label, self.unit = key, label, unit

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        count = toolkit.options.timed_at or 1
        how = f"timed by earwitness synth after a warm-up, with {_at_a_time(count)}"
        settings = {"metric": self.key, "version": "1", "concurrency": count}
        return Recipe(settings, f"{_MEANINGS[self.key]}; {how}")

    def inputs(self, sample: Sample) -> Sequence[str]:
        return ()  # they are never cached

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        own, wanted = sample.synthesis["concurrency"], toolkit.options.timed_at or 1
        if own != wanted:
            raise InputError(
                f"The output was timed with {_at_a_time(own)}, and cannot be compared with those timed with "
                f"{wanted}. `earwitness score --timed-at {own}` gives its figures."
            )
        if self.key not in sample.synthesis:
            raise InputError("The output is never loud enough to hear, so it has no first audio.")
        details = {"longest_wait": sample.synthesis.get("longest_wait")} if self.key == "stalls" else {}
        return Measurement(float(sample.synthesis[self.key]), details)

    def estimate(self, measurements: Sequence[Measurement]) -> Summary:
        if self.key not in WITH_PERCENTILES:
            return super().estimate(measurements)
        p50, p95 = np.percentile([each.value for each in measurements], [50, 95]).tolist()
        return replace(super().estimate(measurements), p50=p50, p95=p95)


TIMINGS = (
    _Timing("ttfa", "Time to first audio", "s"),
    _Timing("rtf", "Real-time factor", ""),
    _Timing("stalls", "Stalls", "per output"),
)


def timed_like(options: Options, concurrencies: Iterable[int | None]) -> Options:
    """Times under unlike loads are never mixed. Unless the user chose one, the lightest is reported."""
    return replace(options, timed_at=options.timed_at or min(filter(None, concurrencies), default=None))


def _at_a_time(count: int) -> str:
    return f"{count} request{'s' * (count > 1)} at a time"
