"""Several takes of an item are one observation: they are averaged before anything else."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, TypeVar

from autometrics.metrics.base import Summary, TakeSpread
from autometrics.ordering import natural_order
from autometrics.samples import Failure, Measurement, Outcome

_Item = TypeVar("_Item")
_Output = TypeVar("_Output")
_RARE = ("takes", "p50", "p95")
# A win rate has an interval, so it cannot count takes as if they were independent.
_OVER_ITEMS = ("wins", "ties", "losses", "win_rate", "win_rate_low", "win_rate_high")


def average_takes(outcomes: Mapping[_Item, Mapping[str, Outcome | None]]) -> dict[_Item, Measurement]:
    """One system's value for each item that has one. `outcomes` is by item and take."""
    averaged = {}
    for item, takes in outcomes.items():
        if len(takes) > 1 and (scored := scored_takes(takes)):
            averaged[item] = _average(scored)
        elif isinstance(only := next(iter(takes.values())), Measurement):
            averaged[item] = only
    return averaged


def count_absent(outcomes: Mapping[_Item, Mapping[str, Outcome | None]], *, items: int) -> Summary:
    """The counts alone, on a set of so many `items`. None is an output that has not been tried."""
    kinds = Counter(type(outcome) for takes in outcomes.values() for outcome in takes.values())
    most = max(map(len, outcomes.values()), default=1)
    return Summary(missing=items * most - kinds.total(), failed=kinds[Failure], pending=kinds[type(None)])


def summarise_takes(
    estimate: Callable[[Sequence[Measurement]], Summary],
    outcomes: Mapping[_Item, Mapping[str, Outcome | None]],
    averaged: Mapping[_Item, Measurement],
    absent: Summary,
) -> Summary:
    """One system's figures, from what the two functions above give."""
    if not averaged:
        return absent
    summary = replace(
        estimate(list(averaged.values())),
        missing=absent.missing,
        failed=absent.failed,
        pending=absent.pending,
    )
    most = max(map(len, outcomes.values()))
    scored = [scored_takes(takes) for takes in outcomes.values()] if most > 1 else []
    if spread := _spread(scored, most):
        # Counts are over all outputs, and so are percentiles: a mean of takes would hide a slow one.
        of_all = estimate([one for takes in scored for one in takes.values()])
        totals = of_all.totals | {name: n for name, n in summary.totals.items() if name in _OVER_ITEMS}
        summary = replace(summary, totals=totals, p50=of_all.p50, p95=of_all.p95, takes=spread)
    return summary


def summary_as_dict(summary: Summary) -> dict[str, Any]:
    return {name: value for name, value in asdict(summary).items() if value is not None or name not in _RARE}


def scored_takes(takes: Mapping[str, Outcome | None]) -> dict[str, Measurement]:
    return {take: one for take, one in takes.items() if isinstance(one, Measurement)}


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
