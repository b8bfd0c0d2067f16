"""The real settings, and the handlers that tests queue."""

from evalsite.settings import *  # noqa: F403
from evalsite.settings import JOB_HANDLERS

for name in ("note", "refuse", "crash", "fill_disk", "exit_process", "hang_the_first_time"):
    JOB_HANDLERS[name] = f"tests.annotation.jobs.handlers.{name}"
