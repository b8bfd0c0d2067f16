"""A test's frozen plan of looks and the looks that it has taken, as they are stored, printed and exported."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

from annotation.listening.planning.pairing import planned_pairs
from annotation.stats.intervals import Interval
from annotation.stats.levels import Look
from annotation.stats.looks import Decision, Rule, Ruling, Verdict

if TYPE_CHECKING:
    from annotation.models import ListeningTest


class PlannedLook(BaseModel):
    raters: int = Field(strict=True, gt=1)
    level: float = Field(strict=True, gt=0, lt=1, description="Give a 'level' between 0 and 1.")


class HowItRan(BaseModel):
    """What an export adds to the plan, so that its ratings give the same verdicts."""

    model_config = ConfigDict(coerce_numbers_to_str=True)
    systems: list[str] = []
    finished: list[str] = []
    """Raters' pseudonyms, in the order in which they finished."""
    to_last_look: bool = False
    recomputed: bool = False


class StoppingPlan(BaseModel):
    """Deciding needs only `looks` and `difference`, so a file that someone wrote may lack the rest."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)
    items_per_rater: int = 0
    looks: list[PlannedLook] = Field(min_length=1)
    minutes: dict[str, float] = {}
    """All raters' together, by case, such as "expected" and "most"; and those of "each_rater"."""
    cost: dict[str, float] | None = None
    raters: int = 0
    difference: float = Field(strict=True, gt=0, description="It is the margin of equivalence, over 0.")
    difference_asked: float | None = None
    systems: int | None = None
    comparisons: int | None = None
    against_baseline: bool = False
    items: int = 0
    kind: str = ""
    basis: str = ""
    notes: list[str] = []
    ran: HowItRan | None = None

    @field_validator("looks")
    @classmethod
    def _take_ever_more_raters(cls, looks: list[PlannedLook]) -> list[PlannedLook]:
        for number, (before, look) in enumerate(pairwise(looks), 2):
            if look.raters <= before.raters:
                raise ValueError(f"look {number} needs more 'raters' than {before.raters}")
        return looks

    @classmethod
    def of(cls, test: "ListeningTest") -> Self:
        return cls.model_validate(test.plan)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)

    def rule(self, systems: Sequence[str], baseline: str | None, *, as_share: bool) -> Rule:
        looks = [Look(look.raters, look.level) for look in self.looks]
        return Rule(looks, self.difference, planned_pairs(systems, baseline), as_share)


class StoredRuling(BaseModel):
    """Systems go by their places in order of id, which neither a new name nor an archive can change."""

    a: int
    b: int
    look: int
    estimate: float | None
    interval: Interval | None
    items: int
    verdict: Verdict | None

    @classmethod
    def of(cls, ruling: Ruling, systems: Sequence[str]) -> Self:
        return cls.model_validate(vars(ruling) | {"a": systems.index(ruling.a), "b": systems.index(ruling.b)})

    def named(self, systems: Sequence[str]) -> Ruling:
        a, b = systems[self.a], systems[self.b]
        return Ruling(a, b, self.look, self.estimate, self.interval, self.items, self.verdict)


class TakenLook(BaseModel):
    raters: list[int]
    """Their numbers."""
    rulings: list[StoredRuling]
    taken_at: str


class LookHistory(BaseModel):
    finished: list[int] = []
    """Every rater who has finished, first first, whether or not they count. It only ever grows."""
    looks: list[TakenLook] = []
    stopped_at: str = ""
    to_last_look: bool = False
    recomputed: bool = False
    """Whether a change in who counts has altered a look that was already taken."""

    @classmethod
    def of(cls, test: "ListeningTest") -> Self:
        return cls.model_validate(test.history)

    @property
    def is_decided(self) -> bool:
        return bool(self.looks) and all(ruling.verdict for ruling in self.looks[-1].rulings)

    def rulings(self, systems: Sequence[str]) -> list[list[Ruling]]:
        return [[ruling.named(systems) for ruling in look.rulings] for look in self.looks]


@dataclass(frozen=True)
class PlannedDecision(Decision):
    """With what a report says of how it came about."""

    plan: StoppingPlan
    recomputed: bool = False
    to_last_look: bool = False
