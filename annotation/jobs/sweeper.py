"""Picking up the work that a dead worker or a lost message left behind."""

import logging
import time
from typing import NoReturn

from django.db import close_old_connections

from annotation.jobs import broker, leases
from annotation.jobs.queue import Queue

_log = logging.getLogger(__name__)
_INTERVAL_SECONDS = 3
_MOST_WORKERS_WOKEN = 8


def sweep() -> None:
    """Requeue expired leases, and make the broker's messages match the jobs that are due."""
    leases.requeue_expired()
    for queue in Queue:
        # Counting after the purge means that any job whose message was dropped is counted.
        broker.discard_messages(queue)
        if due := leases.due_jobs().filter(queue=queue)[:_MOST_WORKERS_WOKEN].count():
            broker.wake(queue, workers=due)


def sweep_forever() -> NoReturn:
    """Outlast any outage of the database or the broker, and report it once."""
    failing = False
    while True:
        try:
            close_old_connections()
            sweep()
        except Exception as error:
            if not failing:
                _log.warning("Background jobs are held up, and will resume by themselves: %s", error)
            failing = True
        else:
            failing = False
        time.sleep(_INTERVAL_SECONDS)
