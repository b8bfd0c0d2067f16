"""May the new system ship? Each check asks whether it is worse than another by no more than a margin."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from annotation.paper.columns import Column, Gap, Results
from annotation.paper.sources.joining import is_same_measure, recipe_differences
from annotation.reports.figures.description import counted
from autometrics.errors import InputError

_WORST_ITEMS = 5
_ROUNDING = 1e-9


class Verdict(StrEnum):
    """The first that any check has is the gate's."""

    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"
    PASS = "pass"


@dataclass(frozen=True)
class WorseItem:
    item: str
    text: str
    new: float
    against: float
    difference: float


@dataclass(frozen=True)
class Check:
    metric: str
    """As the margin names it."""
    column: Column
    margin: float
    gap: Gap
    verdict: Verdict
    absent: int = 0
    notes: list[str] = field(default_factory=list)
    worst: list[WorseItem] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        column = self.column
        return {
            "set": column.test_set,
            "metric": self.metric,
            **asdict(self.gap),
            "margin": self.margin,
            "verdict": self.verdict,
            "column": column.id,
            **{name: getattr(column, name) for name in _FACTS},
            "absent": self.absent,
            "notes": self.notes,
            "worst_items": [asdict(each) for each in self.worst],
        }


_FACTS = ("language", "unit", "lower_is_better", "simulated", "provisional")


@dataclass(frozen=True)
class Gate:
    new: str
    against: str
    checks: list[Check]

    @property
    def verdict(self) -> Verdict:
        return next(each for each in Verdict if any(check.verdict == each for check in self.checks))

    def as_dict(self) -> dict[str, Any]:
        checks = [check.as_dict() for check in self.checks]
        return {"verdict": self.verdict, "new": self.new, "against": self.against, "checks": checks}


def run_gate(
    results: Results,
    new: str,
    against: str,
    margins: Sequence[str],
    *,
    sets: Sequence[str] = (),
    blind: bool = False,
) -> Gate:
    """Each margin is METRIC=AMOUNT. With `blind`, nothing is said of single items."""
    for name in (new, against):
        results.check_system(name)
    if new == against:
        raise InputError(f"'{new}' cannot be compared with itself. Name two systems.")
    if not margins:
        raise InputError("Give at least one margin, such as wer=0.3: how much worse the new system may be.")
    columns = _in_sets(results.columns, sets)
    wanted: dict[Column, tuple[str, float]] = {}
    # A margin for one set, such as test-hard/wer, overrides the one for all.
    for name, amount in sorted(_named_amounts(margins), key=lambda margin: "/" in margin[0]):
        for column in _columns_for(name, columns, new, against):
            wanted[column] = (name.rpartition("/")[2], _margin(name, amount, column))
    checks = [_check(each, *wanted[each], new, against, blind=blind) for each in columns if each in wanted]
    # A job that imports each candidate under one name would otherwise judge the first for ever.
    if later := [name for name in results.systems if name.startswith(f"{new} (v") and name != against]:
        checks[0].notes.append(f"'{new}' is the first version. The newest is '{later[-1]}'.")
    order = [column.test_set for column in columns]
    return Gate(new, against, sorted(checks, key=lambda check: order.index(check.column.test_set)))


def _in_sets(columns: list[Column], sets: Sequence[str]) -> list[Column]:
    known = dict.fromkeys(column.test_set for column in columns)
    if unknown := [name for name in sets if name not in known]:
        names = ", ".join(filter(None, known))
        cure = f"The sets are: {names}." if names else "These sources name no sets."
        raise InputError(f"There is no test set '{unknown[0]}'. {cure}")
    return [column for column in columns if not sets or column.test_set in sets]


def _named_amounts(margins: Iterable[str]) -> Iterable[tuple[str, str]]:
    amounts: dict[str, str] = {}
    for written in margins:
        name, _, amount = (part.strip() for part in written.rpartition("="))
        if not name:
            raise InputError(f"Write the margin '{written}' as METRIC=AMOUNT, such as wer=0.3.")
        if amounts.setdefault(name.lower(), amount) != amount:
            raise InputError(f"{name} has two margins. Give one, or one for each set, as SET/{name}=AMOUNT.")
    return amounts.items()


def _margin(name: str, written: str, column: Column) -> float:
    takes_percent = column.is_fraction or column.unit == "%"
    try:
        amount = float(written.removesuffix("%") if takes_percent else written)
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise InputError(
            f"The margin of {name} is how much worse the new system may be, in the metric's units: a number "
            f"of 0 or more, such as 0.3, not '{written}'."
        )
    if column.is_fraction and written.endswith("%"):
        return amount / 100
    if column.is_fraction and amount >= 1:
        raise InputError(f"{name} is a fraction, so {written} would allow anything. Did you mean {written}%?")
    return amount


def _columns_for(name: str, columns: list[Column], new: str, against: str) -> list[Column]:
    called = [column for column in columns if column.is_called(name)]
    if not called:
        known = ", ".join(dict.fromkeys(column.key for column in columns))
        raise InputError(f"There are no results for the metric '{name}'. There are for: {known}.")
    if any(column.lower_is_better is None for column in called):
        raise InputError(f"{name} has no direction: neither more nor less is better. Choose another metric.")
    ours, theirs = ([each for each in called if _has(each, system)] for system in (new, against))
    both = [column for column in ours if column in theirs]
    found = list(_worth_checking(called, ours, theirs, new, against))
    if not found or (ours and theirs and not both):
        raise InputError(
            f"'{new}' and '{against}' have no {name} results on the same items. They need the same ids and "
            "texts in the same test set, or ratings from one listening test."
        )
    return found


def _has(column: Column, system: str) -> bool:
    entry = column.entry(system)
    return entry is not None and (entry.value is not None or not column.joins_others)


def _worth_checking(
    called: list[Column], ours: list[Column], theirs: list[Column], new: str, against: str
) -> Iterator[Column]:
    for column in called:
        if column in ours and column in theirs:
            yield column
        # A listening test of other systems says nothing, but a set that one of the two lacks is a gap.
        elif column.joins_others and (new in column.entries or against in column.entries):
            twins = [each for each in called if each is not column and is_same_measure(each, column)]
            if any(each in ours and each in theirs for each in twins):
                continue
            if column in ours and (other := next((each for each in twins if each in theirs), None)):
                raise InputError(
                    f"The {column.label} of '{new}' and of '{against}' come from different recipes: "
                    f"{'; '.join(recipe_differences(column, other))}. Score both in the same way."
                )
            yield column


def _check(column: Column, metric: str, margin: float, new: str, against: str, *, blind: bool) -> Check:
    ours, theirs = column.entries.get(new), column.entries.get(against)
    if ours is None or theirs is None:
        note = f"'{against if ours else new}' has no results here."
        return Check(metric, column, margin, Gap(), Verdict.INCONCLUSIVE, notes=[note])
    gap, notes = column.gap(new, against), []
    # The new system may come from a smaller batch, which does not know what it lacks.
    unmatched = len(theirs.values.keys() - ours.values.keys()) if column.joins_others else 0
    if absent := max(ours.absent, unmatched):
        notes.append(
            f"'{new}' has {counted(absent, 'output')} missing, failed or unscored, so it cannot pass."
        )
    if theirs.absent:
        notes.append(f"'{against}' has {counted(theirs.absent, 'output')} missing, failed or unscored.")
    if gap.low is None:
        notes.append("There is too little to compare them on for an interval.")
    if column.simulated:
        notes.append("The ratings are simulated: no person listened.")
    if column.provisional:
        notes.append("Provisional: more ratings or scores are due.")
    verdict = _verdict(gap, margin, lower_is_better=bool(column.lower_is_better))
    if absent and verdict == Verdict.PASS:
        verdict = Verdict.INCONCLUSIVE
    return Check(
        metric, column, margin, gap, verdict, absent, notes, [] if blind else _worst(column, new, against)
    )


def _verdict(gap: Gap, margin: float, *, lower_is_better: bool) -> Verdict:
    if gap.low is None or gap.high is None:
        return Verdict.INCONCLUSIVE
    least_loss, most_loss = (gap.low, gap.high) if lower_is_better else (-gap.high, -gap.low)
    if most_loss < margin - _ROUNDING:
        return Verdict.PASS
    return Verdict.FAIL if least_loss > margin + _ROUNDING else Verdict.INCONCLUSIVE


def _worst(column: Column, new: str, against: str) -> list[WorseItem]:
    sign = 1 if column.lower_is_better else -1
    worse = [
        WorseItem(item, column.texts.get(item, ""), ours, theirs, ours - theirs)
        for item, (ours, theirs) in column.item_values(new, against).items()
        if sign * (ours - theirs) > _ROUNDING
    ]
    return sorted(worse, key=lambda each: -sign * each.difference)[:_WORST_ITEMS]
