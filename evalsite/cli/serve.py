"""`earwitness serve`, `demo` and `worker`."""

import os
from contextlib import ExitStack
from typing import Annotated

import typer

from autometrics.errors import InputError, ModelError
from evalsite.environment import origin_of
from evalsite.startup import start_django

Host = Annotated[str, typer.Option(help="This machine's name or address, or 0.0.0.0, to let others connect.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 picks a free one.")]
_RATERS_PORT = "A second port that serves only the raters' pages. Point a tunnel at it."
_PUBLIC_URL = (
    "The address that other people open, such as https://listen.example.org. With --raters-port it "
    "is for raters only. Without, it is the address of the whole site."
)
_QUEUE = "Work on this queue alone: media, models or api. May be repeated."


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    raters_port: Annotated[int | None, typer.Option(min=0, max=65535, help=_RATERS_PORT)] = None,
    public_url: Annotated[str, typer.Option(metavar="URL", help=_PUBLIC_URL)] = "",
    workers: Annotated[bool, typer.Option(help="Run the workers here too.")] = True,
) -> None:
    """Run the web app and its workers."""
    public = origin_of(public_url, "--public-url")
    if raters_port and raters_port == port:
        raise InputError(f"--raters-port must differ from --port. Try --raters-port {port + 1}.")
    if public and raters_port is None:
        os.environ["EARWITNESS_URL"] = public
    start_django()
    from annotation.accounts import users as accounts
    from evalsite import server

    with ExitStack() as sockets:
        listener = sockets.enter_context(server.listen(host, port))
        facts, raters, origin = {}, None, ""
        if raters_port is not None:
            raters = sockets.enter_context(server.listen(host, raters_port, "--raters-port"))
            origin = public or server.base_url(host, raters)
            facts = {"Raters' port": f"{server.base_url(host, raters)}/", "Raters' links": f"{origin}/"}
        if accounts.create_first_admin():
            facts |= {"Username": accounts.FIRST_ADMIN, "Password": str(accounts.first_password())}
        announce(server.base_url(host, listener), facts)
        server.run_server(host, listener, raters, origin, workers)


def announce(url: str, facts: dict[str, str]) -> None:
    from django.conf import settings

    from autometrics.weights import require_extra

    try:
        require_extra("torch", "transformers")
    except ModelError as error:
        typer.echo(f"{error} Listening tests work without it.\n", err=True)
    public = {"Public URL": f"{settings.PUBLIC_ORIGIN}/"} if settings.PUBLIC_ORIGIN else {}
    shown = {**public, **facts, "Data folder": settings.HOME}
    rows = [f"  {name + ':':<16}{value}" for name, value in shown.items()]
    typer.echo("\n".join([f"Earwitness is running at {url}/", "", *rows, "", "Press Ctrl-C to stop."]))


def demo(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Try Earwitness in your browser, on a small study that is ready to rate and three finished ones."""
    typer.echo("Setting up the demo...", err=True)
    start_django()
    from django.urls import reverse

    from annotation.accounts import users as accounts
    from annotation.demo.studies import checkpoints_study, dialogue_study, live_study, simulated_study
    from evalsite import server

    with server.listen(host, port) as listener:
        url = server.base_url(host, listener)
        accounts.create_first_admin()
        test = live_study().tests.order_by("pk").first()
        reset = f"the one you set (`earwitness user {accounts.FIRST_ADMIN}` resets it)"
        facts = {
            "Username": accounts.FIRST_ADMIN,
            "Password": accounts.first_password() or reset,
            "Rater link": url + reverse("join", args=[test.open_link_token]) if test else "none yet",
            "Full report": url + reverse("report", args=[simulated_study().slug]) + " (simulated raters)",
            "Checkpoints": url + reverse("curves", args=[checkpoints_study().slug]) + " (a mock run)",
            "Dialogues": url + dialogue_study().get_absolute_url() + " (planted faults)",
        }
        announce(url, facts)
        server.run_server(host, listener)


def worker(queue: Annotated[list[str] | None, typer.Option(help=_QUEUE)] = None) -> None:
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
