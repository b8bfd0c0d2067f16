"""Knowing that a study has changed, without any code that changes one having to say so.

Every table that leads to a study by foreign keys has triggers, which draw the study a new mark in the same
transaction. They are made from the models after each migration, so a new table or column needs nothing.
"""

from collections.abc import Iterator
from typing import Any

from django.apps import apps as installed_apps
from django.apps.registry import Apps
from django.db import connection, connections, models, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

from annotation.models import Study
from annotation.models.jobs import CachedFigures, ChangeMark

_PREFIX = "earwitness_change_"
_MARKS = ChangeMark._meta.db_table
_STUDIES = Study._meta.db_table
# Caches, and who may read a study, are no part of its figures.
_UNWATCHED = {
    "cachedfigures",
    "cachedresult",
    "cachedresult_studies",
    "invitation",
    "membership",
    "readonlylink",
}
# An update can move a row from one study to another, and changes both.
_SIDES = {"INSERT": ["NEW"], "UPDATE": ["OLD", "NEW"], "DELETE": ["OLD"]}
_WRITER_AND_MARK = {"sqlite": "0, random()", "postgresql": "pg_backend_pid(), (random() * 9e18)::bigint"}


def keep_watching() -> None:
    """Finishes what a process that was killed at the end of its migrations left undone."""
    if not _installed(connection):
        watch()


def stop_watching(using: str = "default", **signal: Any) -> None:
    """SQLite cannot rebuild a table that another's trigger reads, so migrations run with none."""
    database = connections[using]
    with transaction.atomic(using), database.cursor() as cursor:
        for name in _installed(database):
            cursor.execute(
                f"DROP TRIGGER {name}" if database.vendor == "sqlite" else f"DROP FUNCTION {name} CASCADE"
            )
        for table in {_MARKS, CachedFigures._meta.db_table} & {*database.introspection.table_names(cursor)}:
            cursor.execute(f"DELETE FROM {table}")


def watch(using: str = "default", apps: Apps = installed_apps, **signal: Any) -> None:
    database = connections[using]
    if _MARKS not in database.introspection.table_names():
        return
    with transaction.atomic(using), database.cursor() as cursor:
        stop_watching(using)
        for statement in _triggers(database.vendor, apps):
            cursor.execute(statement)
        cursor.execute(_marking(database.vendor, f"SELECT id FROM {_STUDIES}"))


def _installed(database: BaseDatabaseWrapper) -> list[str]:
    with database.cursor() as cursor:
        if database.vendor == "sqlite":
            cursor.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        else:
            cursor.execute("SELECT proname FROM pg_proc WHERE pronamespace = current_schema()::regnamespace")
        return [name for (name,) in cursor.fetchall() if name.startswith(_PREFIX)]


def _triggers(vendor: str, apps: Apps) -> Iterator[str]:
    tables = list(apps.get_app_config("annotation").get_models(include_auto_created=True))
    tables = [model for model in tables if model._meta.model_name not in _UNWATCHED]
    owned = {model: path for model in tables if (path := _path_to_study(model)) is not None}
    for model, path in owned.items():
        for event, sides in _SIDES.items():
            studies = " UNION ".join(_studies_of(vendor, side, path) for side in sides)
            action = _marking(vendor, studies)
            if not path and event == "DELETE":
                action = f"DELETE FROM {_MARKS} WHERE study_id IN ({studies})"
            yield from _trigger(vendor, model, event, action)
    # Rows that studies share, such as recipes, matter to one only once its own rows refer to them.
    referred = {link.related_model for model in owned for link in _links(model)}
    for model in tables:
        if model in referred and model not in owned:
            studies = f"SELECT id FROM {_STUDIES}"
            studies += "" if vendor == "sqlite" else " WHERE EXISTS (SELECT FROM NEW_rows)"
            yield from _trigger(vendor, model, "UPDATE", _marking(vendor, studies))


def _studies_of(vendor: str, side: str, path: list[Any]) -> str:
    """A query for the studies of the OLD or NEW rows."""
    row, rows = (side, "") if vendor == "sqlite" else (f"{side}_rows", f" FROM {side}_rows")
    study = f'{row}."{path[0].column if path else "id"}"'
    for link in path[1:]:
        key = link.model._meta.pk.column
        study = f'(SELECT "{link.column}" FROM {link.model._meta.db_table} WHERE "{key}" = {study})'
    return f"SELECT DISTINCT {study} AS id{rows}"


def _links(model: type[models.Model]) -> list[Any]:
    return [field for field in model._meta.concrete_fields if field.is_relation]


def _path_to_study(model: type[models.Model], seen: tuple[type, ...] = ()) -> list[Any] | None:
    """The foreign keys to follow: the fewest that cannot be null, if there are such."""
    if model._meta.db_table == _STUDIES:
        return []
    paths = [
        [link, *rest]
        for link in _links(model)
        if model not in seen and (rest := _path_to_study(link.related_model, (*seen, model))) is not None
    ]
    return min(paths, key=lambda path: (any(link.null for link in path), len(path)), default=None)


def _marking(vendor: str, studies: str) -> str:
    return (
        f"INSERT INTO {_MARKS} (study_id, writer, mark) SELECT id, {_WRITER_AND_MARK[vendor]} "
        f"FROM ({studies}) AS studies WHERE id IS NOT NULL "
        "ON CONFLICT (study_id, writer) DO UPDATE SET mark = excluded.mark"
    )


def _trigger(vendor: str, model: type[models.Model], event: str, action: str) -> Iterator[str]:
    name, when = f"{_PREFIX}{event.lower()}_{model._meta.model_name}", f"{event} ON {model._meta.db_table}"
    if vendor == "sqlite":
        yield f"CREATE TRIGGER {name} AFTER {when} BEGIN {action}; END"
        return
    yield f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {action}; RETURN NULL; END$$"
    tables = " ".join(f"{side} TABLE AS {side}_rows" for side in _SIDES[event])
    yield (
        f"CREATE TRIGGER {name} AFTER {when} REFERENCING {tables} "
        f"FOR EACH STATEMENT EXECUTE FUNCTION {name}()"
    )
