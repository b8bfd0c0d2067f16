"""Sorting names in the database as `natural_order` sorts them in Python."""

from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.db.models import Func, TextField, Value
from django.db.models.functions import Collate
from django.db.models.sql.compiler import SQLCompiler
from django.dispatch import receiver

from autometrics.ordering import MOST_DIGITS, natural_order


class Natural(Func):
    """For `order_by(Natural("name"))`."""

    function = "natural_order"
    output_field = TextField()

    def as_postgresql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> Any:
        key = self.get_source_expressions()[0]
        # A replacement cannot pad to a width, so each number gets too many zeros and loses those to spare.
        for pattern, replacement in (
            (f"([0-9]{{1,{MOST_DIGITS}}})", "\x01" + "0" * MOST_DIGITS + r"\1"),
            (f"0*([0-9]{{{MOST_DIGITS}}})", r"\1"),
        ):
            arguments = map(Value, (pattern, replacement, "g"))
            key = Func(key, *arguments, function="regexp_replace", output_field=TextField())
        return compiler.compile(Collate(key, "C"))


@receiver(connection_created)
def _teach_sqlite(connection: BaseDatabaseWrapper, **_: object) -> None:
    if connection.vendor == "sqlite":
        connection.connection.create_function(Natural.function, 1, natural_order, deterministic=True)
