"""Plain SQL for the queries behind every rater's request, which the ORM takes longer to build than to run.

Values still pass through the models' fields, so they are stored and read exactly as the ORM would.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper
from django.db.models import Model

_Row = TypeVar("_Row", bound=Model)


class _Table:
    def __init__(self, model: type[Model]) -> None:
        quote = connection.ops.quote_name
        self.name = quote(model._meta.db_table)
        self.fields = {field.attname: field for field in model._meta.concrete_fields}
        self.columns = {name: quote(str(field.column)) for name, field in self.fields.items()}
        self.selected = ", ".join(f"{self.name}.{column}" for column in self.columns.values())
        self.select = f"SELECT {self.selected} FROM {self.name} WHERE "
        expressions = (field.get_col(model._meta.db_table) for field in self.fields.values())
        self._conversions = [
            (place, convert, column)
            for place, column in enumerate(expressions)
            for convert in (*connection.ops.get_db_converters(column), *column.get_db_converters(connection))
        ]

    def read(self, stored: Sequence[Any], database: Any) -> list[Any]:
        values = list(stored)
        for place, convert, column in self._conversions:
            values[place] = convert(values[place], column, database)
        return values

    def written(self, row: Model, names: Sequence[str], database: Any) -> list[Any]:
        return [self.fields[name].get_db_prep_save(getattr(row, name), database) for name in names]


_table = cache(_Table)


def _preparing_cursor(database: BaseDatabaseWrapper) -> CursorWrapper:
    """PostgreSQL takes longer to plan these statements than to run them, and Django prepares none."""
    cursor = database.cursor()
    if database.vendor == "postgresql":
        from psycopg import Cursor

        cursor.cursor = Cursor(database.connection)
    return cursor


def select_rows(model: type[_Row], condition: str, *values: Any) -> list[_Row]:
    table, database = _table(model), connections[DEFAULT_DB_ALIAS]
    with _preparing_cursor(database) as cursor:
        cursor.execute(table.select + condition, values)
        return [model.from_db(DEFAULT_DB_ALIAS, (), table.read(row, database)) for row in cursor.fetchall()]


def select_joined(models: Sequence[type[Model]], source: str, *values: Any) -> list[list[Any]]:
    """One round trip for rows of several tables. `source` is the SQL from FROM on; an absent row is None."""
    tables, database = [_table(model) for model in models], connections[DEFAULT_DB_ALIAS]
    with _preparing_cursor(database) as cursor:
        cursor.execute(f"SELECT {', '.join(table.selected for table in tables)} {source}", values)
        found = cursor.fetchall()

    def split(stored: Sequence[Any]) -> Iterator[Model | None]:
        for model, table in zip(models, tables, strict=True):
            own, stored = stored[: len(table.fields)], stored[len(table.fields) :]
            yield None if own[0] is None else model.from_db(DEFAULT_DB_ALIAS, (), table.read(own, database))

    return [list(split(row)) for row in found]


def update_row(row: Model, **changes: object) -> None:
    table, database = _table(type(row)), connections[DEFAULT_DB_ALIAS]
    for name, value in changes.items():
        setattr(row, name, value)
    assignments = ", ".join(f"{table.columns[name]} = %s" for name in changes)
    values = table.written(row, [*changes, "id"], database)
    with _preparing_cursor(database) as cursor:
        cursor.execute(f"UPDATE {table.name} SET {assignments} WHERE id = %s", values)


def insert_rows(rows: Sequence[Model]) -> None:
    """Unlike `bulk_create`, this does not tell the rows their ids."""
    if not rows:
        return
    table, database = _table(type(rows[0])), connections[DEFAULT_DB_ALIAS]
    names = [name for name in table.fields if name != "id"]
    into = f"{table.name} ({', '.join(map(table.columns.__getitem__, names))})"
    written = [table.written(row, names, database) for row in rows]
    with database.cursor() as cursor:
        if database.vendor == "postgresql":
            # psycopg takes longer to parse a sitting's placeholders than PostgreSQL takes to store it.
            with database.wrap_database_errors, cursor.copy(f"COPY {into} FROM STDIN") as copy:
                for values in written:
                    copy.write_row(values)
        else:
            places = ", ".join([f"({', '.join(['%s'] * len(names))})"] * len(rows))
            cursor.execute(f"INSERT INTO {into} VALUES {places}", [v for values in written for v in values])
