"""Plain SQL where the ORM takes longer to build a query than to run it: raters' requests, and many new rows.

Values still pass through the models' fields, so they are stored and read exactly as the ORM would.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper
from django.db.models import JSONField, Model

from annotation.records import in_chunks

Row = dict[str, Any]
"""Values by their fields' `attname`."""
_Model = TypeVar("_Model", bound=Model)


class _Table:
    def __init__(self, model: type[Model]) -> None:
        quote = connection.ops.quote_name
        self.name = quote(model._meta.db_table)
        self.fields = {field.attname: field for field in model._meta.concrete_fields}
        self.columns = {name: quote(str(field.column)) for name, field in self.fields.items()}
        self.selected = ", ".join(f"{self.name}.{column}" for column in self.columns.values())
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


_table = cache(_Table)


def _preparing_cursor(database: BaseDatabaseWrapper) -> CursorWrapper:
    """PostgreSQL takes longer to plan these statements than to run them, and Django prepares none."""
    cursor = database.cursor()
    if database.vendor == "postgresql":
        from psycopg import Cursor

        cursor.cursor = Cursor(database.connection)
    return cursor


def select_rows(model: type[_Model], condition: str, *values: Any) -> list[_Model]:
    return [row for (row,) in select_joined([model], f"FROM {_table(model).name} WHERE {condition}", *values)]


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
    values = [table.fields[name].get_db_prep_save(value, database) for name, value in changes.items()]
    with _preparing_cursor(database) as cursor:
        cursor.execute(f"UPDATE {table.name} SET {assignments} WHERE id = %s", [*values, row.pk])


def insert_rows(rows: Sequence[Model]) -> None:
    """Unlike `bulk_create`, this does not tell the rows their ids."""
    if rows:
        model, database = type(rows[0]), connections[DEFAULT_DB_ALIAS]
        values = ({name: value for name, value in vars(row).items() if name != "id"} for row in rows)
        insert_prepared(model, (prepared(model, row, database) for row in values), database)


def prepared(model: type[Model], row: Mapping[str, Any], database: BaseDatabaseWrapper) -> Row:
    """The row as the database takes it, with defaults for what it lacks. No `auto_now_add` time is set."""
    ready = {}
    for field in model._meta.concrete_fields:
        if field.primary_key and field.attname not in row:
            continue
        value = row[field.attname] if field.attname in row else field.get_default()
        is_plain = type(value) in (str, int) and not isinstance(field, JSONField)
        if is_plain or (value is None and field.null):
            ready[field.attname] = value
        else:
            ready[field.attname] = field.get_db_prep_value(value, database)
    return ready


def insert_prepared(model: type[Model], rows: Iterable[Row], database: BaseDatabaseWrapper) -> None:
    quote = database.ops.quote_name
    for chunk in in_chunks(rows):
        into = f"{quote(model._meta.db_table)} ({', '.join(map(quote, chunk[0]))})"
        written = [tuple(row.values()) for row in chunk]
        with database.cursor() as cursor:
            if database.vendor == "postgresql":
                # psycopg takes longer to parse a sitting's placeholders than PostgreSQL takes to store it.
                with database.wrap_database_errors, cursor.copy(f"COPY {into} FROM STDIN") as copy:
                    for values in written:
                        copy.write_row(values)
            else:
                marks = ", ".join(["%s"] * len(chunk[0]))
                cursor.executemany(f"INSERT INTO {into} VALUES ({marks})", written)
