"""Results kept on disk under the hashes of their inputs and recipe.

Jobs on many machines may share the folder over a network file system, whose locks cannot be trusted. So
there are none: each value is one line, with a checksum, appended to one of a fixed number of files.
Two machines that append at the same moment can lose a line, which is then computed again.
"""

import json
import logging
import sqlite3
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from autometrics.storing import home_folder

_T = TypeVar("_T")
_FILES = 4096
_log = logging.getLogger(__name__)


class Cache:
    """JSON values by key. Each is stored as soon as it is put."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder or home_folder() / "metrics-cache"
        released = self._folder.with_suffix(".sqlite3")
        self._released = released.resolve() if released.is_file() else None
        self._unwritten: dict[str, bytes] = {}

    def get(self, key: str) -> Any:
        """The value, or None if there is none."""
        found = self._unwritten.get(key) or self._read(key) or self._read_released(key)
        return json.loads(found) if found else None

    def put(self, key: str, value: object) -> None:
        written = json.dumps(value).encode()
        try:
            self._folder.mkdir(exist_ok=True)
            with self._file(key).open("ab", buffering=0) as file:
                # The first line break ends whatever a killed job left unfinished.
                file.write(b"\n%s %08x %s\n" % (key.encode(), zlib.crc32(written), written))
        except OSError as error:
            if not self._unwritten:
                _log.warning(
                    "Warning: cannot write to the cache in %s: %s. This run goes on, but the next one will "
                    "repeat its work.",
                    self._folder,
                    error.strerror,
                )
            self._unwritten[key] = written

    def kept(self, key: str, compute: Callable[[], _T]) -> _T:
        """The value, which is computed and stored if there is none."""
        found: _T | None = self.get(key)
        if found is None:
            self.put(key, found := compute())
        return found

    def _file(self, key: str) -> Path:
        return self._folder / f"{zlib.crc32(key.encode()) % _FILES:03x}"

    def _read(self, key: str) -> bytes | None:
        try:
            lines = self._file(key).read_bytes()
        except OSError:
            return None
        for after_key in reversed(lines.split(b"\n%s " % key.encode())[1:]):
            checksum, _, written = after_key.partition(b"\n")[0].partition(b" ")
            if checksum == b"%08x" % zlib.crc32(written):
                return written
        return None

    def _read_released(self, key: str) -> str | None:
        """Earlier releases kept the cache in SQLite. It is still read, and never written."""
        if not self._released:
            return None
        # An immutable database needs no locks, but it would hide the log that a killed job left.
        mode = "mode=ro" if Path(f"{self._released}-wal").exists() else "immutable=1"
        address = f"{self._released.as_uri()}?{mode}"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
            if row := database.execute("SELECT value FROM results WHERE key = ?", [key]).fetchone():
                return str(row[0])
        return None
