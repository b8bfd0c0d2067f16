"""Where SQLite keeps data after it is deleted: its log, and the copies that were made before upgrades."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import connection

from annotation.models import Rater

_log = logging.getLogger(__name__)
_SITTINGS = "SELECT id FROM annotation_sitting WHERE rater_id = ?"
_TRIALS = f"SELECT id FROM annotation_trial WHERE sitting_id IN ({_SITTINGS})"


def copy_before_upgrade(when: str) -> Path:
    return Path(settings.HOME, "backups", f"before-upgrade-{when}.sqlite3")


def empty_write_ahead_log() -> None:
    """SQLite's `secure_delete` zeroes the rows in the database, but its log still holds the old pages."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def erase_from_copies(erased: Rater) -> None:
    """Make each copy say of this rater what the database now says. The copies still work as a way back."""
    pattern = copy_before_upgrade("*")
    for path in pattern.parent.glob(pattern.name):
        try:
            with closing(sqlite3.connect(path, timeout=30)) as copy:
                copy.execute("PRAGMA secure_delete = ON")
                with copy:
                    _erase(copy, erased)
        except sqlite3.Error as error:
            _log.error("%s may still hold an erased rater (%s). Delete that file.", path, error)


def _erase(copy: sqlite3.Connection, erased: Rater) -> None:
    """In plain SQL, since a copy has the tables of whichever version made it."""
    if not copy.execute(
        "SELECT 1 FROM annotation_rater WHERE id = ? AND token = ?", [erased.pk, erased.token]
    ).fetchone():
        return
    copy.execute(f"DELETE FROM annotation_rating WHERE trial_id IN ({_TRIALS})", [erased.pk])
    copy.execute(f"DELETE FROM annotation_trial WHERE id IN ({_TRIALS})", [erased.pk])
    copy.execute(f"DELETE FROM annotation_sitting WHERE id IN ({_SITTINGS})", [erased.pk])
    if _columns(copy, "annotation_cachedfigures"):
        copy.execute("DELETE FROM annotation_cachedfigures")
    kept = _columns(copy, "annotation_rater") - {"id", "test_id"}
    for field in (field for field in Rater._meta.concrete_fields if field.column in kept):
        value = field.get_db_prep_save(getattr(erased, field.attname), connection)
        copy.execute(f'UPDATE annotation_rater SET "{field.column}" = ? WHERE id = ?', [value, erased.pk])
    # A decision on another rater may have named this one.
    reasons = erased.test.study.audit_entries.values_list("reason", "pk")
    copy.executemany("UPDATE annotation_auditentry SET reason = ? WHERE id = ?", reasons)
    exclusions = Rater.objects.filter(test__study=erased.test.study).values_list("exclusion", "token")
    copy.executemany(
        "UPDATE annotation_rater SET exclusion = ? WHERE token = ? AND exclusion != ''", exclusions
    )


def _columns(copy: sqlite3.Connection, table: str) -> set[str]:
    return {name for (name,) in copy.execute("SELECT name FROM pragma_table_info(?)", [table])}
