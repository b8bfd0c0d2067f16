"""The Celery app. Its one task sends a worker to the database for jobs."""

import logging
import os

from celery import Celery, signals
from django.conf import settings
from django.db import Error

from evalsite.startup import set_up_django

set_up_django()
# Django's checks would have every worker import every view.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("earwitness")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.update(
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=1,
    worker_redirect_stdouts=False,
)


def _wake(queue: str) -> None:
    from annotation.jobs.queue import Queue  # models can be imported only once Django is set up
    from annotation.jobs.runner import run_due

    try:
        run_due(Queue(queue))
    except Error as error:
        logging.getLogger(__name__).warning("The database is unavailable; jobs will resume later: %s", error)


app.task(_wake, name=settings.WAKE_TASK)
# Celery leaves Django's logging alone when this signal has a receiver.
signals.setup_logging.connect(lambda **_: None, weak=False)
