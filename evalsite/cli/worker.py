"""`earwitness worker`."""

from typing import Annotated

import typer

from autometrics.errors import InputError
from evalsite.startup import start_django


def worker(
    queue: Annotated[
        list[str] | None,
        typer.Option(help="Work on this queue alone: media, models or api. May be repeated."),
    ] = None,
) -> None:
    """Run workers without the web app."""
    start_django()
    from annotation.jobs.queue import Queue
    from evalsite.server import run_workers

    for name in queue or []:
        if name not in list(Queue):
            raise InputError(f"There is no queue '{name}'. The queues are: {', '.join(Queue)}.")
    queues = [known for known in Queue if not queue or known in queue]
    typer.echo(f"Working on: {', '.join(queues)}. Press Ctrl-C to stop.")
    run_workers(queues)
