"""Where a test's raters and its looks stand, and whom to pay. It names people, so it is for admins."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.db.models import Count, Q, Sum

from annotation import clock
from annotation.listening import looks
from annotation.listening.checks.attention import has_spoken_instructions
from annotation.listening.kinds.base import kind_of
from annotation.listening.planning.history import PlannedDecision
from annotation.listening.pool import IDLE_AFTER
from annotation.listening.raters.recruiting import completion_of, was_cut_off
from annotation.models import ListeningTest, Rater, Sitting, Trial
from annotation.records import Record, csv_pieces
from annotation.stats.levels import Look
from annotation.stats.looks import Ruling

_COLUMNS = (
    *("rater", "name", "prolific_pid", "prolific_study", "prolific_session", "code"),
    *("finished", "sittings_finished", "minutes", "attention_failures", "advice", "why"),
)
_FAILURES_THAT_ALLOW_REJECTION = 2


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


def count_excluded(rows: Iterable[RaterProgress]) -> int:
    """As the table marks them. A report counts only those of them who answered a trial."""
    return sum(not row.can_be_excluded for row in rows)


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


def pay_csv(test: ListeningTest) -> Iterator[str]:
    """One row for everyone who consented and has not withdrawn."""
    raters = [progress for progress in rater_progress(test) if progress.rater.consented_at]
    # Read after the raters, so that a sitting begun meanwhile is not missing.
    sittings = Sitting.objects.filter(rater__test=test).annotate(
        seconds=Sum(
            "trials__seconds_taken", filter=Q(trials__seconds_taken__lt=IDLE_AFTER.total_seconds()), default=0
        ),
        failures=Count("trials", filter=Q(trials__purpose=Trial.Purpose.ATTENTION, trials__passed=False)),
    )
    work = {
        pk: (seconds, failures) for pk, seconds, failures in sittings.values_list("pk", "seconds", "failures")
    }
    # Prolific wants the instruction in the question itself, and the rule for beeps stands above the page.
    may_reject = kind_of(test).is_read or has_spoken_instructions(test)
    return csv_pieces(_COLUMNS, (_record(progress, work, may_reject=may_reject) for progress in raters))


def _record(progress: RaterProgress, work: dict[int, tuple[float, int]], *, may_reject: bool) -> Record:
    rater = progress.rater
    done = [work[sitting.pk] for sitting in progress.sittings if sitting.pk in work]
    finished = 0 if rater.turned_away else sum(bool(sitting.finished_at) for sitting in progress.sittings)
    completion = completion_of(rater, progress.last_sitting)
    # An admin who restored a sitting has accepted its failures.
    unforgiven = (work[each.pk][1] for each in progress.sittings if each.exclusion and each.pk in work)
    advice, why = _advice(progress, finished=bool(finished), failures=max(unforgiven, default=0) * may_reject)
    return {
        "rater": rater.pseudonym,
        "name": rater.label,
        "prolific_pid": rater.prolific_pid,
        "prolific_study": rater.prolific_study,
        "prolific_session": rater.prolific_session,
        "code": completion.code if completion else "",
        "finished": bool(finished),
        "sittings_finished": finished,
        "minutes": round(sum(seconds for seconds, _ in done) / 60, 1),
        "attention_failures": sum(failures for _, failures in done),
        "advice": advice,
        "why": why,
    }


def _advice(progress: RaterProgress, *, finished: bool, failures: int) -> tuple[str, str]:
    if progress.rater.turned_away:
        return "screened out", "Turned away before rating: pay for the screening, and do not reject"
    if failures >= _FAILURES_THAT_ALLOW_REJECTION:
        return "may reject", f"Failed {failures} attention checks in one session"
    if not finished:
        answered, last = f"Answered {progress.answered} of {progress.planned} trials", progress.last_sitting
        if last and was_cut_off(progress.rater, last):
            return "pay", f"{answered} before the test closed"
        return "not finished", answered
    if progress.exclusion:
        return "pay", f"Ratings are excluded, which is no ground for rejection: {progress.exclusion}"
    return "pay", "Finished"
