"""A whole installation to one file, and back."""

from pathlib import Path
from typing import Any

from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import QuerySet

from annotation.audio_store import save_file
from annotation.backups.bundle import AUDIO, Contents, reading, write_bundle
from annotation.backups.catalogue import IN_NEITHER
from annotation.backups.upgrading import State, applied_state, migrate_to, schema_lock, tables_at
from annotation.figure_cache.changes import stop_watching
from autometrics.errors import InputError
from autometrics.storing import whole_file


def back_up(path: Path) -> Contents:
    """The database is read as it is, even if it awaits an upgrade."""
    state = applied_state(connection)
    if AUDIO not in (tables := _kept_tables(state)):
        raise InputError("There is no data to back up. Check EARWITNESS_HOME and DATABASE_URL.")
    with whole_file(path, private=True) as draft:
        return write_bundle(draft, "backup", state, tables)


def restore(path: Path) -> Contents:
    """Rows go into the tables of the version that wrote them, and the migrations do the rest."""
    with schema_lock():
        applied = applied_state(connection)
        if any(rows.exists() for rows in _kept_tables(applied).values()):
            raise InputError(
                "This installation already has accounts or studies, and restoring never overwrites them. "
                "Set EARWITNESS_HOME to a new folder (and DATABASE_URL, if you use it, to an empty database)."
            )
        with reading(path, str(path), "backup") as reader:
            for sha256 in {row["sha256"] for row in reader.rows(AUDIO)} - set(reader.contents.missing_audio):
                save_file(sha256, reader.audio_size(sha256), reader.audio)
            stop_watching()
            if not set(applied) <= set(reader.state):
                _drop_tables(applied)
            migrate_to(connection, reader.state)
            with transaction.atomic(), connection.cursor() as cursor:
                reader.load_tables(connection)
                for statement in connection.ops.sequence_reset_sql(no_style(), list(reader.tables.values())):
                    cursor.execute(statement)
        call_command("migrate", interactive=False, verbosity=0)
    return reader.contents


def _kept_tables(state: State) -> dict[str, "QuerySet[Any]"]:
    tables = tables_at(state) if state else {}
    return {label: model._base_manager.all() for label, model in tables.items() if label not in IN_NEITHER}


def _drop_tables(applied: State) -> None:
    """They are empty. Unlike migrating backwards, this works whatever the migrations are."""
    with connection.schema_editor() as editor:
        for model in tables_at(applied).values():
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(model._meta.db_table)})
        for app, name in applied:
            MigrationRecorder(connection).record_unapplied(app, name)
