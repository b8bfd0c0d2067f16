"""Where a test that stops early stands, for its page: the looks so far and the next, and nothing between."""

from dataclasses import dataclass

from annotation.listening import looks
from annotation.listening.planning.history import PlannedDecision
from annotation.models import ListeningTest
from annotation.stats.levels import Look
from annotation.stats.looks import Ruling


@dataclass(frozen=True)
class LookRow:
    look: Look
    state: str
    verdicts: list[Ruling]
    """Those that this look gave."""


@dataclass(frozen=True)
class LookProgress:
    decision: PlannedDecision
    stopped: bool
    finished: int

    @property
    def next_raters(self) -> int | None:
        look = self.decision.next_look
        return look.raters if look and not self.stopped else None

    @property
    def rows(self) -> list[LookRow]:
        planned, taken = self.decision.rule.looks, self.decision.look
        later = ["Not taken"] * len(planned) if self.stopped else ["Next", *["Planned"] * len(planned)]
        states = ["Taken"] * taken + later
        decided = [ruling for ruling in self.decision.rulings if ruling.verdict]
        return [
            LookRow(look, states[place], [ruling for ruling in decided if ruling.look == place + 1])
            for place, look in enumerate(planned)
        ]


def look_progress(test: ListeningTest) -> LookProgress | None:
    if not (decision := looks.decision_of(test)):
        return None
    return LookProgress(decision, looks.has_stopped(test), len(looks.finished_raters(test)))
