"""May the new system ship? Each check asks whether it is worse than another by no more than a margin."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import product
from typing import Any, NamedTuple

from annotation.results.joining import Results, is_same_measure, recipe_differences
from annotation.results.observations import Caveat, Doubt, Measure, Scored
from annotation.results.paper import result_facts, with_unit
from annotation.results.paper_layout import group_of, label_of, paper_places
from annotation.results.result import Result, counted
from annotation.results.scored import ScoredResult
from annotation.results.wording.rating_tables import items_cell
from annotation.stats.analysis import Difference
from annotation.stats.intervals import percentile_difference
from autometrics.errors import InputError
from autometrics.metrics import all_metrics
from autometrics.options import GateOptions
from autometrics.ordering import group_values, natural_order
from autometrics.scoring.system_labels import label_meant
from autometrics.scoring.tables import Cell, Table, decimal, figure_cell, number_cell

_WORST_ITEMS = 5
_LONGEST_TEXT = 80
_ROUNDING = 1e-9
# Of the new system's items, the share that the other may lack.
_MOST_UNCOMPARED = 0.05
_PERCENTILE = re.compile(r"[_.]p(50|95)$", re.IGNORECASE)
_Margins = dict[tuple[Result, int], tuple[str, float]]
"""By result and percentile, the name that a margin gave and its amount."""


class GateVerdict(StrEnum):
    """The first that any check has is the gate's."""

    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"
    PASS = "pass"


class WorseItem(NamedTuple):
    item: str
    text: str
    new: float
    against: float
    difference: float


@dataclass(frozen=True)
class Check:
    metric: str
    """As the margin names it."""
    result: Result
    margin: float
    pair: Difference | None
    """The new system minus the other."""
    caveats: list[Caveat]
    absent: int = 0
    worst: list[WorseItem] = field(default_factory=list)
    percentile: int = 0
    """50 or 95, if it compares that percentile in place of the mean."""

    @property
    def method(self) -> str:
        """What kind of interval the difference has."""
        if not (pair := self.pair):
            return ""
        if self.percentile:
            return "each system's exact interval"
        if self.result.measure.scale:
            return "interval of its planned look" if pair.verdict else "interval clustered by rater and item"
        if pair.estimate.lopsided and pair.estimate.ends[0] != pair.estimate.ends[1]:
            return "paired score interval"
        return "paired bootstrap" if pair.estimate.is_resampled else "paired t interval"

    @property
    def figures(self) -> tuple[float | None, float | None, float | None]:
        """The difference and its interval. A preference is counted from 0.5."""
        if not (pair := self.pair):
            return None, None, None
        low, high = (None if end is None else end - pair.even for end in pair.estimate.ends)
        return pair.estimate.value - pair.even, low, high

    @property
    def verdict(self) -> GateVerdict:
        _, low, high = self.figures
        if low is None or high is None or any(each.blocks_a_fail for each in self.caveats):
            return GateVerdict.INCONCLUSIVE
        least_loss, most_loss = (low, high) if self.result.measure.lower_is_better else (-high, -low)
        if most_loss < self.margin - _ROUNDING and not any(each.blocks for each in self.caveats):
            return GateVerdict.PASS
        return GateVerdict.FAIL if least_loss > self.margin + _ROUNDING else GateVerdict.INCONCLUSIVE

    @property
    def places(self) -> int:
        """Enough to tell an interval's end from the margin."""
        usual = paper_places(self.result.measure) + 2 * self.result.measure.is_fraction
        return max(usual, min(6, 1 - math.floor(math.log10(self.margin)))) if self.margin else usual

    def name_among(self, results: Sequence[Result]) -> str:
        label = with_unit(label_of(self.result, results), self.result.measure.unit, self.result.measure)
        name = ": ".join(filter(None, [group_of(self.result, results), label]))
        return f"{name}, p{self.percentile}" if self.percentile else name

    def as_dict(self) -> dict[str, Any]:
        return {
            "set": self.result.test_set,
            "metric": self.metric,
            **dict(zip(("estimate", "low", "high"), self.figures, strict=True)),
            "items": self.pair.shared_items if self.pair else 0,
            "of_items": self.pair.of_items if self.pair else 0,
            "method": self.method,
            "margin": self.margin,
            "verdict": self.verdict,
            "column": self.result.id,
            **result_facts(self.result),
            "absent": self.absent,
            "notes": [each.text for each in self.caveats],
            "caveats": [each.as_dict() for each in self.caveats],
            "worst_items": [each._asdict() for each in self.worst],
        }


@dataclass(frozen=True)
class Gate:
    new: str
    against: str
    checks: list[Check]

    @property
    def verdict(self) -> GateVerdict:
        return next(each for each in GateVerdict if any(check.verdict == each for check in self.checks))

    @property
    def sentence(self) -> str:
        agreeing = sum(each.verdict == self.verdict for each in self.checks)
        share = f"{agreeing} of {counted(len(self.checks), 'check')}"
        new, against = f"'{self.new}'", f"'{self.against}'"
        return {
            GateVerdict.PASS: f"Pass: in every check, {new} is within the margin of {against}, or better.",
            GateVerdict.FAIL: f"Fail: in {share}, {new} is worse than {against} by more than the margin.",
            GateVerdict.INCONCLUSIVE: f"Inconclusive: in {share}, {new} may or may not be within the margin.",
        }[self.verdict]

    @property
    def tables(self) -> list[Table]:
        """The checks, and then the items that got worst, if any did."""
        results = list(dict.fromkeys(check.result for check in self.checks))
        named = [(check.name_among(results), check) for check in self.checks]
        checks = Table(
            "Checks",
            f"'{self.new}' minus '{self.against}' on the items that both have, with its paired 95% interval.",
            ["Check", "Verdict", "Difference", "Passes if", "Items"],
            [[Cell(name), *_cells(check)] for name, check in named],
            [f"{name}: {each.text}" for name, check in named for each in check.caveats],
        )
        rows = []
        for name, check in named:
            for item, text, new, against, difference in check.worst:
                shortened = text[:_LONGEST_TEXT] + "…" * (len(text) > _LONGEST_TEXT)
                clips = check.result.clips(self.new, against=self.against, item=item)
                figures = (number_cell(value, check.places) for value in (against, new, difference))
                rows.append([Cell(item, shortened, clips=clips), Cell(name), *figures])
        columns = ["Item", "Check", self.against, self.new, "Difference"]
        worst = Table("The items that got worst", "For each check, the largest losses first.", columns, rows)
        return [checks, worst] if rows else [checks]

    def as_dict(self) -> dict[str, Any]:
        owners = group_values((caveat, check.result.id) for check in self.checks for caveat in check.caveats)
        return {
            "verdict": self.verdict,
            "new": self.new,
            "against": self.against,
            "checks": [check.as_dict() for check in self.checks],
            "caveats": [{**caveat.as_dict(), "measures": ids} for caveat, ids in owners.items()],
        }


def run_gate(results: Results, asked: GateOptions, *, blind: bool = False) -> Gate:
    """With `blind`, nothing is said of single items."""
    new, against = (
        results.system_called(label_meant(name, results.systems, named_too=[other]) or name)
        for name, other in ((asked.new, asked.against), (asked.against, asked.new))
    )
    if new == against:
        raise InputError(f"'{new}' cannot be compared with itself. Name two systems.")
    if not asked.margin:
        raise InputError("Give at least one margin, such as wer=0.3: how much worse the new system may be.")
    chosen = [each.among([new, against]) for each in _in_sets(results.results, asked.test_set)]
    wanted = _margins_by_result(asked.margin, chosen, new, against)
    asked = replace(asked, new=new, against=against)
    checks = [
        _check(each, *wanted[each, percentile], percentile, asked)
        for percentile in dict.fromkeys(percentile for _, percentile in wanted)
        for each in chosen
        if (each, percentile) in wanted
    ]
    order = [each.test_set for each in chosen]
    checks.sort(key=lambda check: order.index(check.result.test_set))
    return Gate(new, against, [replace(each, worst=[]) for each in checks] if blind else checks)


def _in_sets(results: list[Result], sets: Sequence[str]) -> list[Result]:
    known = dict.fromkeys(each.test_set for each in results)
    if unknown := [name for name in sets if name not in known]:
        names = ", ".join(filter(None, known))
        cure = f"The sets are: {names}." if names else "These sources name no sets."
        raise InputError(f"There is no test set '{unknown[0]}'. {cure}")
    return [each for each in results if not sets or each.test_set in sets]


def _margins_by_result(margins: Sequence[str], results: list[Result], new: str, against: str) -> _Margins:
    """A margin for one set, such as test-hard/wer, overrides the one for all. No other may meet another."""
    for_all, for_one_set = _Margins(), _Margins()
    for written in margins:
        name, _, amount = (part.strip() for part in written.rpartition("="))
        percentile = int(found[1]) if (found := _PERCENTILE.search(name)) else 0
        name = _PERCENTILE.sub("", name)
        if not name:
            raise InputError(f"Write the margin '{written}' as METRIC=AMOUNT, such as wer=0.3.")
        for result in _results_for(name, results, new, against):
            margin, metric = _margin(name, amount, result.measure), name.lower().rpartition("/")[2]
            given = for_one_set if "/" in name else for_all
            earlier, other = given.setdefault((result, percentile), (metric, margin))
            if other != margin:
                raise InputError(
                    f"{result.spoken} has two margins, as {earlier} and as {metric}. "
                    f"Give one, or one for each set, as SET/{metric}=AMOUNT."
                )
    return for_all | for_one_set


def _margin(name: str, written: str, measure: Measure) -> float:
    limits = next((each.limits for each in all_metrics() if each.key == measure.key), None)
    is_fraction = measure.is_fraction or (measure.limits if measure.scale else limits) == (0, 1)
    takes_percent = is_fraction or measure.unit == "%"
    try:
        amount = float(written.removesuffix("%") if takes_percent else written)
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise InputError(
            f"The margin of {name} is how much worse the new system may be, in the metric's units: a number "
            f"of 0 or more, such as 0.3, not '{written}'."
        )
    if is_fraction and written.endswith("%"):
        return amount / 100
    if is_fraction and amount >= 1:
        raise InputError(f"{name} is a fraction, so {written} would allow anything. Did you mean {written}%?")
    return amount


def _results_for(name: str, results: list[Result], new: str, against: str) -> list[Result]:
    # A MOS test asks about naturalness too. Where a measure has that as its own name, it alone is meant.
    owned = {each.observed.source for each in results if each.is_called(name, by_alias=False)}
    called = [each for each in results if each.is_called(name, by_alias=each.observed.source not in owned)]
    if not called:
        known = ", ".join(dict.fromkeys(each.measure.called for each in results))
        raise InputError(f"There are no results for the metric '{name}'. There are for: {known}.")
    # `score` means every listening test, and an ABX test among them has nothing to check.
    if not (called := [each for each in called if each.measure.lower_is_better is not None]):
        raise InputError(f"{name} has no direction: neither more nor less is better. Choose another metric.")
    ours, theirs = ([each for each in called if _has(each, system)] for system in (new, against))
    shared = [each for each in ours if each in theirs]
    found = [each for each in called if each in shared or _is_a_gap(each, shared)]
    for own, other in product(ours, theirs):
        if own in found and own not in shared and is_same_measure(own.observed, other.observed):
            raise InputError(
                f"The {own.measure.heading} of '{new}' and of '{against}' come from different recipes: "
                f"{'; '.join(recipe_differences(own.observed, other.observed))}. Score both in the same way."
            )
    if not found or (ours and theirs and not shared):
        raise InputError(
            f"'{new}' and '{against}' have no {name} results on the same items. They need the same ids and "
            "texts in the same test set, or ratings from one listening test."
        )
    return found


def _has(result: Result, system: str) -> bool:
    return system in result.systems and (bool(result.measure.scale) or result.has(system))


def _is_a_gap(result: Result, shared: Sequence[Result]) -> bool:
    """A listening test of other systems says nothing, but a set that one of the two lacks is a gap."""
    if not result.measure.scale:
        return bool(result.systems) and not any(is_same_measure(s.observed, result.observed) for s in shared)
    tests = [(each.observed.source, each.measure) for each in shared]
    return bool(result.systems) and (result.observed.source, result.measure) in tests


def _check(result: Result, metric: str, margin: float, percentile: int, asked: GateOptions) -> Check:
    new, against = asked.new, asked.against
    if percentile:
        if any(each.mean is not None and each.p50 is None for each in result.estimates.values()):
            raise InputError(f"{metric} has no percentiles. Only times such as ttfa and rtf have them.")
        metric = f"{metric}_p{percentile}"
    if lacking := [name for name in (new, against) if name not in result.systems]:
        caveat = Caveat(
            Doubt.MISSING_ITEMS, f"'{lacking[0]}' has no results here.", tuple(lacking), blocks=True
        )
        return Check(metric, result, margin, None, [caveat])
    # Whether missing items block depends on which of the two lacks them.
    absent, uncompared = result.absent(new, beside=against), result.lacking(against, new)
    is_too_few = uncompared > _MOST_UNCOMPARED * result.item_count(new) and not asked.shared_items
    caveats = [
        replace(each, blocks=bool(absent and new in each.systems) or (is_too_few and against in each.systems))
        if each.kind == Doubt.MISSING_ITEMS
        else each
        for each in result.caveats
    ]
    if absent:
        text = f"'{new}' has {counted(absent, 'output')} missing, failed or unscored, so it cannot pass."
        caveats.append(Caveat(Doubt.MISSING_ITEMS, text, (new,), blocks=True))
    if is_too_few:
        text = (
            f"{uncompared:,} of {counted(result.item_count(new), 'item')} were not compared, because "
            f"'{against}' lacks them, so '{new}' cannot pass. "
            "Add them, or choose to compare on the shared items alone."
        )
        caveats.append(Caveat(Doubt.MISSING_ITEMS, text, (against,), blocks=True))
    pair = result.between(new, against)
    if pair and percentile and isinstance(result, ScoredResult):
        shared = result.values[new].keys() & result.values[against].keys()
        sides = [result.every_take(system, shared or result.values[system]) for system in (new, against)]
        pair = replace(pair, estimate=percentile_difference(*sides, percentile=percentile))
    if (not pair or pair.estimate.ends[0] is None) and not any(each.blocks_a_fail for each in caveats):
        text = "There is too little to compare them on for an interval."
        caveats.append(Caveat(Doubt.NO_INTERVAL, text, blocks=True))
    return Check(metric, result, margin, pair, caveats, absent, _worst(result, new, against), percentile)


def _worst(result: Result, new: str, against: str) -> list[WorseItem]:
    sign, theirs = 1 if result.measure.lower_is_better else -1, result.values[against]
    texts = result.observed.texts if isinstance(result.observed, Scored) else {}
    worse = [
        WorseItem(item, texts.get(item, ""), ours, theirs[item], ours - theirs[item])
        for item, ours in result.values[new].items()
        if item in theirs and sign * (ours - theirs[item]) > _ROUNDING
    ]
    return sorted(worse, key=lambda each: (-sign * each.difference, natural_order(each.item)))[:_WORST_ITEMS]


def _cells(check: Check) -> list[Cell]:
    measure = check.result.measure
    side, bound = ("below", check.margin) if measure.lower_is_better else ("above", -check.margin)
    return [
        Cell(check.verdict.capitalize(), strong=check.verdict == GateVerdict.PASS),
        figure_cell(*check.figures, check.places, within=(-measure.widest_gap, measure.widest_gap)),
        Cell(f"all {side} {decimal(bound, check.places)}"),
        items_cell(check.pair) if check.pair else number_cell(0),
    ]
