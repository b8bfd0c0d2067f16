from collections import Counter
from random import Random

import pytest
from django.db import OperationalError

from annotation.listening import pool as pools
from annotation.listening.pool import IDLE_AFTER, Stock, stock_of
from annotation.listening.raters.exclusion import erase_rater
from annotation.listening.setup.item_choice import ItemChoice
from annotation.listening.setup.lifecycle import create_test, save_draft
from annotation.listening.sitting.joining import start_preview
from annotation.listening.sitting.sittings import current_trial, start_sitting
from annotation.listening.sitting.trials import submit_trial
from annotation.models import Rater, Sitting, Trial
from tests.annotation.listening.helpers import honest_answers, make_open_test, seat_rater
from tests.factories import make_study

pytestmark = pytest.mark.django_db


def answer(sitting, clock, trials):
    for _ in range(trials):
        sitting.refresh_from_db()
        if sitting.finished_at:
            return
        Trial.objects.filter(sitting=sitting).update(fetched=0b11, fetched_at=clock.now())
        clock.advance(30)
        trial = current_trial(sitting)
        submit_trial(trial=trial, answers=honest_answers(trial))


def counted_by_hand(test, now):
    clips, heard = Counter(), set()
    system_of = dict(test.clips.values_list("pk", "output__system"))
    for trial in Trial.objects.filter(purpose="scored").select_related("sitting__rater"):
        sitting = trial.sitting
        held = not sitting.finished_at and now - sitting.active_at < IDLE_AFTER
        rated = trial.submitted_at and (sitting.finished_at or sitting.checks_passed > sitting.checks_failed)
        if not sitting.rater.exclusion and (held or rated):
            clips.update(each["clip"] for each in trial.stimuli if each["counted"])
            heard.update((sitting.rater_id, system_of[each["clip"]]) for each in trial.stimuli)
    return clips, Counter(system for _, system in heard)


def pairs(pool):
    return {name: {key: n for key, n in counts.items() if n} for name, counts in vars(pool.balance).items()}


@pytest.mark.parametrize("seed", range(3))
def test_the_kept_counts_follow_raters_who_work_idle_return_are_excluded_and_withdraw(seed, clock):
    test = make_open_test(make_study(systems="abc", items=6), design="spread", items_per_rater=4)
    rng, seen = Random(seed), set()
    for _ in range(40):
        sittings = list(Sitting.objects.order_by("pk"))
        event = rng.choice(["join", "join", "work", "work", "idle", "exclude", "restore", "withdraw"])
        if event == "join" or not sittings:
            seat_rater(test)
        elif event == "work":
            answer(rng.choice(sittings), clock, rng.randint(1, 8))
        elif event == "idle":
            clock.advance(IDLE_AFTER.total_seconds())
        elif event == "withdraw":
            erase_rater(rng.choice(sittings).rater)
        else:
            rater = Rater.objects.filter(pk=rng.choice(sittings).rater_id)
            rater.update(exclusion="Careless" if event == "exclude" else "")
        pool = stock_of(test).pool()
        assert (pool.raters, pool.system_raters) == counted_by_hand(test, clock.now())
        assert pairs(pool) == pairs(Stock(test.pk).pool())
        seen.add(pool.raters.total())
    assert len(seen) > 5


def test_a_new_rater_costs_only_the_trials_planned_since_the_last(monkeypatch):
    test = make_open_test(make_study(items=5))
    for _ in range(6):
        seat_rater(test)
    read, tally = [], pools.tally
    monkeypatch.setattr(pools, "tally", lambda *asked: read.append(tally(*asked)) or read[-1])
    seat_rater(test)
    assert sum(times for trials in read for _, times in trials.pages) == 5


def test_a_process_that_starts_late_counts_more_sittings_than_fit_in_one_query(monkeypatch):
    test = make_open_test(make_study())
    for _ in range(5):
        seat_rater(test)
    monkeypatch.setattr("annotation.records._AT_ONCE", 2)
    assert list(Stock(test.pk).pool().raters.values()) == [5] * 6


def test_a_database_error_while_counting_leaves_nothing_counted_twice(monkeypatch):
    test = make_open_test(make_study())
    late = Stock(test.pk)
    for _ in range(3):
        seat_rater(test)
    calls, tally = iter(range(2)), pools.tally

    def fail_the_second_time(*asked):
        if next(calls, 0):
            raise OperationalError("The server closed the connection.")
        return tally(*asked)

    monkeypatch.setattr("annotation.records._AT_ONCE", 1)
    monkeypatch.setattr(pools, "tally", fail_the_second_time)
    with pytest.raises(OperationalError):
        late.pool()
    assert list(late.pool().raters.values()) == [3] * 6


def test_a_preview_plays_the_draft_as_it_now_is():
    study = make_study(systems="abc")
    test = create_test(study=study, name="Draft")
    start_sitting(start_preview(test))
    save_draft(test, systems=list(study.systems.exclude(name="c")), items=ItemChoice())
    trials = start_sitting(start_preview(test)).trials.all()
    played = test.clips.filter(pk__in=[each["clip"] for trial in trials for each in trial.stimuli])
    assert set(played.exclude(output=None).values_list("output__system__name", flat=True)) == {"a", "b"}
