"""Looking after an installation: its studies, accounts, backups and archives."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autometrics.errors import InputError
from evalsite.cli.flags import AsJson
from evalsite.startup import load_django, start_django

if TYPE_CHECKING:
    from annotation.backups.bundle import Contents

_Out = Annotated[Path, typer.Argument(help="The .zip file to write.")]
_Replace = Annotated[bool, typer.Option("--replace", help="Overwrite the file if it exists.")]


def studies(as_json: AsJson = False) -> None:
    """List the studies, with the name that other commands take for each."""
    start_django()
    from annotation.models import Study

    rows = [
        {
            **{name: getattr(study, name) for name in ("slug", "name", "language", "suite", "simulated")},
            "systems": study.systems.count(),
            "items": study.items.count(),
            "tests": study.tests.count(),
        }
        for study in Study.objects.order_by("pk")
    ]
    if as_json:
        print(json.dumps(rows, indent=2, ensure_ascii=False))
        return
    line = "{slug}: {name} (systems: {systems:,}, items: {items:,}, listening tests: {tests:,})"
    print("\n".join(map(line.format_map, rows)) or "There are no studies yet. `earwitness import` makes one.")


def backup(file: _Out, replace: _Replace = False) -> None:
    """Save every study, account and audio file in one file. Raters can keep working."""
    _refuse_to_overwrite(file, replace=replace)
    load_django()
    from annotation.backups.backup import back_up

    _report(f"Wrote {file}", back_up(file))


def restore(file: Annotated[Path, typer.Argument(help="What `earwitness backup` wrote.")]) -> None:
    """Load a backup into an empty installation."""
    load_django()
    from annotation.backups import backup

    _report(f"Restored {file}", backup.restore(file))


def export_archive(
    study: Annotated[str, typer.Argument(help="The study's name, or the slug in its address.")],
    file: _Out,
    replace: _Replace = False,
) -> None:
    """Save one study in a file that another installation can import."""
    _refuse_to_overwrite(file, replace=replace)
    start_django()
    from annotation.backups.archive import export_study
    from annotation.studies.audit import log_command
    from annotation.studies.lifecycle import get_study
    from autometrics.storing import whole_file

    found = get_study(study)
    with whole_file(file, private=True) as draft:
        export_study(found, draft)
    log_command(found, "exported an archive", "study")
    print(f"Wrote {file}.")


def import_archive(
    file: Annotated[Path, typer.Argument(help="What `earwitness export-archive` wrote.")],
    admin: Annotated[str | None, typer.Option(help="The user who will be the study's admin.")] = None,
) -> None:
    """Add the study in an archive beside those that are here."""
    start_django()
    from annotation.accounts.users import find_user
    from annotation.backups.archive import import_study

    user = find_user(admin) if admin else None
    if admin and not user:
        raise InputError(f"There is no user '{admin}'. Add one with `earwitness user`.")
    study = import_study(file, name=file.name, admin=user)
    print(f"Imported {study.name!r} as '{study.slug}'. Its scoring is paused.")


def _refuse_to_overwrite(file: Path, *, replace: bool) -> None:
    """It could be the only copy of some ratings."""
    if file.is_file() and not replace:
        raise InputError(f"{file} exists already. Choose another name, or pass --replace.")


def _report(done: str, contents: "Contents") -> None:
    from annotation.audio_store import storage_name

    print(f"{done} (studies: {contents.studies:,}, ratings: {contents.ratings:,}).")
    for sha256 in contents.missing_audio:
        cure = f"An earlier backup may have it as audio/{sha256}."
        print(f"Warning: the backup lacks {storage_name(sha256)}, lost or damaged. {cure}", file=sys.stderr)
    if contents.missing_audio:
        raise typer.Exit(1)


def user(
    name: Annotated[str, typer.Argument(help="The name to log in with.")],
    superuser: Annotated[
        bool | None, typer.Option("--superuser/--no-superuser", help="Whether they administer every study.")
    ] = None,
    ask_password: Annotated[
        bool, typer.Option("--ask-password", help="Type a password instead of getting a random one.")
    ] = False,
    enabled: Annotated[
        bool | None,
        typer.Option("--enable/--disable", help="A disabled user is logged out, and loses their API tokens."),
    ] = None,
) -> None:
    """Add a user, reset their password, or change what they may do."""
    start_django()
    from annotation.accounts import users as accounts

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

    from annotation.accounts.users import standing

    for account in User.objects.order_by("username").prefetch_related("memberships__study"):
        roles = [f"{member.role} of {member.study.slug}" for member in account.memberships.all()]
        typer.echo(f"{account.username}: {'; '.join([standing(account), *roles])}")
