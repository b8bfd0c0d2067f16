import threading

import pytest
from django.db import transaction
from kombu import Connection

from annotation.jobs import queue as broker
from annotation.jobs.queue import Queue, enqueue
from annotation.jobs.runner import sweep
from annotation.models import Job
from annotation.studies.lifecycle import create_study

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def messages(settings, tmp_path):
    """Count a queue's messages, on a real broker of this test's own."""
    broker._let_senders_finish()
    settings.CELERY_BROKER_URL = f"sqla+sqlite:///{tmp_path}/broker.sqlite3"

    def count(queue):
        broker._let_senders_finish()
        with Connection(settings.CELERY_BROKER_URL) as connection:
            return connection.default_channel.queue_declare(str(queue)).message_count

    count(Queue.MEDIA)
    return count


def add_job():
    return enqueue("refuse", queue=Queue.MEDIA, study=create_study(name="Voices", language="en"))


def test_a_worker_is_woken_only_after_the_commit(messages):
    with transaction.atomic():
        add_job()
        assert messages(Queue.MEDIA) == 0
    assert (messages(Queue.MEDIA), messages(Queue.MODELS)) == (1, 0)


def test_a_job_outlives_a_dead_broker_and_the_sweeper_announces_it_once(messages, settings, tmp_path, caplog):
    working = settings.CELERY_BROKER_URL
    settings.CELERY_BROKER_URL = f"sqla+sqlite:///{tmp_path}/missing/broker.sqlite3"
    add_job()
    broker._let_senders_finish()
    assert "The job is saved" in caplog.text
    settings.CELERY_BROKER_URL = working
    sweep()
    sweep()
    assert messages(Queue.MEDIA) == 1


def test_a_hanging_broker_does_not_hold_up_the_caller(messages, monkeypatch):
    answered, sent = threading.Event(), []
    monkeypatch.setattr(broker, "wake", lambda queue: sent.append(answered.wait(20)))
    add_job()
    add_job()
    assert (Job.objects.count(), sent) == (2, [])
    answered.set()
