"""The looks that a test has taken, as they are stored in `ListeningTest.history`.

Raters go by their numbers and systems by their places in order of id, so that neither a new name nor an
archive's new ids can change what it says.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from annotation.listening.planning.pairing import planned_pairs
from annotation.listening.planning.question import Plan
from annotation.stats.intervals import Interval
from annotation.stats.levels import Look
from annotation.stats.looks import Decision, Rule, Ruling, Verdict


@dataclass
class History:
    finished: list[int] = field(default_factory=list)
    """Every rater who has finished, first first, whether or not they count. It only ever grows."""
    looks: list[dict[str, Any]] = field(default_factory=list)
    """Each has its `raters`, its `rulings`, and when it was `taken_at`."""
    stopped_at: str = ""
    to_last_look: bool = False
    recomputed: bool = False
    """Whether a change in who counts has altered a look that was already taken."""

    @property
    def is_decided(self) -> bool:
        return bool(self.looks) and all(ruling["verdict"] for ruling in self.looks[-1]["rulings"])


@dataclass(frozen=True)
class PlannedDecision(Decision):
    """With what a report says of how it came about."""

    plan: Plan
    recomputed: bool = False
    to_last_look: bool = False


def rule_of(plan: Plan, systems: Sequence[str], baseline: str | None, *, as_share: bool) -> Rule:
    looks = [Look(look["raters"], look["level"]) for look in plan["looks"]]
    return Rule(looks, plan["difference"], planned_pairs(systems, baseline), as_share)


def stored_ruling(ruling: Ruling, systems: Sequence[str]) -> dict[str, Any]:
    return {**asdict(ruling), "a": systems.index(ruling.a), "b": systems.index(ruling.b)}


def read_ruling(stored: dict[str, Any], systems: Sequence[str]) -> Ruling:
    return Ruling(
        a=systems[stored["a"]],
        b=systems[stored["b"]],
        look=stored["look"],
        estimate=stored["estimate"],
        interval=Interval(**stored["interval"]) if stored["interval"] else None,
        items=stored["items"],
        verdict=Verdict(stored["verdict"]) if stored["verdict"] else None,
    )
