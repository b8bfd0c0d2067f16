"""StepEval's accuracies. Avg is the mean of the tasks, however many items each has."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from autometrics.intervals import (
    Interval,
    percentile_interval,
    resampled_sums,
    wilson_interval,
)
from autometrics.samples import Measurement
from autometrics.scoring.tables import Cell, Table, figure_cell, number_cell
from autometrics.suites.base import Graded
from autometrics.suites.paralinguistic.tasks import ITEMS_PER_TASK, PUBLISHED, TASKS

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
    tasks = (np.sort([task]) for task in credits.values())
    means = [resampled_sums(task, seed)[0] / task.size for seed, task in enumerate(tasks)]
    return percentile_interval(np.mean(means, axis=0))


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


_COLUMNS = ("Avg", *TASKS.values())
_TITLE = "StepEval-Audio-Paralinguistic, accuracy"
_NOTES = (
    "Strict credit counts a partly correct answer as wrong, as the published figures appear to. "
    "Avg is the mean of the columns.",
    "The published rows were not measured here. The last two are from stepfun-ai/Step-Audio2, and the rest "
    "from the paper's first version (arXiv 2507.16632). "
    "Our prompt and rubrics are not the paper's, so small gaps mean little.",
)
_PARTIAL_NOTE = (
    "Partial credit counts a partly correct answer as half. Do not compare it with published figures."
)


def paper_tables(systems: Mapping[str, Mapping[str, Any]]) -> list[Table]:
    """With strict credit, and then with partial. `systems` holds what `accuracies` gives for each."""
    published = [
        [Cell(f"{model} (published)"), number_cell(statistics.fmean(columns), 2), *map(number_cell, columns)]
        for model, columns in PUBLISHED.items()
    ]
    cautions = [_caution(system, figures) for system, figures in systems.items() if not figures["comparable"]]
    caption, columns = "With 95% intervals.", ["Model", *_COLUMNS]
    return [
        Table(
            f"{_TITLE} (%)", caption, columns, [*_rows(systems, "strict"), *published], [*cautions, *_NOTES]
        ),
        Table(
            f"{_TITLE} with partial credit (%)", caption, columns, _rows(systems, "partial"), [_PARTIAL_NOTE]
        ),
    ]


def _rows(systems: Mapping[str, Mapping[str, Any]], credit: str) -> list[list[Cell]]:
    def cell(figure: Mapping[str, Any], places: int) -> Cell:
        value, low, high = (figure.get(name) and 100 * figure[name] for name in ("value", "low", "high"))
        return figure_cell(value, low, high, places)

    return [
        [
            Cell(f"{system} ({credit} credit)"),
            *(cell(figures[credit].get(column, {}), 2 if column == "Avg" else 0) for column in _COLUMNS),
        ]
        for system, figures in systems.items()
    ]


def _caution(system: str, figures: Mapping[str, Any]) -> str:
    if absent := figures["absent_tasks"]:
        cause = f"it has no graded items for {', '.join(absent)}"
    else:
        count = figures["partial"]["Avg"]["n"]
        cause = f"it rests on {count:,} graded items, not {ITEMS_PER_TASK} for each task"
    return f"The Avg of {system} is not comparable with the published ones: {cause}."
