"""What a report must know about a set of ratings, wherever they came from. Needs no database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from annotation.listening.kinds.base import KINDS
from annotation.listening.planning.history import PlannedDecision
from annotation.reports.figures.causes import Causes

ANCHOR = "anchor"
HIDDEN_REFERENCE = "hidden reference"


@dataclass(frozen=True)
class Scale:
    """`kind` is the key of a kind of listening test, or any other word for ratings from elsewhere."""

    kind: str
    name: str
    low: float
    high: float
    compares: bool = False

    @property
    def is_share(self) -> bool:
        return self.kind in KINDS and KINDS[self.kind].is_share

    @property
    def note(self) -> str:
        return KINDS[self.kind].report_note if self.kind in KINDS else ""

    @property
    def ends(self) -> tuple[float, float]:
        """What a mean can range over."""
        return (0, 1) if self.is_share else (self.low, self.high)

    @property
    def phrase(self) -> str:
        """For sentences, such as "1–5 scale"."""
        if self.is_share:
            return "0–1 scale of preference share"
        if self.low < 0:
            return f"−{-self.low:g} to {self.high:+g} scale"
        return f"{self.low:g}–{self.high:g} scale"

    @property
    def label(self) -> str:
        """For the summary export, such as "CMOS, 1 to 5"."""
        return f"{self.name}, {self.ends[0]:g} to {self.ends[1]:g}"


@dataclass(frozen=True)
class Asked:
    key: str
    name: str
    text: str = ""


@dataclass(frozen=True)
class RaterCounts:
    kept: int
    excluded: int = 0
    pending: int = 0
    reasons: dict[str, int] = field(default_factory=dict)

    @property
    def everyone(self) -> int:
        return self.kept + self.excluded + self.pending


@dataclass(frozen=True)
class Description:
    title: str
    scale: Scale
    questions: Sequence[Asked]
    raters: RaterCounts
    headline: Sequence[str] = ()
    """The keys of the questions whose mean is the main score. Without any, the first question is."""
    systems: Sequence[str] = ()
    """Systems to list even if they have no ratings."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """`ANCHOR` or `HIDDEN_REFERENCE`, by system."""
    simulated: bool = False
    provisional: str = ""
    """Why the results are not final."""
    baseline: str = ""
    """The one system that the others are compared with, if they are not compared with each other."""
    test_set: str = ""
    other_sets: Sequence[str] = ()
    """Those that the same raters heard too. Each has findings of its own."""
    decision: PlannedDecision | None = None
    """Of a test with planned looks. Its verdicts then take the place of every p."""
    causes: Causes | None = None
    """What raters marked as wrong, if they could."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
