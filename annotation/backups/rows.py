"""Moving rows in and out of a database exactly, in flat memory."""

import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import connection, models, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

from annotation.records import in_chunks
from autometrics.storing import storable

Row = dict[str, Any]
"""Values by their fields' `attname`."""
_T = TypeVar("_T")
_STEP_SECONDS = 0.15
# A writer that has waited a while asks for SQLite's lock only ten times a second.
_PAUSE_SECONDS = 0.11
_FIRST_ROWS = 50
_MOST_ROWS = 2000
_AT_ONCE = 500


@contextmanager
def snapshot() -> Iterator[None]:
    """Every query inside sees the database at one moment, and holds up no writer."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "sqlite":
        # Not `atomic`, which takes the write lock.
        with connection.cursor() as cursor:
            cursor.execute("BEGIN DEFERRED")
            try:
                yield
            finally:
                connection.connection.rollback()
    else:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield


def read_rows(rows: "models.QuerySet[Any]", columns: Sequence[str] = ()) -> Iterator[Row]:
    return rows.order_by("pk").values(*columns).iterator(_AT_ONCE)


def insert_rows(database: BaseDatabaseWrapper, model: type[models.Model], rows: Iterable[Row]) -> None:
    """Absent columns get their defaults. `bulk_create` would overwrite each `auto_now_add` time."""
    fields = model._meta.concrete_fields
    quote = database.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    marks = ", ".join(["%s"] * len(fields))
    statement = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({marks})"
    for chunk in in_chunks(rows):
        with database.cursor() as cursor:
            cursor.executemany(statement, [[_stored(database, one, row) for one in fields] for row in chunk])


def reserve_ids(model: type[models.Model], count: int) -> Sequence[int]:
    """Rising ids that no row has had. Use them in the same transaction, before reserving more."""
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = %s", [table])
            first = cursor.fetchone()[0]
            return range(first, first + count)
        query = "SELECT nextval(pg_get_serial_sequence(%s, 'id')) FROM generate_series(1, %s)"
        cursor.execute(query, [table, count])
        return sorted(row[0] for row in cursor.fetchall())


def _stored(database: BaseDatabaseWrapper, field: "models.Field[Any, Any]", row: Row) -> Any:
    value = row[field.attname] if field.attname in row else field.get_default()
    if value is None and field.null:
        return None
    if isinstance(value, str) and database.vendor == "postgresql":
        value = storable(value)  # SQLite can hold NUL and PostgreSQL cannot
    return field.get_db_prep_value(value, database)


class Steps:
    """Long work in short steps. SQLite has one lock, and raters wait while it is held.

    Write each of `chunks` inside `step`. Chunks grow or shrink to suit what their rows cost.
    """

    def __init__(self) -> None:
        self._last = self._since_pause = 0.0

    def chunks(self, values: Iterable[_T]) -> Iterator[list[_T]]:
        remaining, size = iter(values), _FIRST_ROWS
        while chunk := list(itertools.islice(remaining, size)):
            yield chunk
            size = min(_MOST_ROWS, 2 * size, 1 + int(size * _STEP_SECONDS / self._last))

    @contextmanager
    def step(self) -> Iterator[None]:
        with transaction.atomic():
            started = time.perf_counter()
            yield
        self._last = time.perf_counter() - started
        self._since_pause += self._last
        lock_is_free = connection.vendor == "sqlite" and not connection.in_atomic_block
        if lock_is_free and self._since_pause > _STEP_SECONDS / 2:
            self._since_pause = 0
            time.sleep(_PAUSE_SECONDS)
