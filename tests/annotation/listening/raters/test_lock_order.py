"""On PostgreSQL, an admin's decision and a rater's request that meet halfway must both end."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from annotation.listening.checks.base import Check
from annotation.listening.raters.exclusion import erase_rater, exclude_rater, restore_rater
from annotation.listening.simulation import answer_trial
from annotation.listening.sitting import sittings, trials
from annotation.listening.sitting.joining import add_raters
from annotation.models import Rater
from tests.annotation.listening.helpers import make_open_test, seat_rater
from tests.factories import make_study

pytestmark = [
    pytest.mark.services,
    pytest.mark.django_db(transaction=True),
    pytest.mark.parametrize(
        ("decide", "action"),
        [(exclude_rater, "excluded"), (restore_rater, "restored"), (erase_rater, "withdrew")],
    ),
]


@pytest.fixture
def test():
    return make_open_test(make_study(items=12, seconds=0.1), design="sequential", difference=1)


@pytest.fixture
def meet(monkeypatch, decide):
    """Runs a request, and holds it before one step until the decision on its rater waits for a lock."""

    def run(rater, request, module, step):
        def in_another_thread():
            try:
                reason = {} if decide is erase_rater else {"reason": "A whim"}
                decide(Rater.objects.get(pk=rater.pk), user=None, **reason)
            finally:
                connection.close()

        def held(*arguments):
            decisions.append(pool.submit(in_another_thread))
            with connection.cursor() as cursor:
                while not decisions[0].done():
                    if cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone():
                        break
                    time.sleep(0.01)
            return original(*arguments)

        original, decisions = getattr(module, step), []
        monkeypatch.setattr(module, step, held)
        with ThreadPoolExecutor(1) as pool:
            request()
            decisions[0].result()

    return run


def test_a_decision_meets_a_sitting_that_starts(test, meet, action):
    (rater,) = add_raters(test, [""])
    meet(rater, lambda: sittings.start_sitting(rater), sittings, "_store")
    assert test.study.audit_entries.get().action == action
    assert rater.sittings.exists() == (action != "withdrew")


def test_a_decision_meets_an_answer_that_turns_its_rater_away(test, meet, action, monkeypatch):
    sitting = seat_rater(test)
    trial = sittings.current_trial(sitting)
    monkeypatch.setattr(Check, "failure", lambda check, trial: "Failed the dictation")
    meet(sitting.rater, lambda: answer_trial(trial, lambda output, question: 3), trials, "_read")
    assert test.study.audit_entries.get().action == action
    assert Rater.objects.get().turned_away == (action != "restored")
