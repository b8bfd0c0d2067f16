"""A whole installation to one file, and back."""

import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder

from annotation.audio_store import save_file
from annotation.backups.bundle import Reader, reading, writing
from annotation.backups.catalogue import IN_NEITHER
from annotation.backups.rows import snapshot
from annotation.backups.upgrading import State, applied_state, migrate_to, schema_lock, tables_at
from annotation.figure_cache.changes import stop_watching
from autometrics.errors import InputError
from autometrics.storing import whole_file

_AUDIO = "annotation.audio"


class Contents(NamedTuple):
    studies: int
    ratings: int
    missing_audio: list[str]


def back_up(path: Path) -> Contents:
    """The database is read as it is, even if it awaits an upgrade."""
    state = applied_state(connection)
    tables = tables_at(state) if state else {}
    if _AUDIO not in tables:
        raise InputError("There is no data to back up. Check EARWITNESS_HOME and DATABASE_URL.")
    with whole_file(path, private=True) as draft, writing(draft, "backup", state) as writer:
        with snapshot():
            for label, model in tables.items():
                if label not in IN_NEITHER:
                    writer.add_whole_table(model)
            hashes = list(tables[_AUDIO]._base_manager.values_list("pk", flat=True))
        # Audio never changes, so the snapshot need not last while it is copied.
        for sha256 in hashes:
            writer.add_audio(sha256)
    studies, ratings = (writer.tables[f"annotation.{name}"]["rows"] for name in ("study", "rating"))
    return Contents(studies, ratings, writer.missing_audio)


def restore(path: Path) -> Contents:
    """Rows go into the tables of the version that wrote them, and the migrations do the rest."""
    with schema_lock():
        applied = applied_state(connection)
        _refuse_unless_empty(applied)
        with reading(path, str(path), "backup") as reader:
            hashes = {row["sha256"] for row in reader.rows(_AUDIO)} - set(reader.missing_audio)
            for sha256 in hashes:
                reader.check_audio(sha256)
            stop_watching(connection)
            if not set(applied) <= set(reader.state):
                _drop_tables(applied)
            migrate_to(connection, reader.state)
            for sha256 in hashes:
                _store_audio(reader, sha256)
            with transaction.atomic(), connection.cursor() as cursor:
                reader.load_tables(connection)
                for statement in connection.ops.sequence_reset_sql(no_style(), list(reader.tables.values())):
                    cursor.execute(statement)
            studies, ratings = (reader.tables[f"annotation.{name}"] for name in ("study", "rating"))
            contents = Contents(
                studies._base_manager.count(), ratings._base_manager.count(), reader.missing_audio
            )
        call_command("migrate", interactive=False, verbosity=0)
    return contents


def _refuse_unless_empty(applied: State) -> None:
    tables = tables_at(applied) if applied else {}
    if any(model._base_manager.exists() for label, model in tables.items() if label not in IN_NEITHER):
        raise InputError(
            "This installation already has accounts or studies, and restoring never overwrites them. "
            "Set EARWITNESS_HOME to a new folder (and DATABASE_URL, if you use it, to an empty database)."
        )


def _drop_tables(applied: State) -> None:
    """They are empty. Unlike migrating backwards, this works whatever the migrations are."""
    with connection.schema_editor() as editor:
        for model in tables_at(applied).values():
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(model._meta.db_table)})
        for app, name in applied:
            MigrationRecorder(connection).record_unapplied(app, name)


def _store_audio(reader: Reader, sha256: str) -> None:
    with reader.open_audio(sha256) as member, tempfile.SpooledTemporaryFile(16 << 20) as copy:
        shutil.copyfileobj(member, copy)
        copy.seek(0)
        save_file(sha256, copy)
