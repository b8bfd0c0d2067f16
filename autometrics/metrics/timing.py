"""How fast a model spoke. `earwitness synth` takes the times, and these metrics report them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from autometrics.errors import InputError
from autometrics.metrics.base import Metric
from autometrics.options import Options
from autometrics.reading.batches.contents import Item
from autometrics.recipes import Recipe, fingerprint
from autometrics.samples import Measurement, Sample
from autometrics.toolkit import Toolkit


class _Timing(Metric):
    """A subclass's docstring describes its recipe."""

    lower_is_better = True
    limits = (0.0, math.inf)
    quantiles = True
    worth_caching = False

    def applies_to(self, item: Item | Sample) -> bool:
        """Outputs that `synth` did not make, such as human recordings, are passed over."""
        return isinstance(item, Item) or bool(item.synthesis)

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        count = toolkit.options.timed_at or 1
        how = f"timed by earwitness synth after a warm-up, with {_at_a_time(count)}"
        settings = {"metric": self.key, "version": "1", "concurrency": count}
        return Recipe(settings, f"{str(self.__doc__).rstrip('.')}; {how}")

    def inputs(self, sample: Sample) -> Sequence[str]:
        return [fingerprint(dict(sample.synthesis))]

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        own, wanted = sample.synthesis["concurrency"], toolkit.options.timed_at or 1
        if own != wanted:
            raise InputError(
                f"The output was timed with {_at_a_time(own)}, and cannot be compared with those timed with "
                f"{wanted}. `earwitness score --timed-at {own}` gives its figures."
            )
        if self.key not in sample.synthesis:
            raise InputError("The output is never loud enough to hear, so it has no first audio.")
        details = {"longest_wait": sample.synthesis.get("longest_wait")} if self.key == Stalls.key else {}
        return Measurement(float(sample.synthesis[self.key]), details)


class TimeToFirstAudio(_Timing):
    """From the request to the first chunk of audio, plus the silence at the audio's start."""

    key = "ttfa"
    label = "Time to first audio"
    unit = "s"


class RealTimeFactor(_Timing):
    """From the request to the last chunk of audio, over the audio's length."""

    key = "rtf"
    label = "Real-time factor"


class Stalls(_Timing):
    """How often a player that starts at the first chunk must wait over 0.1 s for another."""

    key = "stalls"
    label = "Stalls"
    unit = "per output"


TIMINGS = (TimeToFirstAudio, RealTimeFactor, Stalls)


def timed_like(options: Options, concurrencies: Iterable[int | None]) -> Options:
    """Times under unlike loads are never mixed. Unless the user chose one, the lightest is reported."""
    return replace(options, timed_at=options.timed_at or min(filter(None, concurrencies), default=None))


def _at_a_time(count: int) -> str:
    return f"{count} request{'s' * (count > 1)} at a time"
