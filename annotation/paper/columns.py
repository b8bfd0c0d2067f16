"""The one form that every source is read into. The gate and the table know no other."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from annotation.stats.paired import paired_differences
from annotation.stats.paired_rates import paired_score_interval
from autometrics.errors import InputError
from autometrics.intervals import mean_interval
from autometrics.suites.base import Graded


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One system's figure with its 95% interval. `absent` counts outputs: missing, failed or unscored."""

    value: float | None
    low: float | None = None
    high: float | None = None
    n: int = 0
    absent: int = 0
    values: Mapping[str, float] = field(default_factory=dict)
    """By item, with takes averaged."""
    grades: Sequence[Graded] = ()
    """For a suite, whose figure need not be the mean of `values`."""

    @property
    def half_width(self) -> float | None:
        """The longer side, since an interval may be lopsided or stop at the end of its scale."""
        if self.value is None or self.low is None or self.high is None:
            return None
        return max(self.high - self.value, self.value - self.low)


class Lead(NamedTuple):
    better: str
    worse: str
    reliable: bool


@dataclass(frozen=True)
class Gap:
    """One system less another, on the items that both have."""

    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    items: int = 0
    method: str = ""


@dataclass(kw_only=True, eq=False)
class Column:
    """One measure on one test set in one language, under one recipe. Its systems are paired by item."""

    source: str
    test_set: str
    key: str
    label: str
    lower_is_better: bool | None
    entries: dict[str, Entry]
    language: str = ""
    unit: str = ""
    subject: str = ""
    """What heads it where its set has no name, such as a suite's title."""
    baseline: str = ""
    """The system that its entries are measured against, if they have no meaning alone."""
    aliases: Sequence[str] = ()
    recipe: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    """By part, such as the rule and the recogniser. Only parts that two sources both have must agree."""
    texts: dict[str, str] = field(default_factory=dict)
    """By item, what tells it from another set's item of that id. Blank where the source does not say."""
    yes: float | None = None
    """What a yes counts as, if this may be a yes-or-no rate."""
    is_fraction: bool = False
    """Whether tables show it as a percentage."""
    decimals: int = 2
    by_default: bool = True
    simulated: bool = False
    provisional: bool = False
    notes: list[str] = field(default_factory=list)
    clashes: dict[str, str] = field(default_factory=dict)
    """By system, another source that gives it other figures."""
    id: str = ""
    """Set once all sources are read, and unique among them."""

    def is_called(self, name: str) -> bool:
        """By its id, or by its key or an alias, alone or after its set and a slash."""
        own = [self.key, *self.aliases]
        names = [self.id, *own, *(f"{self.test_set}/{each}" for each in own)]
        return name.strip().casefold() in map(str.casefold, names)

    def entry(self, system: str) -> Entry | None:
        if other := self.clashes.get(system):
            raise InputError(
                f"{self.source} and {other} give different {self.label} figures for '{system}'. If they are "
                "two systems, score them under two names; if two test sets, write each source as SET=SOURCE."
            )
        return self.entries.get(system)

    @property
    def joins_others(self) -> bool:
        """Whether another source's systems may stand in it too."""
        return True

    def leads(self) -> list[Lead]:
        """Every pair that was compared."""
        values = {
            (name, item): value for name, each in self.entries.items() for item, value in each.values.items()
        }
        pairs = paired_differences(values, lower_is_better=bool(self.lower_is_better))
        return [Lead(pair.a, pair.b, pair.reliable) for pair in pairs]

    def item_values(self, new: str, against: str) -> dict[str, tuple[float, float]]:
        ours, theirs = self.entries[new].values, self.entries[against].values
        return {item: (value, theirs[item]) for item, value in ours.items() if item in theirs}

    def gap(self, new: str, against: str) -> Gap:
        pairs = list(self.item_values(new, against).values())
        if not pairs:
            return Gap()
        gaps = [ours - theirs for ours, theirs in pairs]
        estimate, items = statistics.fmean(gaps), len(gaps)
        if self.yes and {value for pair in pairs for value in pair} <= {0, self.yes}:
            ends = paired_score_interval(gaps.count(self.yes), gaps.count(-self.yes), items)
            return Gap(estimate, self.yes * ends[0], self.yes * ends[1], items, "paired score interval")
        low, high = mean_interval(gaps)
        if low is None and items > 1:
            low = high = estimate
        return Gap(estimate, low, high, items, "paired t interval")


@dataclass
class Results:
    """What one source holds, or several together."""

    columns: list[Column]
    references: set[str] = field(default_factory=set)
    """Systems that the source knows to be no competitors, such as a MUSHRA test's anchor."""
    retired: set[str] = field(default_factory=set)

    @property
    def systems(self) -> list[str]:
        return list(dict.fromkeys(system for column in self.columns for system in column.entries))

    @property
    def is_empty(self) -> bool:
        return not any(column.by_default for column in self.columns)

    def check_system(self, name: str) -> None:
        if name not in self.systems:
            raise InputError(f"There is no system '{name}'. The systems are: {', '.join(self.systems)}.")
