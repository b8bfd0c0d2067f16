"""Running jobs under leases, and picking up those that a dead worker or a lost message left behind.

Each change of a job's state is one conditional UPDATE, which is atomic on any database. A job's count of
attempts tells its holders apart, so a worker that lost its lease cannot overwrite the next one's work.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NoReturn

from django.conf import settings
from django.db import Error, close_old_connections, connection
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from annotation.jobs.queue import Queue, discard_messages, wake
from annotation.models import Job
from annotation.outages import describe_outage
from autometrics.errors import InputError

_log = logging.getLogger(__name__)
LEASE = timedelta(seconds=30)
MAX_ATTEMPTS = 5
# Outages do not count towards MAX_ATTEMPTS, but one that lasts for hours must still come to light.
_MAX_EXCUSED = 200
_LONGEST_PAUSE_SECONDS = 60
_PATIENCE = timedelta(minutes=2)
_BEATS_PER_LEASE = 6
_INTERVAL_SECONDS = 3
_MOST_WORKERS_WOKEN = 8


def due_jobs() -> QuerySet[Job]:
    """A job waits while the same one is running, or two workers would do the same work side by side."""
    now = timezone.now()
    same = {name: OuterRef(name) for name in ("study", "handler", "arguments")}
    running = Job.objects.filter(status=Job.Status.RUNNING, lease_until__gte=now, **same)
    is_due = Q(not_before=None) | Q(not_before__lte=now)
    return Job.objects.filter(is_due, ~Exists(running), status=Job.Status.WAITING)


def claim(candidates: QuerySet[Job]) -> Job | None:
    """Take the oldest waiting job among the candidates."""
    waiting = candidates.filter(status=Job.Status.WAITING)
    while job := waiting.order_by("pk").first():
        until = timezone.now() + LEASE
        unclaimed = waiting.filter(pk=job.pk, attempts=job.attempts)
        if unclaimed.update(status=Job.Status.RUNNING, attempts=job.attempts + 1, lease_until=until):
            job.status, job.attempts, job.lease_until = Job.Status.RUNNING, job.attempts + 1, until
            return job
    return None


def finish(job: Job) -> None:
    # Work that is complete stands even if its lease ran out, as long as nobody has started it again.
    Job.objects.filter(pk=job.pk, attempts=job.attempts).update(
        status=Job.Status.DONE, error="", lease_until=None, finished_at=timezone.now()
    )


def fail(job: Job, error: str) -> None:
    _held(job).update(status=Job.Status.FAILED, error=error, lease_until=None, finished_at=timezone.now())


def release(job: Job, error: str, *, excused: bool = False, expired: bool = False) -> None:
    """Have the job tried again, or fail it if it has no attempts left. One that `expired` needs no pause."""
    now, excuses = timezone.now(), job.excused + excused
    row = _held(job).filter(lease_until__lt=now) if expired else _held(job)
    if job.attempts - excuses >= MAX_ATTEMPTS or excuses >= _MAX_EXCUSED:
        row.update(status=Job.Status.FAILED, error=error, lease_until=None, finished_at=now)
    else:
        due = now if expired else now + timedelta(seconds=min(2**job.attempts, _LONGEST_PAUSE_SECONDS))
        row.update(status=Job.Status.WAITING, error=error, excused=excuses, lease_until=None, not_before=due)


def requeue_expired() -> None:
    """Take back the jobs of workers that died."""
    error = "The worker stopped in the middle of this job. It may have run out of memory."
    for job in list(Job.objects.filter(status=Job.Status.RUNNING, lease_until__lt=timezone.now())):
        release(job, error, expired=True)


def _held(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, attempts=job.attempts, status=Job.Status.RUNNING)


def run_due(queue: Queue, **only: object) -> None:
    """Run a queue's jobs as a worker does: those that are pausing before a retry are left for later."""
    _drop_broken_connection()
    while job := claim(due_jobs().filter(queue=queue, **only)):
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
        fail(job, str(error))
        return "refused its input"
    except Exception as error:
        _log.exception("Job %s (%s) failed on attempt %s.", job.pk, job.handler, job.attempts)
        _drop_broken_connection()
        release(job, f"{type(error).__name__}: {error}", excused=bool(describe_outage(error)))
        return "failed"
    except (KeyboardInterrupt, SystemExit):
        release(job, "The worker was shut down in the middle of this job.", excused=True)
        raise
    finish(job)
    return "finished"


def _drop_broken_connection() -> None:
    if not connection.in_atomic_block:
        close_old_connections()


@contextmanager
def _heartbeat(job: Job) -> Iterator[None]:
    finished = threading.Event()

    def keep_lease(is_visible: bool) -> None:
        while is_visible and not finished.wait(LEASE.total_seconds() / _BEATS_PER_LEASE):
            try:
                _held(job).update(lease_until=timezone.now() + LEASE)
            except Error as error:
                _log.warning("Could not renew the lease on job %s: %s", job.pk, error)
            finally:
                connection.close()

    # Inside a transaction, no other connection can see this claim yet, so there is nothing to renew.
    thread = threading.Thread(target=keep_lease, args=[not connection.in_atomic_block], daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def sweep() -> None:
    """Requeue expired leases, and make the broker's messages match the jobs that are due."""
    requeue_expired()
    for queue in Queue:
        # Counting after the purge means that any job whose message was dropped is counted.
        discard_messages(queue)
        if due := due_jobs().filter(queue=queue)[:_MOST_WORKERS_WOKEN].count():
            wake(queue, workers=due)


def sweep_forever() -> NoReturn:
    """Outlast any outage of the database or the broker, and report it once."""
    failing = False
    while True:
        try:
            close_old_connections()
            sweep()
            failing = False
        except Exception as error:
            if not failing:
                _log.warning("Background jobs are held up, and will resume by themselves: %s", error)
            failing = True
        time.sleep(_INTERVAL_SECONDS)


def stuck_queues() -> list[str]:
    """Queues with overdue work and no sign of a worker. Waiting behind a long job is not being stuck."""
    now = timezone.now()
    earlier = now - _PATIENCE
    waited = Q(not_before=None, created_at__lt=earlier) | Q(not_before__lt=earlier)
    overdue = Q(waited, status=Job.Status.WAITING) | Q(status=Job.Status.RUNNING, lease_until__lt=earlier)
    working = Q(status=Job.Status.RUNNING, lease_until__gte=now) | Q(finished_at__gte=earlier)
    queues = Job.objects.filter(overdue).order_by("queue").values_list("queue", flat=True).distinct()
    return [queue for queue in queues if not Job.objects.filter(working, queue=queue).exists()]
