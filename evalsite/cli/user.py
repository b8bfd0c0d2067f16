"""`earwitness user` and `users`."""

from typing import Annotated

import typer

from evalsite.startup import start_django


def user(
    name: Annotated[str, typer.Argument(help="The name to log in with.")],
    superuser: Annotated[
        bool | None, typer.Option("--superuser/--no-superuser", help="Whether they administer every study.")
    ] = None,
    ask_password: Annotated[
        bool, typer.Option("--ask-password", help="Type a password instead of getting a random one.")
    ] = False,
    enabled: Annotated[
        bool | None, typer.Option("--enable/--disable", help="Disabling ends their logins and API tokens.")
    ] = None,
) -> None:
    """Add a user, reset their password, or change what they may do."""
    start_django()
    from evalsite import accounts

    changes_rights = enabled is not None or (superuser is not None and accounts.find_user(name))
    if changes_rights:
        changed = accounts.change_rights(name, superuser=superuser, enabled=enabled)
        typer.echo(f"{name} is now {accounts.standing(changed)}.")
        if not ask_password:
            return
    if ask_password:
        password = typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    else:
        password = accounts.new_password()
    is_new = accounts.save_user(name=name, password=password, superuser=superuser)
    typer.echo(f"Added {name}." if is_new else f"Reset the password of {name}.")
    if not ask_password:
        typer.echo(f"Password: {password}")


def users() -> None:
    """List the accounts, and the studies of each."""
    start_django()
    from django.contrib.auth.models import User

    from evalsite.accounts import standing

    for account in User.objects.order_by("username").prefetch_related("memberships__study"):
        roles = [f"{member.role} of {member.study.slug}" for member in account.memberships.all()]
        typer.echo(f"{account.username}: {'; '.join([standing(account), *roles])}")
