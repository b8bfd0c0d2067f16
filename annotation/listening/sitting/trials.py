"""Hearing and answering a trial."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from django.db import connection, transaction
from django.utils.translation import gettext_lazy as _

from annotation import clock
from annotation.listening.checks import CHECKS, FAILURES_THAT_EXCLUDE, SCREENING
from annotation.listening.checks.base import Check
from annotation.listening.kinds.base import kind_of
from annotation.listening.looks import ask_for_look
from annotation.listening.marks import Mark, read_marks, words_of_page
from annotation.listening.sitting.lookups import conversation, locked_sitting
from annotation.listening.sitting.sittings import current_trial
from annotation.models import ListeningTest, Rater, Rating, Sitting, Trial
from annotation.quick_sql import insert_rows, update_row
from autometrics.errors import InputError
from autometrics.storing import storable

_Purpose = Trial.Purpose
_LONGEST_TEXT = 2000


class NotHeardError(InputError):
    """The answers came before the rater could have heard the clips."""


def audio_of(trial: Trial) -> list[int]:
    """The ids of all the clips on a trial's page, by slot."""
    return [heard["clip"] for heard in (*trial.stimuli, *trial.context)]


def note_fetch(trial: Trial, slot: int) -> None:
    if not trial.fetched & 1 << slot:
        with connection.cursor() as cursor:
            cursor.execute(
                "UPDATE annotation_trial SET fetched = fetched | %s, fetched_at = COALESCE(fetched_at, %s) "
                "WHERE id = %s",
                [1 << slot, connection.ops.adapt_datetimefield_value(clock.now()), trial.pk],
            )


def report_problem(trial: Trial, description: str) -> None:
    Trial.objects.filter(pk=trial.pk).update(problem=_plain(description) or "Audio would not play")


@transaction.atomic
def submit_trial(*, trial: Trial, answers: Mapping[str, object]) -> tuple[Trial | None, bool]:
    """The rater's next trial, and whether these are the answers that stand: others may have come first."""
    rater = trial.sitting.rater
    sitting = locked_sitting(trial.sitting_id)
    if sitting is None:  # the rater withdrew in another tab
        return None, True
    sitting.rater = rater
    # A browser resends after a lost reply, so a repeat must change nothing.
    if trial.position != sitting.answered or sitting.finished_at:
        return current_trial(sitting), rater.preview or _are_stored(trial, answers)
    check, now = CHECKS.get(trial.purpose, Check()), clock.now()
    ratings, comment, marks = _read(trial, answers)
    passed = check.mark(trial, ratings, comment)
    seconds = _seconds_listened(trial, sitting, now)
    if rater.preview:  # nothing is stored, so nothing can be lost
        ratings, comment, marks = [], "", None
    insert_rows(ratings)
    update_row(trial, submitted_at=now, seconds_taken=seconds, passed=passed, comment=comment, marks=marks)
    if failure := not rater.preview and check.failure(trial):
        Rater.objects.filter(pk=rater.pk).update(exclusion=rater.exclusion or failure, turned_away=True)
    _advance(sitting, None if trial.purpose in SCREENING else passed, now, stop=bool(failure))
    return current_trial(sitting), True


def _are_stored(trial: Trial, answers: Mapping[str, object]) -> bool:
    try:
        ratings, *remarks = _read(trial, answers)
    except InputError:
        return False
    stored = set(trial.ratings.values_list("slot", "question", "value", "choice"))
    same_text = Trial.objects.filter(pk=trial.pk).values_list("comment", "marks").first() == tuple(remarks)
    return same_text and stored == {(each.slot, each.question, each.value, each.choice) for each in ratings}


def _read(trial: Trial, answers: Mapping[str, object]) -> tuple[list[Rating], str, list[Mark] | None]:
    """The ratings, the comment and the marks. A screening's answer is its comment."""
    test = trial.sitting.rater.test
    if trial.purpose == _Purpose.HEADPHONES:
        return [], str(_one_of(answers.get("softest"), (1, 2, 3))), None
    takes_text = trial.purpose == _Purpose.DICTATION or test.allow_comments
    ratings = [] if trial.purpose in SCREENING else read_ratings(test, trial, answers)
    marks = None
    # Checks and practice take them like any other page, or a refusal would tell them apart.
    if test.allow_marks and trial.item_id and answers.get("marks"):
        words = words_of_page(test, conversation(trial.item_id)[0], trial.cut)
        marks = read_marks(answers["marks"], clips=len(trial.stimuli), words=words, causes=len(test.causes))
    return ratings, _plain(answers.get("comment")) if takes_text else "", marks or None


def _one_of(value: object, valid: Sequence[int]) -> int:
    if type(value) is not int or value not in valid:
        raise InputError(_("Please answer every question."))
    return value


def _plain(text: object) -> str:
    return storable(text[:_LONGEST_TEXT], "").strip() if isinstance(text, str) else ""


def read_ratings(test: ListeningTest, trial: Trial, answers: Mapping[str, object]) -> list[Rating]:
    kind = kind_of(test)
    versus = trial.stimuli[0]["clip"] if kind.compares else None
    rated = [(1, "pair")] if kind.compares else [(slot, str(slot)) for slot in range(len(trial.stimuli))]
    ratings = [
        Rating(
            trial_id=trial.pk,
            slot=slot,
            clip_id=trial.stimuli[slot]["clip"],
            versus_id=versus,
            question=question["key"],
            value=_one_of(answers.get(f"{name}.{question['key']}"), kind.valid_answers),
            # A pair is new to the rater even when one of its clips is a filler.
            counted=trial.purpose == _Purpose.SCORED if kind.compares else trial.stimuli[slot]["counted"],
        )
        for slot, name in rated
        for question in test.questions
    ]
    for rating in ratings if kind.is_keyed else ():
        rating.choice = rating.value
        kind.score(rating, trial)
    return ratings


def _seconds_listened(trial: Trial, sitting: Sitting, now: datetime) -> float:
    if trial.fetched_at and trial.fetched == (1 << len(audio_of(trial))) - 1:
        seconds = (now - max(trial.fetched_at, sitting.active_at)).total_seconds()
        if seconds >= trial.seconds:
            return seconds
    raise NotHeardError(_("Please play every clip to its end before you answer."))


def _advance(sitting: Sitting, passed: bool | None, now: datetime, *, stop: bool) -> None:
    changes: dict[str, object] = {"answered": sitting.answered + 1, "active_at": now}
    if passed:
        changes["checks_passed"] = sitting.checks_passed + 1
    elif passed is False:
        changes["checks_failed"] = sitting.checks_failed + 1
        # At or over, so that a restored rater who fails again is excluded again.
        if sitting.checks_failed + 1 >= FAILURES_THAT_EXCLUDE:
            changes["exclusion"] = "Failed two checks"
    if stop or changes["answered"] == sitting.length:
        changes["finished_at"] = now
    update_row(sitting, **changes)
    if sitting.finished_at and not sitting.rater.preview:
        ask_for_look(sitting.rater.test)
