"""Asking for background work.

A job is a row. A message only wakes a worker, so losing one delays work and loses none.
"""

import atexit
import logging
import threading
from datetime import datetime
from enum import StrEnum
from functools import cache
from typing import Any

from django.conf import settings
from django.db import transaction

from annotation.models import Job, Study

_log = logging.getLogger(__name__)
_senders: dict[str, threading.Thread] = {}
_senders_lock = threading.Lock()


class Queue(StrEnum):
    """Each has its own worker, so that imports and playback audio never wait behind scoring."""

    MEDIA = "media"
    MODELS = "models"
    API = "api"


def enqueue(handler: str, *, queue: Queue, study: Study, at: datetime | None = None, **arguments: Any) -> Job:
    """Have a worker call the function that has this key in `settings.JOB_HANDLERS`, now or `at` a time.

    The function must be safe to run twice, and its arguments are JSON values.
    An InputError fails the job at once with that message; any other error is tried again, up to a limit.
    """
    job = Job.objects.create(study=study, queue=queue, handler=handler, arguments=arguments, not_before=at)
    transaction.on_commit(lambda: wake_soon(queue), robust=True)
    return job


def wake(queue: str, *, workers: int = 1) -> None:
    with _connect() as connection:
        for _ in range(workers):
            _client().send_task(
                settings.WAKE_TASK, [str(queue)], queue=str(queue), connection=connection, retry=False
            )


def wake_soon(queue: str) -> None:
    """Wake a worker from another thread, so that a dead broker neither fails nor delays the caller."""
    with _senders_lock:
        if queue in _senders and _senders[queue].is_alive():
            return
        _senders[queue] = threading.Thread(target=_try_to_wake, args=[queue], daemon=True)
        _senders[queue].start()


def discard_messages(queue: str) -> None:
    """Empty the queue. The SQLite broker otherwise keeps even its delivered messages for ever."""
    with _connect() as connection:
        connection.default_channel.queue_purge(str(queue))


def _try_to_wake(queue: str) -> None:
    try:
        wake(queue)
    except Exception as error:
        _log.warning("The broker did not take a message (%s). The job is saved and will run later.", error)


@atexit.register
def _let_senders_finish() -> None:
    for sender in list(_senders.values()):
        sender.join(timeout=2)


def _connect() -> Any:
    options = {"max_retries": 0}
    if settings.CELERY_BROKER_URL.startswith("redis"):
        options |= {"socket_timeout": 5, "socket_connect_timeout": 5}
    return _client().connection_for_write(settings.CELERY_BROKER_URL, transport_options=options)


@cache
def _client() -> Any:
    from celery import Celery  # slow to import, and most commands send nothing

    return Celery(set_as_current=False, fixups=[], changes={"broker_use_ssl": settings.CELERY_BROKER_USE_SSL})
