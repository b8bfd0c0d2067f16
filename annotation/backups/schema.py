"""Which migrations a database or a file was made with, and its models as they were then."""

from collections.abc import Collection

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from autometrics.errors import InputError

State = list[tuple[str, str]]
"""Migrations, as (app, name), sorted."""
Tables = dict[str, type[models.Model]]
"""Models by their label in lower case."""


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


def tables_at(state: State) -> Tables:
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
