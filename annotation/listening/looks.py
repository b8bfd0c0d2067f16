"""Taking a test's planned looks, and who may still join it.

The history is one row's field, written whole under the test's lock, and it follows from the order in which
raters finished and from who counts. So a look that is killed, repeated or raced leaves the same history.
"""

import math
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone
from pydantic import BaseModel

from annotation import clock
from annotation.jobs.queue import Queue, enqueue
from annotation.listening.counted_ratings import counting, headline_ratings
from annotation.listening.kinds.base import kind_of
from annotation.listening.planning.pairing import planned_pairs
from annotation.listening.pool import IDLE_AFTER
from annotation.models import ListeningTest, Rater, Sitting
from annotation.stats.looks import Decision, HowItRan, Look, Ruling, StoppingPlan
from annotation.studies.audit import log_test
from autometrics.errors import InputError

_Status = ListeningTest.Status
# Some who join will leave or fail the checks, and the look should not wait for their places to come free.
_SPARE_PLACES = 1.15


class _TakenLook(BaseModel):
    raters: list[int]
    """Their numbers."""
    rulings: list[dict[str, Any]]
    """Systems go by their places in order of id, which neither a new name nor an archive can change."""
    taken_at: str


class _History(BaseModel):
    finished: list[int] = []
    """Every rater who has finished, first first, whether or not they count. It only ever grows."""
    looks: list[_TakenLook] = []
    stopped_at: str = ""
    to_last_look: bool = False
    recomputed: bool = False
    """Whether a change in who counts has altered a look that was already taken."""


def ask_for_look(test: ListeningTest, *, at: datetime | None = None) -> None:
    """Call it in the transaction that finishes a sitting, so that neither is stored without the other."""
    if test.plan:
        enqueue("take_looks", queue=Queue.MEDIA, study=test.study, at=at, test_id=test.pk)


@transaction.atomic
def take_looks(test_id: int) -> None:
    """Bring the history up to date with who has finished and who counts."""
    planned = ListeningTest.objects.filter(pk=test_id, opened_at__isnull=False).exclude(plan={})
    if not (test := planned.select_for_update(no_key=True).first()):
        return
    history = _History(**test.history)
    finished = Sitting.objects.filter(rater__test=test, rater__preview=False, finished_at__isnull=False)
    # Someone who was turned away has not taken their turn: they may be restored, and carry on.
    in_turn = finished.filter(rater__turned_away=False).order_by("finished_at", "pk")
    numbers = in_turn.values_list("rater__number", flat=True)
    history.finished = list(dict.fromkeys([*history.finished, *numbers]))
    is_over = not _update_looks(test, history).look_due()
    if is_over and not history.stopped_at:
        history.stopped_at = clock.now().isoformat()
        log_test(None, test, "stopped", f"Every comparison had its verdict at look {len(history.looks)}.")
    if not is_over and test.status == _Status.OPEN:  # a change in who counts may have undone the stop
        history.stopped_at = ""
    test.history = history.model_dump(mode="json")
    if is_over and test.status == _Status.OPEN:
        if seen := _at_work(test).aggregate(at=Max(Coalesce("sittings__active_at", "consented_at")))["at"]:
            # Nothing announces that a rater has left.
            ask_for_look(test, at=timezone.now() + (seen + IDLE_AFTER - clock.now()))
        else:
            test.status, test.closed_at = _Status.CLOSED, clock.now()
    test.save(update_fields=["history", "status", "closed_at"])


@transaction.atomic
def go_on(test: ListeningTest) -> None:
    """Take raters again: to the last look if the verdicts are in, or until they are if a stop was undone."""
    test.refresh_from_db(from_queryset=ListeningTest.objects.select_for_update(no_key=True))
    if not has_stopped(test):
        raise InputError("Only a test that has stopped by itself can go on.")
    if len(test.history["looks"]) == len(test.plan["looks"]):
        raise InputError("This test has had its last look. More raters need a new test.")
    to_last_look = test.history.get("to_last_look") or test.is_decided
    history = test.history | {"stopped_at": "", "to_last_look": to_last_look}
    ListeningTest.objects.filter(pk=test.pk).update(history=history, status=_Status.OPEN, closed_at=None)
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


class LookProgress:
    """Of a test that has a plan."""

    def __init__(self, test: ListeningTest) -> None:
        self.decision, self.stopped = _decision(test, _History(**test.history)), has_stopped(test)
        self.finished, following = len(_finished_raters(test)), self.decision.next_look
        self.next_raters = following.raters if following and not self.stopped else None
        self.raters_wanted = max(0, (self.next_raters or 0) - self.finished)

    @property
    def rows(self) -> list[tuple[Look, str, list[Ruling]]]:
        """Each look, its state, and the verdicts that it gave."""
        planned, taken = self.decision.plan.looks, self.decision.look
        later = ["Not taken"] * len(planned) if self.stopped else ["Next", *["Planned"] * len(planned)]
        states = ["Taken"] * taken + later
        decided = [ruling for ruling in self.decision.rulings if ruling.verdict]
        return [
            (look, states[place], [ruling for ruling in decided if ruling.look == place + 1])
            for place, look in enumerate(planned)
        ]


def has_raters_for_next_look(test: ListeningTest) -> bool:
    if not test.plan:
        return False
    places = math.ceil(LookProgress(test).raters_wanted * _SPARE_PLACES)
    return _at_work(test).filter(exclusion="").count() >= places


def decision_of(test: ListeningTest) -> Decision | None:
    """As the last job stored it. None for a design that has no looks."""
    return _decision(test, _History(**test.history)) if test.plan else None


def why_undecided(test: ListeningTest) -> str:
    """What the next look waits for."""
    looks, taken = test.plan["looks"], len(test.history.get("looks", ()))
    undone = "A change in who counts undid its stop. " if has_stopped(test) else ""
    return (
        f"The test has had {taken} of up to {len(looks)} look{'s' * (len(looks) > 1)}. {undone}"
        f"The next needs {looks[taken]['raters']} raters who count and have finished."
    )


def plan_as_run(test: ListeningTest) -> dict[str, Any]:
    """With all else that it takes to find the same verdicts from the ratings."""
    history = _History(**test.history)
    ran = HowItRan(
        systems=_system_labels(test),
        finished=_pseudonyms(history.finished),
        to_last_look=history.to_last_look,
        recomputed=history.recomputed,
    )
    return StoppingPlan(**test.plan | {"ran": ran}).as_json()


def _system_labels(test: ListeningTest) -> list[str]:
    return [system.label for system in test.systems.order_by("pk")]


def _pseudonyms(numbers: list[int]) -> list[str]:
    return [Rater(number=number).pseudonym for number in numbers]


def _update_looks(test: ListeningTest, history: _History) -> Decision:
    counted = _finished_raters(test)
    order = [number for number in history.finished if number in counted]
    standing = [look for look in history.looks if look.raters == order[: len(look.raters)]]
    if len(standing) < len(history.looks):
        history.recomputed = True
        why = f"From look {len(standing) + 1}, after a change in who counts."
        log_test(None, test, "recomputed looks", why)
    history.looks = standing
    decision = _decision(test, history)
    if not (due := decision.look_due()) or len(order) < due.raters:
        return decision
    decision = decision.after(headline_ratings(test), _pseudonyms(order))
    place, now = {label: n for n, label in enumerate(_system_labels(test))}, clock.now().isoformat()
    for look, rulings in list(zip(decision.plan.looks, decision.history, strict=False))[len(standing) :]:
        stored = [each.model_dump() | {"a": place[each.a], "b": place[each.b]} for each in rulings]
        history.looks.append(_TakenLook(raters=order[: look.raters], rulings=stored, taken_at=now))
    return decision


def _decision(test: ListeningTest, history: _History) -> Decision:
    systems = _system_labels(test)
    pairs = planned_pairs(systems, test.baseline.label if test.baseline else None)
    taken = [
        [Ruling(**each | {"a": systems[each["a"]], "b": systems[each["b"]]}) for each in look.rulings]
        for look in history.looks
    ]
    plan, as_share = StoppingPlan(**test.plan), kind_of(test).is_share
    return Decision(plan, pairs, as_share, taken, history.to_last_look, history.recomputed)


def _finished_raters(test: ListeningTest) -> set[int]:
    """The numbers of those who count."""
    finished = Sitting.objects.filter(counting(), rater__test=test, finished_at__isnull=False)
    return set(finished.values_list("rater__number", flat=True))


def _at_work(test: ListeningTest) -> QuerySet[Rater]:
    """Those who have lately consented or answered, and have not finished."""
    lately = clock.now() - IDLE_AFTER
    rating = Q(sittings__finished_at=None, sittings__active_at__gt=lately)
    starting = Q(sittings=None, consented_at__gt=lately)
    return test.raters.filter(rating | starting, preview=False, turned_away=False)
