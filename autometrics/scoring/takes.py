"""Several takes of an item are one observation: they are averaged before anything else."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, TypeVar

from autometrics.metrics.base import Metric, Summary, TakeSpread
from autometrics.ordering import natural_order
from autometrics.samples import Failure, Measurement, Outcome
from autometrics.scoring.engine import summarise

_Item = TypeVar("_Item")
_Output = TypeVar("_Output")


def summarise_takes(
    metric: Metric, outcomes: Mapping[_Item, Mapping[str, Outcome | None]], *, items: int
) -> tuple[Summary, dict[_Item, Measurement]]:
    """One system's figures on a set of so many `items`, and its value for each of them.

    `outcomes` is by item and take, with None for an output that has not been tried.
    """
    every = [outcome for takes in outcomes.values() for outcome in takes.values()]
    most = max(map(len, outcomes.values()), default=1)
    scored = {
        item: {take: one for take, one in takes.items() if isinstance(one, Measurement)}
        for item, takes in outcomes.items()
    }
    averaged = {item: _average(takes) for item, takes in scored.items() if takes}
    summary = replace(
        summarise(metric, list(averaged.values()), missing=items * most - len(every)),
        failed=sum(isinstance(outcome, Failure) for outcome in every),
        pending=sum(outcome is None for outcome in every),
    )
    if spread := most > 1 and _spread(list(scored.values()), most):
        # Counts, such as of edits or of tokens, are over all outputs.
        totals = metric.estimate([one for one in every if isinstance(one, Measurement)]).totals
        summary = replace(summary, totals=totals, takes=spread)
    return summary, averaged


def summary_as_dict(summary: Summary) -> dict[str, Any]:
    return {name: value for name, value in asdict(summary).items() if name != "takes" or value}


def _average(takes: Mapping[str, Measurement]) -> Measurement:
    """Details that are not numbers, such as a transcript, are those of the first take."""
    if len(takes) == 1:
        return next(iter(takes.values()))
    ordered = [takes[take] for take in sorted(takes, key=natural_order)]
    details = dict(ordered[0].details)
    for name in details:
        values: list[Any] = [one.details.get(name) for one in ordered]
        if all(type(value) in (int, float) for value in values) and len(set(values)) > 1:
            details[name] = statistics.fmean(values)
    return Measurement(statistics.fmean(one.value for one in ordered), details)


def _spread(items: Sequence[Mapping[str, Measurement]], count: int) -> TakeSpread | None:
    repeated = [[one.value for one in takes.values()] for takes in items if len(takes) > 1]
    if not repeated:
        return None
    names = sorted({take for takes in items for take in takes}, key=natural_order)
    whole = [takes for takes in items if len(takes) == len(names)]
    means = {name: statistics.fmean(takes[name].value for takes in whole) for name in names if whole}
    squares = sum(_squares(values) for values in repeated)
    return TakeSpread(
        count=count,
        means=means,
        sd=statistics.stdev(means.values()) if means else None,
        item_sd=math.sqrt(squares / sum(len(values) - 1 for values in repeated)),
    )


def _squares(values: Sequence[float]) -> float:
    mean = statistics.fmean(values)
    return sum((value - mean) ** 2 for value in values)


def same_take(by_take: Mapping[str, _Output], take: str) -> _Output | None:
    """Of another system's outputs for an item: this take's, or else its first."""
    return by_take.get(take if take in by_take else min(by_take, key=natural_order, default=""))
