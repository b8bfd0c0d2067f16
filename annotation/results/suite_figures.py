"""A benchmark's figure from its grades: the one mean and the one interval behind every output."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from operator import itemgetter
from typing import NamedTuple, TypeVar

import numpy as np

from autometrics.intervals import (
    Interval,
    percentile_interval,
    pooled_interval,
    resampled_sums,
    wilson_interval,
)
from autometrics.metrics.base import mean_summary
from autometrics.ordering import group_values
from autometrics.samples import Measurement
from autometrics.suites.base import Suite
from autometrics.suites.data import BenchItem
from autometrics.text.edits import Edits

_Name = TypeVar("_Name", str, tuple[str, str])


class Graded(NamedTuple):
    item: BenchItem
    measurement: Measurement


def suite_mean(suite: Suite, graded: Sequence[Graded]) -> float:
    if suite.is_pooled:
        return total_edits(graded).rate
    return statistics.fmean(map(statistics.fmean, _by_task(suite, graded)))


def suite_interval(suite: Suite, graded: Sequence[Graded]) -> Interval:
    """Student's for scores, Wilson's for right or wrong, and otherwise a seeded bootstrap."""
    measurements = [each.measurement for each in graded]
    if suite.is_pooled:
        # An alternation can leave a reference with no words, and so with no rate to resample.
        worded = list(filter(pooled_weight, measurements))
        return pooled_interval([each.value for each in worded], list(map(pooled_weight, worded)))
    if not suite.is_fraction:
        summary = mean_summary(measurements, limits=(suite.worst, suite.best))
        return (None, None) if summary.low is None or summary.high is None else (summary.low, summary.high)
    values, tasks = [each.value for each in measurements], _by_task(suite, graded)
    if set(values) in ({0}, {1}) or (len(tasks) == 1 and set(values) == {0, 1}):
        return wilson_interval(sum(values), len(values))
    means = [resampled_sums(np.sort([task]), seed)[0] / len(task) for seed, task in enumerate(tasks)]
    return percentile_interval(np.mean(means, axis=0))


def pooled_weight(measurement: Measurement) -> float:
    return float(measurement.details["reference_length"])


def total_edits(graded: Sequence[Graded]) -> Edits:
    details = [each.measurement.details for each in graded]
    return Edits(*(sum(map(itemgetter(count.name), details)) for count in fields(Edits)))


def grouped(graded: Iterable[Graded], name_of: Callable[[BenchItem], _Name]) -> dict[_Name, list[Graded]]:
    """Sorted by name."""
    return dict(sorted(group_values((name_of(each.item), each) for each in graded).items()))


def _by_task(suite: Suite, graded: Sequence[Graded]) -> list[list[float]]:
    """Tasks weigh alike, however many items each has. Most suites are one task."""
    values = group_values((suite.task_of(item), measurement.value) for item, measurement in graded)
    return [values[task] for task in suite.tasks or [""] if task in values]
