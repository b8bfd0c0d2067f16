"""One model's figures on one suite. Neither a missing response nor a failure leaves the count unseen."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from annotation.results.suite_figures import EXTRAS_BY_SUITE, Extras, Graded, suite_interval, suite_mean
from autometrics.ordering import natural_order
from autometrics.samples import Failure, Measurement
from autometrics.suites.data import BenchItem
from autometrics.suites.scoring import ScoredRun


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


@dataclass
class RunResult:
    """Each figure is computed when it is first asked for."""

    run: ScoredRun

    @cached_property
    def overall(self) -> Figure:
        return self._figure(self.run.dataset.items)

    @cached_property
    def groups(self) -> dict[str, dict[str, Figure]]:
        """By field, such as the language, and then by its value."""
        members: dict[str, dict[str, list[BenchItem]]] = defaultdict(lambda: defaultdict(list))
        for item in self.run.dataset.items:
            for field, name in (("language", item.language), *item.groups.items()):
                members[field][name].append(item)
        return {
            field: {
                name: self.overall if len(own[name]) == self.overall.n else self._figure(own[name])
                for name in sorted(own, key=natural_order)
            }
            for field, own in members.items()
        }

    @cached_property
    def graded(self) -> dict[str, Graded]:
        """By key, every item but those that failed."""
        return {
            item.key: Graded(item, outcome)
            for item in self.run.dataset.items
            if isinstance(outcome := self.run.outcome_of(item), Measurement)
        }

    @cached_property
    def extras(self) -> Extras:
        make = EXTRAS_BY_SUITE.get(self.run.suite.key)
        return make(self.run.suite, list(self.graded.values())) if make and self.graded else Extras()

    def _figure(self, items: Sequence[BenchItem]) -> Figure:
        suite = self.run.suite
        graded = [self.graded[item.key] for item in items if item.key in self.graded]
        failed = [item for item in items if item.key not in self.graded]
        counts = (len(items), sum(item.key not in self.run.outcomes for item in items), len(failed))
        name = suite.metric_name(items)
        if len(set(map(suite.scope_of, items))) > 1:
            return Figure(name, None, None, None, *counts, None, None)
        value = suite_mean(suite, graded) if graded else None
        low, high = suite_interval(suite, graded) if graded else (None, None)
        ends = [
            suite_mean(suite, [*graded, *(Graded(item, hidden(item)) for item in failed)])
            for hidden in (suite.missing, suite.perfect)
            if failed
        ]
        return Figure(name, value, low, high, *counts, min(ends, default=value), max(ends, default=value))

    def as_dict(self, *, with_items: bool = True) -> dict[str, Any]:
        run = self.run
        return {
            "suite": run.suite.key,
            "system": run.system,
            **asdict(self.overall),
            "groups": {
                field: {name: asdict(figure) for name, figure in figures.items()}
                for field, figures in self.groups.items()
            },
            **self.extras.figures,
            "notes": list(run.dataset.notes),
            "recipes": run.recipes,
            "problems": run.problems,
            **({"items": list(map(self.row, run.dataset.items))} if with_items else {}),
        }

    def row(self, item: BenchItem) -> dict[str, Any]:
        outcome = self.run.outcome_of(item)
        return {
            "item": item.key,
            "language": item.language,
            "groups": dict(item.groups),
            "reference": item.reference,
            "response": self.run.texts.get(item.key),
            "value": outcome.value if isinstance(outcome, Measurement) else None,
            "missing": item.key not in self.run.outcomes,
            "error": outcome.reason if isinstance(outcome, Failure) else None,
            "details": dict(outcome.details),
        }
