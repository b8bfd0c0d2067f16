"""Whom to pay. The list names people, so it is for admins and is no research export."""

from collections.abc import Iterator

from django.db.models import Count, Q, Sum

from annotation.listening.checks.attention import has_spoken_instructions
from annotation.listening.kinds.base import kind_of
from annotation.listening.pool import IDLE_AFTER
from annotation.listening.raters.progress import RaterProgress, rater_progress
from annotation.listening.raters.recruiting import completion_of, was_cut_off
from annotation.models import ListeningTest, Sitting, Trial
from annotation.records import Record, csv_pieces

_COLUMNS = (
    *("rater", "name", "prolific_pid", "prolific_study", "prolific_session", "code"),
    *("finished", "sittings_finished", "minutes", "attention_failures", "advice", "why"),
)
_FAILURES_THAT_ALLOW_REJECTION = 2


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
