"""Whether background work is moving."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from annotation.models import Job

_PATIENCE = timedelta(minutes=2)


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
