"""Every change of a job's state.

Each is one conditional UPDATE, which is atomic on any database. A job's count of attempts tells its
holders apart, so a worker that lost its lease cannot overwrite the next one's work.
"""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation.models import Job

LEASE = timedelta(seconds=30)
MAX_ATTEMPTS = 5
# Outages do not count towards MAX_ATTEMPTS, but one that lasts for hours must still come to light.
_MAX_EXCUSED = 200
_LONGEST_PAUSE_SECONDS = 60
_PATIENCE = timedelta(minutes=2)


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


def renew(job: Job) -> None:
    _held(job).update(lease_until=timezone.now() + LEASE)


def finish(job: Job) -> None:
    # Work that is complete stands even if its lease ran out, as long as nobody has started it again.
    Job.objects.filter(pk=job.pk, attempts=job.attempts).update(
        status=Job.Status.DONE, error="", lease_until=None, finished_at=timezone.now()
    )


def fail(job: Job, error: str) -> None:
    _fail(_held(job), error)


def release(job: Job, error: str, *, excused: bool = False) -> None:
    """Have the job tried again after a pause, or fail it if it has no attempts left."""
    _release(_held(job), job, error, excused=excused, pause=min(2**job.attempts, _LONGEST_PAUSE_SECONDS))


def requeue_expired() -> None:
    """Take back the jobs of workers that died."""
    expired = Job.objects.filter(status=Job.Status.RUNNING, lease_until__lt=timezone.now())
    for job in list(expired):
        error = "The worker stopped in the middle of this job. It may have run out of memory."
        _release(expired & _held(job), job, error, excused=False, pause=0)


def _held(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, attempts=job.attempts, status=Job.Status.RUNNING)


def _fail(row: QuerySet[Job], error: str) -> None:
    row.update(status=Job.Status.FAILED, error=error, lease_until=None, finished_at=timezone.now())


def _release(row: QuerySet[Job], job: Job, error: str, *, excused: bool, pause: int) -> None:
    excuses = job.excused + excused
    if job.attempts - excuses >= MAX_ATTEMPTS or excuses >= _MAX_EXCUSED:
        _fail(row, error)
        return
    not_before = timezone.now() + timedelta(seconds=pause)
    row.update(
        status=Job.Status.WAITING, error=error, excused=excuses, lease_until=None, not_before=not_before
    )


def stuck_queues() -> list[str]:
    """Queues with overdue work and no sign of a worker. Waiting behind a long job is not being stuck."""
    now = timezone.now()
    earlier = now - _PATIENCE
    waited = Q(not_before=None, created_at__lt=earlier) | Q(not_before__lt=earlier)
    overdue = Job.objects.filter(
        Q(waited, status=Job.Status.WAITING) | Q(status=Job.Status.RUNNING, lease_until__lt=earlier)
    )
    working = Job.objects.filter(
        Q(status=Job.Status.RUNNING, lease_until__gte=now) | Q(finished_at__gte=earlier)
    )
    queues = overdue.order_by("queue").values_list("queue", flat=True).distinct()
    return [queue for queue in queues if not working.filter(queue=queue).exists()]
