"""StepEval's accuracies. Avg is the mean of the tasks, however many items each has."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from autometrics.intervals import Interval, pooled_interval, wilson_interval
from autometrics.samples import Measurement
from autometrics.suites.base import Graded
from autometrics.suites.paralinguistic.tasks import ITEMS_PER_TASK, TASKS

_RESAMPLES = 2000
_Credits = Mapping[str, Sequence[float]]


def credits_by_task(graded: Sequence[Graded], *, strict: bool = False) -> dict[str, list[float]]:
    credits: dict[str, list[float]] = {task: [] for task in TASKS}
    for item, measurement in graded:
        credits[item.facts["task"]].append(_strict(measurement) if strict else measurement.value)
    return {task: values for task, values in credits.items() if values}


def average(credits: _Credits) -> float:
    return statistics.fmean(map(statistics.fmean, credits.values()))


def average_interval(credits: _Credits) -> Interval:
    """Wilson's for one task of right and wrong; otherwise a seeded bootstrap within each task."""
    values = [value for task in credits.values() for value in task]
    if set(values) in ({0}, {1}) or (len(credits) == 1 and set(values) == {0, 1}):
        return wilson_interval(int(sum(values)), len(values))
    if len(credits) == 1:
        return pooled_interval(values, [1] * len(values))
    if all(len(set(task)) == 1 for task in credits.values()):
        return None, None
    random, means = np.random.default_rng(0), []
    for task in credits.values():
        # Resampling items is the same as drawing how often each credit comes up.
        worth, counts = np.unique(task, return_counts=True)
        means.append(random.multinomial(len(task), counts / len(task), _RESAMPLES) @ worth / len(task))
    low, high = np.percentile(np.mean(means, axis=0), [2.5, 97.5])
    return float(low), float(high)


def accuracies(graded: Sequence[Graded]) -> dict[str, Any]:
    """JSON values. "partial" and "strict" each hold "Avg" and the columns, as fractions."""
    partial = credits_by_task(graded)
    figures = {
        name: {"Avg": _figure(credits), **{TASKS[task]: _figure({task: credits[task]}) for task in credits}}
        for name, credits in (("partial", partial), ("strict", credits_by_task(graded, strict=True)))
    }
    return {
        **figures,
        "absent_tasks": [column for task, column in TASKS.items() if task not in partial],
        "comparable": all(len(partial.get(task, ())) == ITEMS_PER_TASK for task in TASKS),
    }


def _strict(measurement: Measurement) -> float:
    """Of a judge that was asked several times, the share of its verdicts that gave full credit."""
    values = [reply["value"] for reply in measurement.details.get("replies", ())]
    verdicts = [value for value in values if value is not None] or [measurement.value]
    return statistics.fmean(verdict == 1 for verdict in verdicts)


def _figure(credits: _Credits) -> dict[str, float | None]:
    low, high = average_interval(credits)
    return {"value": average(credits), "low": low, "high": high, "n": sum(map(len, credits.values()))}
