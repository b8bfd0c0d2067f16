"""Where a test's raters and its looks stand, for its admins."""

from dataclasses import dataclass

from annotation import clock
from annotation.listening import looks
from annotation.listening.planning.history import PlannedDecision
from annotation.listening.pool import IDLE_AFTER
from annotation.models import ListeningTest, Rater, Sitting
from annotation.stats.levels import Look
from annotation.stats.looks import Ruling


@dataclass(frozen=True)
class RaterProgress:
    rater: Rater
    sittings: list[Sitting]

    @property
    def last_sitting(self) -> Sitting | None:
        return self.sittings[-1] if self.sittings else None

    @property
    def answered(self) -> int:
        return sum(sitting.answered for sitting in self.sittings)

    @property
    def planned(self) -> int:
        return sum(sitting.length for sitting in self.sittings)

    @property
    def checks_passed(self) -> int:
        return sum(sitting.checks_passed for sitting in self.sittings)

    @property
    def checks_failed(self) -> int:
        return sum(sitting.checks_failed for sitting in self.sittings)

    @property
    def exclusion(self) -> str:
        return self.rater.exclusion or next((s.exclusion for s in self.sittings if s.exclusion), "")

    @property
    def exclusion_label(self) -> str:
        numbers = [str(sitting.number) for sitting in self.sittings if sitting.exclusion]
        return f"Session {', '.join(numbers)} excluded" if self.can_be_excluded else "Excluded"

    @property
    def can_be_excluded(self) -> bool:
        """False once none of their ratings count. A rater can have one sitting excluded and others kept."""
        every_sitting = bool(self.sittings) and all(sitting.exclusion for sitting in self.sittings)
        return not (self.rater.exclusion or every_sitting)

    @property
    def state(self) -> str:
        if self.rater.withdrawn:
            return "Withdrawn"
        if self.rater.turned_away:
            return "Turned away"
        if not (last := self.last_sitting):
            return "Not started"
        if last.finished_at:
            return "Finished"
        if self.rater.test.status == ListeningTest.Status.CLOSED:
            return "Unfinished"
        return "Idle" if clock.now() - last.active_at > IDLE_AFTER else "Rating"


def rater_progress(test: ListeningTest) -> list[RaterProgress]:
    raters = test.raters.filter(preview=False).prefetch_related("sittings")
    return [RaterProgress(rater, list(rater.sittings.all())) for rater in raters]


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
