"""The paper's table, with our systems' strict accuracies above the published ones."""

import statistics
from collections.abc import Iterator, Mapping
from typing import Any

from autometrics.suites.base import TextTable
from autometrics.suites.paralinguistic.tasks import ITEMS_PER_TASK, PUBLISHED, TASKS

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


def paper_table(systems: Mapping[str, Mapping[str, Any]]) -> TextTable:
    """`systems` holds what `accuracies` gives for each."""
    published = [
        [f"{model} (published)", f"{statistics.fmean(columns):.2f}", *map(str, columns)]
        for model, columns in PUBLISHED.items()
    ]
    cautions = [_caution(system, figures) for system, figures in systems.items() if not figures["comparable"]]
    rows = [*_rows(systems, "strict"), *published]
    return TextTable(f"{_TITLE} (%)", ["Model", *_COLUMNS], rows, [*cautions, *_NOTES])


def partial_credit_table(systems: Mapping[str, Mapping[str, Any]]) -> TextTable:
    rows = list(_rows(systems, "partial"))
    return TextTable(f"{_TITLE} with partial credit (%)", ["Model", *_COLUMNS], rows, [_PARTIAL_NOTE])


def _rows(systems: Mapping[str, Mapping[str, Any]], credit: str) -> Iterator[list[str]]:
    for system, figures in systems.items():
        values, intervals = [f"{system} ({credit} credit)"], ["  95% interval"]
        for column in _COLUMNS:
            figure, digits = figures[credit].get(column), 2 if column == "Avg" else 0
            values.append(f"{100 * figure['value']:.{digits}f}" if figure else "–")
            has_interval = figure and figure["low"] is not None
            ends = [f"{100 * figure[end]:.{min(digits, 1)}f}" for end in ("low", "high") if has_interval]
            intervals.append("–".join(ends) or "–")
        yield values
        yield intervals


def _caution(system: str, figures: Mapping[str, Any]) -> str:
    if absent := figures["absent_tasks"]:
        cause = f"it has no graded items for {', '.join(absent)}"
    else:
        count = figures["partial"]["Avg"]["n"]
        cause = f"it rests on {count:,} graded items, not {ITEMS_PER_TASK} for each task"
    return f"The Avg of {system} is not comparable with the published ones: {cause}."
