"""The result of a metric or a benchmark's suite. It has no raters, so systems are paired by item."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

from annotation.results.failure_rates import measured
from annotation.results.observations import MISSING_AS, SCORES_DUE, Caveat, Doubt, Scored, Takes
from annotation.results.result import MOST_NAMED, Result, counted, listed, tallied
from annotation.results.suite_figures import Graded, pooled_weight, suite_interval, suite_mean
from annotation.stats.analysis import Difference
from annotation.stats.paired import paired_differences
from autometrics.errors import InputError
from autometrics.intervals import wilson_interval
from autometrics.metrics import all_metrics
from autometrics.metrics.base import Summary, TakeSpread, mean_summary
from autometrics.ordering import natural_order
from autometrics.samples import Failure, Measurement
from autometrics.suites.base import Suite
from autometrics.weights.published import protocol_model_not_used

# A win rate has an interval, so it cannot count takes as if they were independent.
_OVER_ITEMS = ("wins", "ties", "losses", "win_rate", "win_rate_low", "win_rate_high")


@dataclass(eq=False)
class ScoredResult(Result):
    observed: Scored
    means_only: bool = False
    """Spares a breakdown's many groups the bootstrap of a pooled rate."""

    @cached_property
    def _absences(self) -> dict[str, Summary]:
        """The counts alone."""
        absences = {}
        for system in self.systems:
            by_item = self._outcomes(system).values()
            kinds = Counter(type(outcome) for takes in by_item for outcome in takes.values())
            missing = self.observed.size * max(map(len, by_item), default=1) - kinds.total()
            absences[system] = Summary(missing=missing, failed=kinds[Failure], pending=kinds[type(None)])
        return absences

    def _outcomes(self, system: str) -> Mapping[str, Takes]:
        if other := self.observed.clashes.get(system):
            raise InputError(
                f"{self.observed.source} and {other} give different {self.measure.heading} figures for "
                f"'{system}'. If they are two systems, score them under two names; if two test sets, write "
                "each source as SET=SOURCE."
            )
        return self.observed.outcomes[system]

    @cached_property
    def measurements(self) -> dict[str, dict[str, Measurement]]:
        """By system and item, with takes averaged. A suite counts a missing response at its worst."""
        found = {system: _averaged(self._outcomes(system)) for system in self.systems}
        if suite := self.measure.suite:
            items = self.observed.bench_items
            for system, own in found.items():
                for key in items.keys() - self._outcomes(system).keys():
                    own[key] = items[key].facts.get(MISSING_AS) or suite.missing(items[key])
                if self._absences[system].pending or not self._outcomes(system):
                    own.clear()
        return found

    @cached_property
    def values(self) -> dict[str, dict[str, float]]:
        return {
            system: {item: one.value for item, one in own.items()}
            for system, own in self.measurements.items()
        }

    @cached_property
    def estimates(self) -> dict[str, Summary]:
        if self.measure.suite:
            return {system: self._suite_estimate(self.measure.suite, system) for system in self.systems}
        metric = next((each for each in all_metrics() if each.key == self.measure.key), None)
        estimate = metric.estimate if metric else mean_summary
        if self.measure.is_failure:
            estimate = _share_summary
        elif metric and self.means_only:
            estimate = partial(mean_summary, limits=metric.limits)
        return {system: self._estimate(estimate, system) for system in self.systems}

    def _estimate(self, estimate: Callable[[Sequence[Measurement]], Summary], system: str) -> Summary:
        absent, by_item = self._absences[system], self._outcomes(system).values()
        if not self.measurements[system]:
            return absent
        summary = estimate(list(self.measurements[system].values()))
        most = max(map(len, by_item))
        scored = list(map(scored_takes, by_item)) if most > 1 else []
        if spread := _spread(scored, most):
            # Counts are over all outputs, and so are percentiles: a mean of takes would hide a slow one.
            of_all = estimate([one for takes in scored for one in takes.values()])
            totals = of_all.totals | {name: n for name, n in summary.totals.items() if name in _OVER_ITEMS}
            summary = replace(summary, totals=totals, p50=of_all.p50, p95=of_all.p95, takes=spread)
        return replace(summary, missing=absent.missing, failed=absent.failed, pending=absent.pending)

    def _suite_estimate(self, suite: Suite, system: str) -> Summary:
        items, absent = self.observed.bench_items, self._absences[system]
        if not (graded := [Graded(items[key], one) for key, one in self.measurements[system].items()]):
            return absent
        low, high = suite_interval(suite, graded)
        return replace(absent, mean=suite_mean(suite, graded), low=low, high=high, n=len(graded))

    @cached_property
    def differences(self) -> Sequence[Difference]:
        if len(self.systems) < 2:
            return []
        weights = strata = None
        if suite := self.measure.suite:
            strata = {key: suite.task_of(item) for key, item in self.observed.bench_items.items()}
            weights = {
                system: {key: pooled_weight(one) if suite.is_pooled else 1 for key, one in own.items()}
                for system, own in self.measurements.items()
            }
        lower = bool(self.measure.lower_is_better)
        return paired_differences(
            self.values, lower_is_better=lower, yes=self.measure.yes, weights=weights, strata=strata
        )

    def on(self, items: Collection[str]) -> Self:
        observed = self.observed
        texts = {item: observed.texts[item] for item in items if item in observed.texts}
        outcomes = {
            system: {item: own[item] for item in texts if item in own}
            for system in self.systems
            for own in [self._outcomes(system)]
        }
        part = replace(observed, outcomes=outcomes, texts=texts, size=len(texts))
        return replace(self, observed=part, means_only=True)

    def every_take(self, system: str, items: Iterable[str]) -> list[list[float]]:
        own = self._outcomes(system)
        return [[one.value for one in scored_takes(own[item]).values()] for item in items]

    @cached_property
    def scored_items(self) -> set[str]:
        """That some system has a value for."""
        return set().union(*self.values.values())

    @cached_property
    def with_markup(self) -> dict[str, int]:
        """How many of the items' texts, and of the transcripts, had markup."""
        details = [(item, one.details) for own in self.measurements.values() for item, one in own.items()]
        return {
            "text": len({item for item, each in details if each.get("markup_in_text")}),
            "transcript": sum(bool(each.get("markup_in_transcript")) for _, each in details),
        }

    @property
    def progress(self) -> tuple[int, int]:
        """How many of its outputs wait to be scored, out of how many."""
        outputs = sum(len(takes) for system in self.systems for takes in self._outcomes(system).values())
        return sum(each.pending for each in self._absences.values()), outputs

    @property
    def was_tried(self) -> bool:
        return any(self.values.values()) or any(each.failed for each in self._absences.values())

    def item_count(self, system: str) -> int:
        return len(self.values.get(system, ()))

    def lacking(self, system: str, other: str) -> int:
        ours, theirs = (self.values[name].keys() & self._outcomes(name).keys() for name in (system, other))
        return len(theirs - ours)

    def absent(self, system: str, beside: str = "") -> int:
        own, absences = self._outcomes(system), self._absences[system]
        total = absences.missing + absences.failed + absences.pending
        if beside:
            in_neither = self.observed.size - len(own.keys() | self._outcomes(beside).keys())
            total -= in_neither * max(map(len, own.values()), default=1)
        return total

    def _own_caveats(self) -> Iterator[Caveat]:
        if waiting := tuple(system for system, each in self._absences.items() if each.pending):
            yield replace(SCORES_DUE, systems=waiting)
        yield from self._missing()
        for recipe in self.measure.recipe.values():
            if wanted := protocol_model_not_used(recipe):
                yield Caveat(
                    Doubt.OTHER_MODEL,
                    f"Papers use {wanted}. These figures come from another model, so they are not "
                    "comparable with papers.",
                )
        # cpWER passes 100% with no runaway, when one voice speaks for all.
        is_error_rate = (
            self.measure.unit == "%" and self.measure.lower_is_better and self.measure.key != "cpwer"
        )
        if is_error_rate and not self.measure.suite:
            yield from self._runaways()

    def _missing(self) -> Iterator[Caveat]:
        absences = {system: each for system, each in self._absences.items() if each.missing or each.failed}
        treatment = "Each pair is compared on the items that both have."
        if self.measure.suite:
            treatment = "A missing response counts as the worst answer, and a failed one is left out."
        if len(absences) > MOST_NAMED:
            text = f"{len(absences):,} systems have outputs that are missing or failed. {treatment}"
            yield Caveat(Doubt.MISSING_ITEMS, text, tuple(absences), blocks=True)
            return
        for system, each in absences.items():
            counts = listed(tallied(missing=each.missing, failed=each.failed))
            outputs = "output" if each.missing + each.failed == 1 else "outputs"
            text = f"'{system}' has {counts} {outputs} on {counted(self.observed.size, 'item')}. {treatment}"
            yield Caveat(Doubt.MISSING_ITEMS, text, (system,), blocks=True)

    def _runaways(self) -> Iterator[Caveat]:
        outputs = measured({system: self._outcomes(system) for system in sorted(self.systems)})
        if affected := Counter(system for (system, _, _), one in outputs if one.value > 100):
            named = listed([f"{system} ({counted(count, 'output')})" for system, count in affected.items()])
            text = (
                f"Some rates are over 100% for {named}. They are kept, and one such runaway transcript "
                "can swamp a mean."
            )
            yield Caveat(Doubt.RUNAWAY, text, tuple(affected))


def _share_summary(measurements: Sequence[Measurement]) -> Summary:
    """Of percentages that are each 0 or 100, or a share of an item's takes."""
    mean = statistics.fmean(each.value for each in measurements)
    low, high = (
        end and 100 * end for end in wilson_interval(mean / 100 * len(measurements), len(measurements))
    )
    return Summary(mean=mean, low=low, high=high, n=len(measurements))


def scored_takes(takes: Takes) -> dict[str, Measurement]:
    return {take: one for take, one in takes.items() if isinstance(one, Measurement)}


def _averaged(outcomes: Mapping[str, Takes]) -> dict[str, Measurement]:
    """One system's value for each item that has one. Several takes of an item are one observation."""
    averaged = {}
    for item, takes in outcomes.items():
        if len(takes) > 1 and (scored := scored_takes(takes)):
            averaged[item] = _average(scored)
        elif isinstance(only := next(iter(takes.values())), Measurement):
            averaged[item] = only
    return averaged


def _average(takes: Mapping[str, Measurement]) -> Measurement:
    """Details that are not numbers, such as a transcript, are those of the first take."""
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
