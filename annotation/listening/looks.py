"""Taking a test's planned looks, and who may still join it.

The history is one row's field, written whole under the test's lock, and it follows from the order in which
raters finished and from who counts. So a look that is killed, repeated or raced leaves the same history.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Avg, Max, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from annotation import clock
from annotation.jobs.queue import Queue, enqueue
from annotation.listening.counted_ratings import counted_ratings, counting
from annotation.listening.kinds.base import kind_of, main_questions
from annotation.listening.planning.history import (
    HowItRan,
    LookHistory,
    PlannedDecision,
    StoppingPlan,
    StoredRuling,
    TakenLook,
)
from annotation.listening.pool import IDLE_AFTER
from annotation.models import ListeningTest, Rater, Sitting
from annotation.stats.looks import Rule, decide
from annotation.stats.table import Codes, RatingTable
from annotation.studies import audit
from autometrics.errors import InputError

_Status = ListeningTest.Status
# Some who join will leave or fail the checks, and the look should not wait for their places to come free.
_SPARE_PLACES = 1.15


def ask_for_look(test: ListeningTest, *, after: timedelta | None = None) -> None:
    """Call it in the transaction that finishes a sitting, so that neither is stored without the other."""
    if test.plan:
        job = enqueue("take_looks", queue=Queue.MEDIA, study=test.study, test_id=test.pk)
        if after:
            job.not_before = timezone.now() + after
            job.save(update_fields=["not_before"])


@transaction.atomic
def take_looks(test_id: int) -> None:
    """Bring the history up to date with who has finished and who counts."""
    planned = ListeningTest.objects.filter(pk=test_id, opened_at__isnull=False).exclude(plan={})
    if not (test := planned.select_for_update(no_key=True).first()):
        return
    history = LookHistory.of(test)
    finished = Sitting.objects.filter(rater__test=test, rater__preview=False, finished_at__isnull=False)
    # Someone who was turned away has not taken their turn: they may be restored, and carry on.
    numbers = finished.filter(rater__turned_away=False).order_by("finished_at", "pk")
    history.finished = list(
        dict.fromkeys([*history.finished, *numbers.values_list("rater__number", flat=True)])
    )
    _update_looks(test, history)
    is_over = history.is_decided and (
        not history.to_last_look or len(history.looks) == len(StoppingPlan.of(test).looks)
    )
    if is_over and not history.stopped_at:
        history.stopped_at = clock.now().isoformat()
        _log(test, "stopped", f"Every comparison had its verdict at look {len(history.looks)}.")
    if not is_over and test.status == _Status.OPEN:  # a change in who counts may have undone the stop
        history.stopped_at = ""
    test.history = history.model_dump(mode="json")
    if is_over and test.status == _Status.OPEN:
        if seen := _at_work(test).aggregate(at=Max(Coalesce("sittings__active_at", "consented_at")))["at"]:
            # Nothing announces that a rater has left.
            ask_for_look(test, after=seen + IDLE_AFTER - clock.now())
        else:
            test.status, test.closed_at = _Status.CLOSED, clock.now()
    test.save(update_fields=["history", "status", "closed_at"])


@transaction.atomic
def go_on(test: ListeningTest) -> None:
    """Take raters again: to the last look if the verdicts are in, or until they are if a stop was undone."""
    history = LookHistory.of(ListeningTest.objects.select_for_update(no_key=True).get(pk=test.pk))
    if not history.stopped_at:
        raise InputError("Only a test that has stopped by itself can go on.")
    if len(history.looks) == len(StoppingPlan.of(test).looks):
        raise InputError("This test has had its last look. More raters need a new test.")
    history.stopped_at, history.to_last_look = "", history.to_last_look or history.is_decided
    ListeningTest.objects.filter(pk=test.pk).update(
        history=history.model_dump(mode="json"), status=_Status.OPEN, closed_at=None
    )
    take_looks(test.pk)
    test.refresh_from_db()


def has_stopped(test: ListeningTest) -> bool:
    return bool(test.history.get("stopped_at"))


def came_too_late(rater: Rater) -> bool:
    """Whoever had joined before the stop may still do their sitting."""
    if rater.preview or not has_stopped(rater.test):
        return False
    stopped_at = datetime.fromisoformat(rater.test.history["stopped_at"])
    return not rater.consented_at or rater.consented_at > stopped_at


def raters_wanted(test: ListeningTest) -> int:
    """How many more must finish for the next look."""
    looks, taken = StoppingPlan.of(test).looks, len(LookHistory.of(test).looks)
    if has_stopped(test) or taken == len(looks):
        return 0
    return max(0, looks[taken].raters - len(finished_raters(test)))


def has_raters_for_next_look(test: ListeningTest) -> bool:
    if not test.plan:
        return False
    return _at_work(test).filter(exclusion="").count() >= math.ceil(raters_wanted(test) * _SPARE_PLACES)


def decision_of(test: ListeningTest) -> PlannedDecision | None:
    """As the last job stored it. None for a design that has no looks."""
    if not test.plan:
        return None
    history, systems = LookHistory.of(test), system_labels(test)
    rulings, plan = history.rulings(systems), StoppingPlan.of(test)
    return PlannedDecision(_rule(test, systems), rulings, plan, history.recomputed, history.to_last_look)


def plan_as_run(test: ListeningTest) -> dict[str, Any]:
    """With all else that it takes to find the same verdicts from the ratings."""
    history = LookHistory.of(test)
    ran = HowItRan(
        systems=system_labels(test),
        finished=[Rater(number=number).pseudonym for number in history.finished],
        to_last_look=history.to_last_look,
        recomputed=history.recomputed,
    )
    return StoppingPlan.of(test).model_copy(update={"ran": ran}).as_json()


def system_labels(test: ListeningTest) -> list[str]:
    return [system.label for system in test.systems.order_by("pk")]


def headline_ratings(test: ListeningTest, test_set: str | None = None) -> RatingTable:
    """The main score of each hearing that counts. Raters are named by their numbers."""
    ratings = counted_ratings(test).filter(question__in=main_questions(test))
    if test_set is not None:
        ratings = ratings.filter(clip__item__test_set=test_set)
    named = ("trial__sitting__rater__number", "clip__output__system", "clip__output__item")
    hearings = ratings.values_list(*named, "versus__output__system", "trial", "slot").annotate(Avg("value"))
    rows = list(hearings.order_by("trial", "slot"))
    table = RatingTable.from_rows((row[0], "", row[2], row[-1]) for row in rows)
    place = {pk: code for code, pk in enumerate(test.systems.order_by("pk").values_list("pk", flat=True))}

    def systems_in(column: int) -> Codes:
        return np.array([place[row[column]] for row in rows], np.int64)

    versus = systems_in(3) if kind_of(test).compares else None
    return replace(table, system=systems_in(1), system_names=tuple(system_labels(test)), versus=versus)


def _update_looks(test: ListeningTest, history: LookHistory) -> None:
    counted = finished_raters(test)
    order = [number for number in history.finished if number in counted]
    sizes = [look.raters for look in StoppingPlan.of(test).looks]
    standing = [look for look in history.looks if look.raters == order[: len(look.raters)]]
    if len(standing) < len(history.looks):
        history.recomputed = True
        _log(test, "recomputed looks", f"From look {len(standing) + 1}, after a change in who counts.")
    history.looks = standing
    if len(standing) == len(sizes) or len(order) < sizes[len(standing)]:
        return
    table, systems = headline_ratings(test), system_labels(test)
    code_of = {name: code for code, name in enumerate(table.rater_names)}
    codes = [code_of.get(str(number), -1) for number in order]
    taken = history.rulings(systems)
    decision = decide(table, codes, _rule(test, systems), to_last_look=history.to_last_look, taken=taken)
    history.looks += [
        TakenLook(
            raters=order[:size],
            rulings=[StoredRuling.of(ruling, systems) for ruling in rulings],
            taken_at=clock.now().isoformat(),
        )
        for size, rulings in list(zip(sizes, decision.history, strict=False))[len(taken) :]
    ]


def _rule(test: ListeningTest, systems: Sequence[str]) -> Rule:
    baseline = test.baseline.label if test.baseline else None
    return StoppingPlan.of(test).rule(systems, baseline, as_share=kind_of(test).is_share)


def finished_raters(test: ListeningTest) -> set[int]:
    """The numbers of those who count."""
    finished = Sitting.objects.filter(counting(), rater__test=test, finished_at__isnull=False)
    return set(finished.values_list("rater__number", flat=True))


def _at_work(test: ListeningTest) -> QuerySet[Rater]:
    """Those who have lately consented or answered, and have not finished."""
    lately = clock.now() - IDLE_AFTER
    rating = Q(sittings__finished_at=None, sittings__active_at__gt=lately)
    return test.raters.filter(
        rating | Q(sittings=None, consented_at__gt=lately), preview=False, turned_away=False
    )


def _log(test: ListeningTest, action: str, reason: str) -> None:
    audit.record(study=test.study, user=None, action=action, subject=audit.test_subject(test), reason=reason)
