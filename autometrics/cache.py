"""Results kept on disk under the hashes of their inputs and recipe."""

import json
import sqlite3
from pathlib import Path
from typing import Any, Self

from autometrics.errors import InputError
from autometrics.home import home_folder


class Cache:
    """JSON values by key. Processes can share it, and each value is stored as soon as it is put."""

    def __init__(self, path: Path | None = None) -> None:
        path = path or home_folder() / "metrics-cache.sqlite3"
        self._database = sqlite3.connect(path, timeout=30, isolation_level=None)
        try:
            self._database.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
                "CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID"
            )
        except sqlite3.DatabaseError as error:
            self._database.close()
            raise InputError(f"The cache {path} is unusable ({error}). It is safe to delete.") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._database.close()

    def get(self, key: str) -> Any:
        """The value, or None if there is none."""
        row = self._database.execute("SELECT value FROM results WHERE key = ?", [key]).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, key: str, value: object) -> None:
        self._database.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", [key, json.dumps(value)])
