"""Which migrations a database or a file was made with, and bringing it up to date, with a way back."""

import fcntl
import logging
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from annotation.figure_cache.changes import keep_watching
from annotation.models import Rater
from annotation.studies.traces import copy_before_upgrade, erase_from_copies
from autometrics.errors import InputError
from autometrics.storing import whole_file

_log = logging.getLogger(__name__)
_ADVISORY_LOCK = int.from_bytes(b"earwit")
State = list[tuple[str, str]]
"""Migrations, as (app, name), sorted."""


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
        for rater in Rater.objects.filter(withdrawn=True):  # earlier releases left them in older copies
            erase_from_copies(rater)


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


def applied_state(connection: BaseDatabaseWrapper) -> State:
    loader = MigrationLoader(connection)
    state = sorted(key for key in loader.applied_migrations if key[0] in loader.migrated_apps)
    refuse_newer(state, "The database")
    return [key for key in state if key in loader.graph.nodes]


def newest_state() -> State:
    return sorted(MigrationLoader(None).graph.nodes)


def refuse_newer(state: State, subject: str) -> None:
    if unknown := sorted(set(state) - set(MigrationLoader(None).disk_migrations)):
        raise InputError(
            f"{subject} comes from a newer version of Earwitness (migration {'.'.join(unknown[-1])}). "
            "Upgrade Earwitness to open it. Nothing was changed."
        )


def tables_at(state: State) -> dict[str, type[models.Model]]:
    """By their labels in lower case."""
    apps = MigrationLoader(None).project_state(state).apps
    found = apps.get_models(include_auto_created=True)
    return {
        model._meta.label_lower: model for model in found if model._meta.managed and not model._meta.proxy
    }


def migrate_to(connection: BaseDatabaseWrapper, state: Collection[tuple[str, str]]) -> None:
    """Forwards only."""
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    # Django takes a target that is already applied as an order to undo whatever came after it.
    reached = {node for target in state for node in graph.forwards_plan(target)[:-1]}
    ends = sorted(set(state) - reached - set(executor.loader.applied_migrations))
    plan = [step for step in executor.migration_plan(ends) if not step[1]]
    executor.migrate(ends, plan)
