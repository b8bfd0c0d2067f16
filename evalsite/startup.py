"""The one place that brings Django up, and its log's format.

Of `set_up_django`, `load_django` and `start_django`, each does all that the one before it does.
"""

import atexit
import gc
import logging
import os
import re

from autometrics.errors import InputError

# The second form is PostgreSQL's, in a message about a duplicate.
_SECRET = re.compile(r"(/(?:rate|join|trials|invitation|shared)/|token\)=\()[^/\s'\")]+")
_QUERY = re.compile(r"(\[hidden\]/?)\?\S+")  # holds a Prolific participant's ID


def collect_garbage_rarely() -> None:
    """For our own processes. A large input is a million objects with no cycles, walked by each collection."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # or Python walks them all again as it exits


def set_up_django() -> None:
    """Make models and templates usable, and touch no database."""
    import django

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalsite.settings")
    django.setup()


def load_django() -> None:
    """Load the settings, check that the services in them answer, and leave the database as it is."""
    set_up_django()
    from django.core.files.storage import default_storage
    from django.db import OperationalError, connection

    # Not the broker: jobs wait in the database until it answers.
    if connection.vendor == "postgresql":
        try:
            connection.ensure_connection()
        except OperationalError as error:
            cause = " ".join(str(error).split())
            raise InputError(f"Cannot reach the database. Check DATABASE_URL. ({cause})") from error
    if check := getattr(default_storage, "check", None):
        check()


def start_django() -> None:
    """Load the settings and bring the database up to date."""
    load_django()
    from django.conf import settings
    from django.db import DatabaseError

    from annotation.backups.upgrading import upgrade_database

    try:
        upgrade_database()
    except DatabaseError as error:
        if getattr(error.__cause__, "sqlite_errorname", "") not in {"SQLITE_NOTADB", "SQLITE_CORRUPT"}:
            raise
        raise InputError(
            f"The database in {settings.HOME} is damaged ({error}). Keep that folder as it is, and restore "
            "a backup into a new one with `earwitness restore`."
        ) from error


class RedactingFormatter(logging.Formatter):
    """Leaves out the secrets that raters' links, invitations and read-only links hold."""

    def format(self, record: logging.LogRecord) -> str:
        return _QUERY.sub(r"\1", _SECRET.sub(r"\1[hidden]", super().format(record)))
