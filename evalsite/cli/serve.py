"""`earwitness serve`."""

from typing import Annotated

import typer

from evalsite.startup import start_django

Host = Annotated[str, typer.Option(help="This machine's name or address, or 0.0.0.0, to let others connect.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 picks a free one.")]


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[bool, typer.Option(help="Run the workers here too.")] = True,
) -> None:
    """Run the web app and its workers."""
    start_django()
    from evalsite import accounts, server

    with server.listen(host, port) as listener:
        first_run = accounts.create_first_admin()
        login = (
            {"Username": accounts.FIRST_ADMIN, "Password": str(accounts.first_password())}
            if first_run
            else {}
        )
        announce(server.base_url(host, listener), login)
        server.run_server(host, listener, workers=workers)


def announce(url: str, facts: dict[str, str]) -> None:
    from django.conf import settings

    from autometrics.weights import ModelError, require_extra

    try:
        require_extra("torch", "transformers")
    except ModelError as error:
        typer.echo(f"{error} Listening tests work without it.\n", err=True)
    public = {"Public URL": f"{settings.PUBLIC_ORIGIN}/"} if settings.PUBLIC_ORIGIN else {}
    shown = {**public, **facts, "Data folder": settings.HOME}
    rows = [f"  {name + ':':<15}{value}" for name, value in shown.items()]
    typer.echo("\n".join([f"Earwitness is running at {url}/", "", *rows, "", "Press Ctrl-C to stop."]))
