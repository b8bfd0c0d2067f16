import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from annotation.jobs import runner
from annotation.jobs.queue import Queue, enqueue
from annotation.jobs.runner import run_due
from annotation.models import Job
from annotation.studies.lifecycle import create_study
from tests.annotation.jobs import handlers
from tests.jobs import run_pending


@pytest.fixture
def add(db):
    study = create_study(name="Voices", language="en")
    return lambda handler, queue=Queue.MEDIA, **arguments: enqueue(
        handler, queue=queue, study=study, **arguments
    )


@pytest.fixture
def log(tmp_path):
    return str(tmp_path / "log")


def state():
    return Job.objects.values_list("status", "attempts", "error").get()


def expire():
    Job.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    runner.requeue_expired()


def test_jobs_run_once_in_order_and_only_from_the_chosen_queue(add, log):
    add("note", path=log, word="first")
    add("note", Queue.MODELS, path=log, word="model")
    add("note", path=log, word="second")
    run_pending(Queue.MEDIA)
    assert handlers.notes(log) == ["first", "second"]
    run_pending()
    assert handlers.notes(log) == ["first", "second", "model"]


def test_bad_input_fails_at_once_with_its_message(add):
    add("refuse")
    run_pending()
    assert state() == ("failed", 1, "meta.lst, line 3: the text is empty.")


@pytest.mark.parametrize(
    ("handler", "times", "expected"),
    [
        ("crash", 2, ("done", 3, "")),
        ("crash", 99, ("failed", 5, "RuntimeError: out of cheese")),
        ("fill_disk", 12, ("done", 13, "")),
    ],
)
def test_errors_are_retried_up_to_a_limit_that_outages_do_not_use_up(add, log, handler, times, expected):
    add(handler, path=log, times=times)
    run_pending()
    assert state() == expected


def test_a_worker_pauses_before_a_retry_and_does_other_jobs_meanwhile(add, log):
    add("crash", path=log, times=1)
    add("note", path=log, word="other")
    run_due(Queue.MEDIA)
    assert handlers.notes(log) == ["ran", "other"]
    Job.objects.update(not_before=timezone.now())
    run_due(Queue.MEDIA)
    assert handlers.notes(log) == ["ran", "other", "ran"]


def test_shutting_down_hands_the_job_back_however_often(add):
    add("exit_process")
    for _ in range(7):
        with pytest.raises(SystemExit):
            run_pending()
    assert state()[:2] == ("waiting", 7)


def test_a_live_lease_is_left_alone_and_an_expired_one_is_requeued(add):
    add("refuse")
    runner.claim(Job.objects.all())
    runner.requeue_expired()
    assert state()[0] == "running"
    expire()
    assert runner.due_jobs().count() == 1


def test_a_job_that_keeps_killing_its_worker_fails(add):
    add("refuse")
    while runner.claim(Job.objects.all()):
        expire()
    assert state()[:2] == ("failed", 5)


def test_a_worker_that_lost_its_lease_cannot_change_the_job(add):
    add("refuse")
    stale = runner.claim(Job.objects.all())
    expire()
    runner.claim(Job.objects.all())
    runner.finish(stale)
    runner.fail(stale, "late")
    runner.release(stale, "late")
    assert state()[:2] == ("running", 2)


def outlast_the_lease():
    time.sleep(runner.LEASE.total_seconds() * 1.5)
    if Job.objects.get().lease_until < timezone.now():
        handlers.refuse()


@pytest.mark.django_db(transaction=True)
def test_the_heartbeat_keeps_a_slow_job_leased(add, monkeypatch, settings):
    settings.JOB_HANDLERS = {"outlast": f"{__name__}.outlast_the_lease"}
    monkeypatch.setattr(runner, "LEASE", timedelta(seconds=1.5))
    add("outlast")
    run_pending()
    assert state() == ("done", 1, "")


@pytest.mark.django_db(transaction=True)
def test_competing_workers_run_each_job_once(add, log):
    for number in range(30):
        add("note", path=log, word=number)

    def work(_):
        run_pending()
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert sorted(map(int, handlers.notes(log))) == list(range(30))
