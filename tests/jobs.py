from django.utils import timezone

from annotation.jobs import runner
from annotation.models import Job


def run_pending(queue=None):
    """Run waiting jobs in this process, all but those that they set for later. Retries follow at once."""
    jobs = Job.objects.all() if queue is None else Job.objects.filter(queue=queue)
    jobs = jobs.exclude(created_at__gte=timezone.now(), attempts=0, not_before__isnull=False)
    while job := runner.claim(jobs):
        runner._run(job)
