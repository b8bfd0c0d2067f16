"""`earwitness demo`."""

import typer

from evalsite.cli.serve import Host, Port, announce
from evalsite.startup import start_django


def demo(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve a small study that is ready to rate, a finished copy with simulated raters, and a mock run."""
    typer.echo("Setting up the demo...", err=True)
    start_django()
    from django.urls import reverse

    from annotation.demo.studies import checkpoints_study, live_study, simulated_study
    from evalsite import accounts, server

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
        }
        announce(url, facts)
        server.run_server(host, listener)
