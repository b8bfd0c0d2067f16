"""Summing up one system on one suite. Neither a missing response nor a failure leaves the count unseen."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from autometrics.ordering import natural_order
from autometrics.samples import Failure, Outcome
from autometrics.suites.base import Extras, Graded, Suite
from autometrics.suites.data import BenchItem


@dataclass(frozen=True)
class Figure:
    """Of `n` items, the `missing` count at their worst and the `failed` are left out of `value`.

    `lowest` and `highest` are what the value could be, whatever the failures hide.
    """

    metric: str
    value: float | None
    low: float | None
    high: float | None
    n: int
    missing: int
    failed: int
    lowest: float | None
    highest: float | None


@dataclass(frozen=True)
class BenchResult:
    overall: Figure
    groups: dict[str, dict[str, Figure]]
    extras: Extras

    def as_dict(self) -> dict[str, Any]:
        groups = {
            field: {name: asdict(figure) for name, figure in figures.items()}
            for field, figures in self.groups.items()
        }
        return {**asdict(self.overall), "groups": groups, **self.extras.figures}


def grades_of(suite: Suite, items: Sequence[BenchItem], outcomes: Mapping[str, Outcome]) -> list[Graded]:
    """`outcomes` is by item key, and lacks the items that have no response."""
    found = ((item, outcomes.get(item.key) or suite.missing(item)) for item in items)
    return [Graded(item, outcome) for item, outcome in found if not isinstance(outcome, Failure)]


def summarise_suite(suite: Suite, items: Sequence[BenchItem], outcomes: Mapping[str, Outcome]) -> BenchResult:
    members: dict[str, dict[str, list[BenchItem]]] = defaultdict(lambda: defaultdict(list))
    for item in items:
        for field, name in groups_of(item).items():
            members[field][name].append(item)
    overall = suite_figure(suite, items, outcomes)

    def figure(group: Sequence[BenchItem]) -> Figure:
        return overall if len(group) == len(items) else suite_figure(suite, group, outcomes)

    groups = {
        field: {name: figure(by_name[name]) for name in sorted(by_name, key=natural_order)}
        for field, by_name in members.items()
    }
    graded = grades_of(suite, items, outcomes)
    return BenchResult(overall, groups, suite.extras(graded) if graded else Extras())


def groups_of(item: BenchItem) -> dict[str, str]:
    return {"language": item.language, **item.groups}


def suite_figure(suite: Suite, items: Sequence[BenchItem], outcomes: Mapping[str, Outcome]) -> Figure:
    graded = grades_of(suite, items, outcomes)
    failed = [item for item in items if isinstance(outcomes.get(item.key), Failure)]
    counts = (len(items), sum(item.key not in outcomes for item in items), len(failed))
    name = suite.metric_name(items)
    if any(len({groups_of(item).get(field) for item in items}) > 1 for field in suite.never_mixed):
        return Figure(name, None, None, None, *counts, None, None)
    value = suite.value(graded) if graded else None
    low, high = suite.interval(graded) if graded else (None, None)
    if not failed:
        return Figure(name, value, low, high, *counts, value, value)
    ends = [
        suite.value([*graded, *(Graded(item, hidden(item)) for item in failed)])
        for hidden in (suite.missing, suite.perfect)
    ]
    return Figure(name, value, low, high, *counts, min(ends), max(ends))
