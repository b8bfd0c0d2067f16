"""Waking workers. A message carries only a queue's name, so losing one delays work and loses none."""

import atexit
import logging
import threading
from functools import cache
from typing import Any

from django.conf import settings

WAKE_TASK = "earwitness.wake"

_log = logging.getLogger(__name__)
_senders: dict[str, threading.Thread] = {}
_senders_lock = threading.Lock()


def wake(queue: str, *, workers: int = 1) -> None:
    with _connect() as connection:
        for _ in range(workers):
            _client().send_task(WAKE_TASK, [str(queue)], queue=str(queue), connection=connection, retry=False)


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
