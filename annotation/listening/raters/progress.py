"""Where a test's raters and its looks stand, and whom to pay. It names people, so it is for admins."""

from collections.abc import Iterable, Iterator

from django.db.models import Count, Sum

from annotation import clock
from annotation.listening.checks.attention import has_spoken_instructions
from annotation.listening.kinds.base import kind_of
from annotation.listening.pool import IDLE_AFTER
from annotation.listening.sitting.joining import completion_of, was_cut_off
from annotation.models import ListeningTest, Rater, Sitting, Trial
from annotation.records import Record, csv_pieces

_COLUMNS = (
    *("rater", "name", "prolific_pid", "prolific_study", "prolific_session", "code"),
    *("finished", "sittings_finished", "minutes", "attention_failures", "advice", "why"),
)
_FAILURES_THAT_ALLOW_REJECTION = 2


class RaterProgress:
    def __init__(self, rater: Rater, sittings: list[Sitting]) -> None:
        self.rater, self.sittings = rater, sittings
        self.last_sitting = sittings[-1] if sittings else None
        self.answered = sum(sitting.answered for sitting in sittings)
        self.planned = sum(sitting.length for sitting in sittings)
        self.checks_passed = sum(sitting.checks_passed for sitting in sittings)
        self.checks_failed = sum(sitting.checks_failed for sitting in sittings)
        excluded = [sitting for sitting in sittings if sitting.exclusion]
        self.exclusion = rater.exclusion or (excluded[0].exclusion if excluded else "")
        # False once none of their ratings count. A rater can have one sitting excluded and others kept.
        self.can_be_excluded = not (rater.exclusion or (sittings and excluded == sittings))
        numbers = ", ".join(str(sitting.number) for sitting in excluded)
        self.exclusion_label = f"Session {numbers} excluded" if self.can_be_excluded else "Excluded"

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


def pay_csv(test: ListeningTest) -> Iterator[str]:
    """One row for everyone who consented and has not withdrawn."""
    raters = [progress for progress in rater_progress(test) if progress.rater.consented_at]
    by_sitting = Trial.objects.filter(sitting__rater__test=test).values_list("sitting")
    at_work = by_sitting.filter(seconds_taken__lt=IDLE_AFTER.total_seconds())
    seconds = dict(at_work.annotate(Sum("seconds_taken")))
    failed = dict(by_sitting.filter(purpose=Trial.Purpose.ATTENTION, passed=False).annotate(Count("pk")))
    # Prolific wants the instruction in the question itself, and the rule for beeps stands above the page.
    may_reject = kind_of(test).is_read or has_spoken_instructions(test)

    def record(progress: RaterProgress) -> Record:
        rater, sittings = progress.rater, progress.sittings
        finished = 0 if rater.turned_away else sum(bool(sitting.finished_at) for sitting in sittings)
        completion = completion_of(rater, progress.last_sitting)
        # An admin who restored a sitting has accepted its failures.
        unforgiven = max((failed.get(each.pk, 0) for each in sittings if each.exclusion), default=0)
        advice, why = _advice(progress, finished=bool(finished), failures=unforgiven * may_reject)
        return {
            "rater": rater.pseudonym,
            "name": rater.label,
            "prolific_pid": rater.prolific_pid,
            "prolific_study": rater.prolific_study,
            "prolific_session": rater.prolific_session,
            "code": completion.code if completion else "",
            "finished": bool(finished),
            "sittings_finished": finished,
            "minutes": round(sum(seconds.get(each.pk, 0) for each in sittings) / 60, 1),
            "attention_failures": sum(failed.get(each.pk, 0) for each in sittings),
            "advice": advice,
            "why": why,
        }

    return csv_pieces(_COLUMNS, map(record, raters))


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
