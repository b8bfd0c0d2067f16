"""Asking for background work."""

from enum import StrEnum

from django.db import transaction

from annotation.jobs.broker import wake_soon
from annotation.models import Job, Study


class Queue(StrEnum):
    """Each has its own worker, so that imports and playback audio never wait behind scoring."""

    MEDIA = "media"
    MODELS = "models"
    API = "api"


def enqueue(handler: str, *, queue: Queue, study: Study, **arguments: object) -> Job:
    """Have a worker call the function that has this key in `settings.JOB_HANDLERS`.

    The function must be safe to run twice, and its arguments are JSON values.
    An InputError fails the job at once with that message; any other error is tried again, up to a limit.
    """
    job = Job.objects.create(study=study, queue=queue, handler=handler, arguments=arguments)
    transaction.on_commit(lambda: wake_soon(queue), robust=True)
    return job
