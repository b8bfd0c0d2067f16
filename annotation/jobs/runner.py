"""Running jobs, and picking up those that a dead worker or a lost message left behind."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from django.conf import settings
from django.db import Error, close_old_connections, connection
from django.utils import timezone
from django.utils.module_loading import import_string

from annotation.jobs import leases
from annotation.jobs.queue import Queue, discard_messages, wake
from annotation.models import Job
from annotation.outages import describe_outage
from autometrics.errors import InputError

_log = logging.getLogger(__name__)
_BEATS_PER_LEASE = 6
_INTERVAL_SECONDS = 3
_MOST_WORKERS_WOKEN = 8


def run_pending(queue: Queue | None = None) -> None:
    """Run waiting jobs in this process, all but those that they set for later. Retries follow at once."""
    jobs = Job.objects.all() if queue is None else Job.objects.filter(queue=queue)
    jobs = jobs.exclude(created_at__gte=timezone.now(), attempts=0, not_before__isnull=False)
    while job := leases.claim(jobs):
        _run(job)


def run_due(queue: Queue) -> None:
    """Run a queue's jobs as a worker does: those that are pausing before a retry are left for later."""
    _drop_broken_connection()
    while job := leases.claim(leases.due_jobs().filter(queue=queue)):
        _log.info("Job %s (%s) started, attempt %s.", job.pk, job.handler, job.attempts)
        started = time.monotonic()
        outcome = _run(job)
        _log.info("Job %s %s after %.1f s.", job.pk, outcome, time.monotonic() - started)


def _run(job: Job) -> str:
    """Returns how it went, in words for the log."""
    try:
        with _heartbeat(job):
            import_string(settings.JOB_HANDLERS[job.handler])(**job.arguments)
    except InputError as error:
        leases.fail(job, str(error))
        return "refused its input"
    except Exception as error:
        _log.exception("Job %s (%s) failed on attempt %s.", job.pk, job.handler, job.attempts)
        _drop_broken_connection()
        leases.release(job, f"{type(error).__name__}: {error}", excused=bool(describe_outage(error)))
        return "failed"
    except (KeyboardInterrupt, SystemExit):
        leases.release(job, "The worker was shut down in the middle of this job.", excused=True)
        raise
    leases.finish(job)
    return "finished"


def _drop_broken_connection() -> None:
    if not connection.in_atomic_block:
        close_old_connections()


@contextmanager
def _heartbeat(job: Job) -> Iterator[None]:
    if connection.in_atomic_block:
        # No other connection can see this claim yet, so there is nothing to renew.
        yield
        return
    finished = threading.Event()
    thread = threading.Thread(target=_keep_lease, args=[job, finished], daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def _keep_lease(job: Job, finished: threading.Event) -> None:
    while not finished.wait(leases.LEASE.total_seconds() / _BEATS_PER_LEASE):
        try:
            leases.renew(job)
        except Error as error:
            _log.warning("Could not renew the lease on job %s: %s", job.pk, error)
        finally:
            connection.close()


def sweep() -> None:
    """Requeue expired leases, and make the broker's messages match the jobs that are due."""
    leases.requeue_expired()
    for queue in Queue:
        # Counting after the purge means that any job whose message was dropped is counted.
        discard_messages(queue)
        if due := leases.due_jobs().filter(queue=queue)[:_MOST_WORKERS_WOKEN].count():
            wake(queue, workers=due)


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
