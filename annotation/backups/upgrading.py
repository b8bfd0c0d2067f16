"""Bringing the database up to date, with a way back."""

import fcntl
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from annotation.backups.schema import applied_state, newest_state
from annotation.figure_cache.changes import keep_watching
from annotation.studies.traces import copy_before_upgrade
from autometrics.storing import whole_file

_log = logging.getLogger(__name__)
_ADVISORY_LOCK = int.from_bytes(b"earwit")


def upgrade_database() -> None:
    """Refuses a database from a newer version, and copies the embedded one before changing it."""
    with schema_lock():
        applied = applied_state(connection)
        if applied == newest_state():
            keep_watching()
            return
        if applied and connection.vendor == "sqlite":
            _copy_embedded_database()
        call_command("migrate", interactive=False, verbosity=0)


@contextmanager
def schema_lock() -> Iterator[None]:
    """Keeps out other commands that start on this database, from any machine."""
    if connection.vendor != "postgresql":
        with (settings.HOME / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_ADVISORY_LOCK])


def _copy_embedded_database() -> None:
    path = copy_before_upgrade(f"{timezone.now():%Y%m%d-%H%M%S}")
    with whole_file(path, private=True) as draft, closing(sqlite3.connect(draft)) as copy:
        try:
            connection.connection.backup(copy)
        except sqlite3.OperationalError as error:
            raise OSError(None, str(error)) from error
    _log.warning("Upgrading the database. A copy of it as it was is in %s", path)
