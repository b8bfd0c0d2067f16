"""The file of a backup or an archive: a zip of manifest.json, tables/LABEL.jsonl and audio/SHA256."""

import base64
import hashlib
import json
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal

from django.core.exceptions import ValidationError
from django.db import DataError, IntegrityError, models, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils import timezone

from annotation.audio_store import open_audio
from annotation.backups.rows import Row, insert_rows, read_rows
from annotation.backups.upgrading import State, refuse_newer, tables_at
from autometrics.errors import InputError

FORMAT_VERSION = 1
_Kind = Literal["backup", "archive"]
_OPENED_BY = {"backup": "earwitness restore", "archive": "earwitness import-archive"}
_MANIFEST = "manifest.json"
_LONGEST_LINE = 256 << 20
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
    *(DataError, IntegrityError, ValidationError),
)


class Writer:
    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        self.tables: dict[str, dict[str, Any]] = {}
        self.missing_audio: list[str] = []

    def add_table(self, label: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        count = 0
        with self._file.open(f"tables/{label}.jsonl", "w", force_zip64=True) as member:
            for row in rows:
                line = json.dumps([row[column] for column in columns], default=_as_text)
                member.write(f"{line}\n".encode())
                count += 1
        self.tables[label] = {"columns": columns, "rows": count}

    def add_whole_table(self, model: type[models.Model]) -> None:
        columns = [field.attname for field in model._meta.concrete_fields]
        self.add_table(model._meta.label_lower, columns, read_rows(model._base_manager.all()))

    def add_audio(self, sha256: str) -> None:
        """A file that is lost or spoilt is noted, so that it cannot keep the ratings from being saved."""
        try:
            with open_audio(sha256) as source:
                if _hash_of(source) != sha256:
                    raise FileNotFoundError
                source.seek(0)
                with self._file.open(f"audio/{sha256}", "w", force_zip64=True) as member:
                    shutil.copyfileobj(source, member)
        except FileNotFoundError:
            self.missing_audio.append(sha256)


@contextmanager
def writing(target: Path | IO[bytes], kind: _Kind, state: State) -> Iterator[Writer]:
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        writer = Writer(file)
        manifest = {"earwitness": kind, "version": FORMAT_VERSION, "made_at": timezone.now().isoformat()}
        yield writer
        contents = {"migrations": state, "tables": writer.tables, "missing_audio": writer.missing_audio}
        file.writestr(_MANIFEST, json.dumps(manifest | contents, indent=1))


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
        self.missing_audio: list[str] = list(manifest["missing_audio"])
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
                insert_rows(database, model, self.rows(label))
            database.check_constraints()

    def open_audio(self, sha256: str) -> IO[bytes]:
        return self.file.open(f"{self._top}audio/{sha256}")

    def audio_size(self, sha256: str) -> int:
        return self.file.getinfo(f"{self._top}audio/{sha256}").file_size

    def check_audio(self, sha256: str) -> None:
        with self.open_audio(sha256) as member:
            if _hash_of(member) != sha256:
                raise ValueError(f"the audio {sha256} does not match its hash")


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


def _hash_of(file: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while data := file.read(1 << 20):
        digest.update(data)
    return digest.hexdigest()


def _as_text(value: object) -> str:
    """`str` keeps a time's microseconds, which Django's JSON encoder cuts."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)
