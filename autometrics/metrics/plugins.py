"""Other packages' metrics. Whatever one does wrong, it alone fails."""

import json
import logging
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from autometrics.errors import InputError, ModelError, first_line
from autometrics.metrics.base import Metric, Summary, UnusableMetric, failure_from
from autometrics.recipes import Recipe
from autometrics.samples import Failure, Measurement, Outcome, Sample
from autometrics.toolkit import Toolkit

_GROUP = "earwitness.metrics"
_KEY = re.compile(r"[a-z][a-z0-9_-]{0,39}")
# A row of the score command's JSON holds these beside the metrics' keys.
_RESERVED = frozenset(
    {"details", "errors", "item", "language", "set", "system", "take", "text", "transcript"}
)
# No other key was taken in the first release, so a plug-in that has one keeps it.
NEVER_A_PLUG_IN = frozenset(
    {"cer", "wer", "ss", "judge", "dnsmos", "duration", "speaking_rate", "loudness", "clipping"}
)
_log = logging.getLogger(__name__)


@cache
def load_plugins() -> dict[str, Metric]:
    """By key, which is the entry point's name. One that does not load says why when asked for its recipe."""
    plugins: dict[str, Metric] = {}
    for entry in sorted(entry_points(group=_GROUP), key=lambda entry: (entry.name, entry.value)):
        key = entry.name.lower()
        if key in {*NEVER_A_PLUG_IN, *plugins, *_RESERVED}:
            _log.warning("%s is ignored, because its name is taken. Rename its entry point.", _title(entry))
        elif not _KEY.fullmatch(key):
            _log.warning(
                "%s is ignored. Name it with up to 40 letters, digits and underscores.", _title(entry)
            )
        else:
            plugins[key] = _load(entry, key)
    return plugins


def _load(entry: EntryPoint, key: str) -> Metric:
    try:
        found = entry.load()
        if not (isinstance(found, type) and issubclass(found, Metric)):
            raise TypeError("it is not a subclass of autometrics.metrics.AudioMetric or Metric")
        names = {"key": key, "label": getattr(found, "label", key), "stage": found.stage or key}
        origin = {"__doc__": found.__doc__, "__module__": found.__module__, "_entry": entry}
        metric: Metric = type(found.__name__, (_Guarded, found), names | origin)()
    except (Exception, SystemExit) as error:
        metric = UnusableMetric(key, key, lower_is_better=False, fault=_fault(entry, error))
    return metric


def _title(entry: EntryPoint) -> str:
    return f"The plug-in metric '{entry.name}' ({entry.value})"


def _fault(entry: EntryPoint, error: BaseException) -> str:
    cause = f"{type(error).__name__}: {first_line(error)}".rstrip(".")
    package = f"the package {entry.dist.name}" if entry.dist else "its package"
    return f"{_title(entry)} is broken: {cause}. Mend or uninstall {package}."


class _Guarded(Metric):
    """Goes in front of a plug-in's class, and lets through only the errors that scoring expects."""

    _entry: EntryPoint
    option_parts = None

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        with self._failing_as(ModelError):
            recipe: Recipe = super().recipe(language, toolkit)  # type: ignore[safe-super]
            recipe.as_dict()
            return recipe

    def inputs(self, sample: Sample) -> Sequence[str]:
        with self._failing_as(InputError):
            return [str(part) for part in super().inputs(sample)]  # type: ignore[safe-super]

    def chunk_size(self, toolkit: Toolkit) -> int:
        with self._failing_as(ModelError):
            return max(int(super().chunk_size(toolkit)), 1)

    def measure_all(self, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
        with self._failing_as(ModelError):
            outcomes = super().measure_all(samples, toolkit)
            return [_storable(outcome) for _, outcome in zip(samples, outcomes, strict=True)]

    def estimate(self, measurements: Sequence[Measurement]) -> Summary:
        try:
            return super().estimate(measurements)
        except Exception as error:
            _log.warning("%s Its plain mean is shown.", _fault(self._entry, error))
            return Metric.estimate(self, measurements)

    @contextmanager
    def _failing_as(self, expected: type[Exception]) -> Iterator[None]:
        try:
            yield
        except expected:
            raise
        except (Exception, SystemExit) as error:
            raise expected(_fault(self._entry, error)) from error


def _storable(outcome: Outcome) -> Outcome:
    if isinstance(outcome, Failure):
        return outcome
    if not math.isfinite(outcome.value):
        return Failure(f"The metric gave {outcome.value}, which is not a finite number.")
    try:
        details = json.loads(json.dumps(dict(outcome.details), allow_nan=False))
        return Measurement(float(outcome.value), details)
    except (TypeError, ValueError) as error:
        return failure_from(error)
