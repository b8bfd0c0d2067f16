"""A table as text, ready for a page or a terminal, and how figures are written in it."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from annotation.stats.analysis import Difference
from annotation.stats.intervals import Estimate


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    strong: bool = False


@dataclass(frozen=True)
class Table:
    """The first cell of a row names it."""

    title: str
    caption: str
    columns: list[str]
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)
    hints: dict[str, str] = field(default_factory=dict)
    """By column, small print for its heading on a page. The caption or the notes say it too."""
    groups: list[str] = field(default_factory=list)
    """Nothing, or for each column the heading that it shares with its neighbours."""
    apart: int = 0
    """How many of the first rows are there for reference."""

    def part(self, places: list[int]) -> "Table":
        """With only these columns."""
        return replace(
            self,
            columns=[self.columns[place] for place in places],
            groups=[self.groups[place] for place in places if self.groups],
            rows=[[row[place] for place in places] for row in self.rows],
        )

    @property
    def spans(self) -> list[tuple[str, int]]:
        """Each group, with its number of columns."""
        return [(name, len(list(run))) for name, run in itertools.groupby(self.groups)]

    @property
    def full_headings(self) -> list[str]:
        """For a format with one row of headings."""
        pairs = itertools.zip_longest(self.groups, self.columns)
        return [f"{group}: {column}" if group else column for group, column in pairs]


ABSENT = Cell("–")


def estimate_cell(estimate: Estimate | None, low: float, high: float) -> Cell:
    if estimate is None:
        return ABSENT
    return figure_cell(estimate.value, *(shown_ends(estimate, low, high) or (None, None)))


def reliability_cells(pair: Difference) -> list[Cell]:
    """Whether the difference is reliable, and its adjusted p."""
    if pair.p_holm is None:
        return [Cell("Cannot say"), ABSENT]
    p = "< 0.001" if pair.p_holm < 0.001 else f"{pair.p_holm:.3f}"
    return [Cell("Yes" if pair.reliable else "No", strong=pair.reliable), Cell(p)]


def shown_ends(estimate: Estimate, low: float, high: float) -> tuple[float, float] | None:
    """The interval's ends, clipped to what the scale allows."""
    interval = estimate.interval
    return (max(interval.low, low), min(interval.high, high)) if interval else None


def caveats(estimates: Iterable[Estimate]) -> list[str]:
    return list(dict.fromkeys(estimate.caveat.value for estimate in estimates if estimate.caveat))


def steady_gap_notes(pairs: Iterable[Difference]) -> list[str]:
    """For differences that are paired by item."""
    note = (
        "A gap that is the same on every item has no interval, and is tested as if one item were a step "
        "nearer even. A gap on one item cannot be tested."
    )
    return [note] * any(pair.estimate.interval is None for pair in pairs)


def figure_cell(value: float | None, low: float | None, high: float | None, places: int = 2) -> Cell:
    if value is None:
        return ABSENT
    if low is None or high is None:
        return Cell(decimal(value, places), "no interval")
    return Cell(decimal(value, places), f"{decimal(low, places)} to {decimal(high, places)}")


def decimal(value: float, places: int = 2) -> str:
    return f"{value:z.{places}f}".replace("-", "−")
