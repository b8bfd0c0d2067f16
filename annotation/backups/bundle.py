"""The file of a backup or an archive: a zip of manifest.json, tables/LABEL.jsonl and audio/SHA256."""

import base64
import json
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal

from django.core.exceptions import ValidationError
from django.db import DataError, IntegrityError, connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model, QuerySet
from django.utils import timezone

from annotation.audio_store import has_hash, open_audio
from annotation.backups.upgrading import State, refuse_newer, tables_at
from annotation.quick_sql import Row, insert_prepared, prepared
from autometrics.errors import InputError
from autometrics.storing import storable

FORMAT_VERSION = 1
AUDIO = "annotation.audio"
_Kind = Literal["backup", "archive"]
_OPENED_BY = {"backup": "earwitness restore", "archive": "earwitness import-archive"}
_MANIFEST = "manifest.json"
_LONGEST_LINE = 256 << 20
_AT_ONCE = 500
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
    *(DataError, IntegrityError, ValidationError),
)


class Contents:
    def __init__(self, manifest: dict[str, Any]) -> None:
        self.studies: int = manifest["tables"]["annotation.study"]["rows"]
        self.ratings: int = manifest["tables"]["annotation.rating"]["rows"]
        self.missing_audio: list[str] = list(manifest["missing_audio"])


def read_rows(rows: "QuerySet[Any]", columns: Sequence[str] = ()) -> Iterator[Row]:
    return rows.order_by("pk").values(*columns).iterator(_AT_ONCE)


def load_rows(model: type[Model], rows: Iterable[Row], database: BaseDatabaseWrapper) -> None:
    if database.vendor == "postgresql":
        rows = map(storable, rows)  # SQLite can hold NUL and PostgreSQL cannot
    insert_prepared(model, (prepared(model, row, database) for row in rows), database)


def write_bundle(
    target: Path | IO[bytes],
    kind: _Kind,
    state: State,
    tables: Mapping[str, "QuerySet[Any]"],
    read: Callable[["QuerySet[Any]"], Iterator[Row]] = read_rows,
) -> Contents:
    """Audio that is lost or spoilt is only noted, so that it cannot keep the ratings from being saved."""
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        made = {"earwitness": kind, "version": FORMAT_VERSION, "made_at": timezone.now().isoformat()}
        with _snapshot():
            listed = {label: _add_table(file, label, read(rows)) for label, rows in tables.items()}
            hashes = list(tables[AUDIO].values_list("pk", flat=True))
        # Audio never changes, so the snapshot need not last while it is copied.
        missing = [sha256 for sha256 in hashes if not _add_audio(file, sha256)]
        manifest = {**made, "migrations": state, "tables": listed, "missing_audio": missing}
        file.writestr(_MANIFEST, json.dumps(manifest, indent=1))
    return Contents(manifest)


def _add_table(file: zipfile.ZipFile, label: str, rows: Iterable[Row]) -> dict[str, Any]:
    """Gives the table's entry in the manifest."""
    count, row = 0, {}
    with file.open(f"tables/{label}.jsonl", "w", force_zip64=True) as member:
        for row in rows:
            member.write(f"{json.dumps(list(row.values()), default=_as_text)}\n".encode())
            count += 1
    return {"columns": list(row), "rows": count}


def _add_audio(file: zipfile.ZipFile, sha256: str) -> bool:
    with suppress(FileNotFoundError), open_audio(sha256) as source:
        if has_hash(source, sha256):
            with file.open(f"audio/{sha256}", "w", force_zip64=True) as member:
                shutil.copyfileobj(source, member)
            return True
    return False


@contextmanager
def _snapshot() -> Iterator[None]:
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


class Reader:
    def __init__(self, file: zipfile.ZipFile, name: str, kind: _Kind) -> None:
        self.file = file
        # Safari unpacks a download, and zipping it again puts everything inside a folder.
        manifests = (each for each in file.namelist() if each.rpartition("/")[2] == _MANIFEST)
        self._top = min(manifests, key=len, default=_MANIFEST).removesuffix(_MANIFEST)
        with file.open(self._top + _MANIFEST) as member:
            manifest = json.loads(member.read(_LONGEST_LINE))
        if (found := manifest["earwitness"]) != kind:
            raise InputError(f"{name} is an Earwitness {found}. Open it with `{_OPENED_BY[found]}`.")
        if manifest["version"] > FORMAT_VERSION:
            raise InputError(
                f"{name} comes from a newer version of Earwitness (format {manifest['version']}). "
                "Upgrade Earwitness to open it. Nothing was changed."
            )
        self.state: State = sorted((app, migration) for app, migration in manifest["migrations"])
        refuse_newer(self.state, name)
        self.contents = Contents(manifest)
        self._listed: dict[str, dict[str, Any]] = manifest["tables"]
        known = tables_at(self.state)
        self.tables = {label: known[label] for label in self._listed}

    def rows(self, label: str) -> Iterator[Row]:
        known = {field.attname: field for field in self.tables[label]._meta.concrete_fields}
        fields = [known[column] for column in self._listed[label]["columns"]]
        count = 0
        with self.file.open(f"{self._top}tables/{label}.jsonl") as member:
            while line := member.readline(_LONGEST_LINE):
                values = zip(fields, json.loads(line), strict=True)
                yield {field.attname: field.to_python(value) for field, value in values}
                count += 1
        if count != self._listed[label]["rows"]:
            raise ValueError(f"{label} has {count} rows instead of {self._listed[label]['rows']}")

    def load_tables(self, database: BaseDatabaseWrapper) -> None:
        """Into a database at `state`. All or nothing, and every reference must be to a row of this file."""
        with transaction.atomic(using=database.alias):
            for label, model in self.tables.items():
                load_rows(model, self.rows(label), database)
            database.check_constraints()

    def audio_size(self, sha256: str) -> int:
        return self.file.getinfo(f"{self._top}audio/{sha256}").file_size

    def audio(self, sha256: str) -> IO[bytes]:
        if not has_hash(member := self.file.open(f"{self._top}audio/{sha256}"), sha256):
            raise ValueError(f"the audio {sha256} does not match its hash")
        return member


@contextmanager
def reading(source: Path | IO[bytes], name: str, kind: _Kind) -> Iterator[Reader]:
    """Whatever a damaged file makes go wrong inside is told as an InputError."""
    if isinstance(source, Path) and source.is_dir():
        raise InputError(f"{name} is a folder. If it is an unpacked {kind}, zip it and name the zip.")
    try:
        with zipfile.ZipFile(source) as file:
            yield Reader(file, name, kind)
    except _DAMAGE as error:
        cause = str(error).strip()[:200]
        raise InputError(
            f"{name} is damaged, or is no Earwitness {kind} ({cause}). Try another copy."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot load {name}: {error.strerror or error}.") from error


def _as_text(value: object) -> str:
    """`str` keeps a time's microseconds, which Django's JSON encoder cuts."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)
