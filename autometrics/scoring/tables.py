"""A table whose figures are still numbers. Each writer decides how to show them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self


@dataclass(frozen=True, slots=True)
class Cell:
    """Words, or a figure with its 95% interval. Beside a figure, `words` is a mark such as †."""

    words: str = ""
    note: str = ""
    strong: bool = False
    value: float | None = None
    low: float | None = None
    high: float | None = None
    places: int = 2
    percent: bool = False
    """Whether a percent sign follows each number."""
    plus_minus: bool = False
    """Whether the interval is given by its longer side, as in a paper."""
    clips: Mapping[str, str] | None = field(default=None, compare=False)
    """Which clips lie behind it, as the Listen page is asked for them. Only pages use it."""

    @property
    def text(self) -> str:
        if self.value is None:
            return self.words
        if self.plus_minus and self.low is not None and self.high is not None:
            # Rounding must not make a figure look certain.
            side = max(self.high - self.value, self.value - self.low, 10**-self.places)
            return f"{self._shown(self.value)} ± {self._shown(side)}{self.words}"
        return self._shown(self.value) + self.words

    @property
    def ends(self) -> tuple[str, str] | None:
        """Of an interval that stands beside the figure."""
        if self.low is None or self.high is None or self.plus_minus:
            return None
        return self._shown(self.low), self._shown(self.high)

    @property
    def detail(self) -> str:
        """The small print: the interval, then the note."""
        return " ".join(filter(None, [" to ".join(self.ends or ()), self.note]))

    @property
    def bracketed(self) -> str:
        """The small print as papers write it."""
        note = f"({self.note})" if self.note and self.plus_minus else self.note
        return f"[{ends[0]}, {ends[1]}] {note}".strip() if (ends := self.ends) else note

    def noting(self, note: str) -> Self:
        return replace(self, note=f"{self.note} ({note})".strip()) if note else self

    def _shown(self, number: float) -> str:
        return decimal(number, self.places) + "%" * self.percent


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
    cautions: Sequence[str] = ()
    """The caveats of its figures, for a format in which it can be copied out of its document."""

    def part(self, places: list[int]) -> Self:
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

    @property
    def full_caption(self) -> str:
        title = self.title if self.title.endswith("?") else f"{self.title}."
        return " ".join(filter(None, [title, self.caption, *self.cautions]))


ABSENT = Cell("–")
NO_LIMITS = (-math.inf, math.inf)


def figure_cell(
    value: float | None,
    low: float | None,
    high: float | None,
    places: int = 2,
    *,
    within: tuple[float, float] = NO_LIMITS,
    times: float = 1,
) -> Cell:
    """The interval stops at the limits `within`. Then all are multiplied, as a share is by 100."""
    if value is None:
        return ABSENT
    if low is None or high is None:
        return Cell(note="no interval", value=times * value, places=places)
    low, high = max(low, within[0]), min(high, within[1])
    return Cell(value=times * value, low=times * low, high=times * high, places=places)


def number_cell(value: float | None, places: int = 0, *, percent: bool = False) -> Cell:
    """A count, or any figure that has no interval to miss."""
    return ABSENT if value is None else Cell(value=value, places=places, percent=percent)


def decimal(value: float, places: int = 2) -> str:
    return (f"{value:z.{places}f}" if places else f"{value:z,.0f}").replace("-", "−")
