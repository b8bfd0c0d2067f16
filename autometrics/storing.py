"""Keeping things safely: the data folder, whole files, logs, and text that any database can hold."""

import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs

from autometrics.errors import InputError

# PostgreSQL takes neither NUL nor half of a surrogate pair.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def home_folder() -> Path:
    """`EARWITNESS_HOME`, or the user's data folder. Made private, because it holds unreleased voices."""
    folder = Path(os.environ.get("EARWITNESS_HOME") or platformdirs.user_data_dir("earwitness"))
    folder = folder.expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the data folder {folder}: {error.strerror}. Set EARWITNESS_HOME to another."
        ) from error
    return folder


def storable(value: Any, replacement: str = "\ufffd") -> Any:
    """Text, or a JSON value with text anywhere in it, less the characters that a database refuses."""
    if isinstance(value, str):
        return _UNSTORABLE.sub(replacement, value)
    if isinstance(value, dict):
        return {storable(key, replacement): storable(inner, replacement) for key, inner in value.items()}
    return [storable(inner, replacement) for inner in value] if isinstance(value, list | tuple) else value


def write_whole(path: Path, pieces: Iterable[str | bytes]) -> None:
    with whole_file(path) as draft, draft.open("wb") as file:
        file.writelines(piece.encode() if isinstance(piece, str) else piece for piece in pieces)


@contextmanager
def whole_file(path: Path, *, private: bool = False) -> Iterator[Path]:
    """An empty draft, which takes the name once it is on disk. An earlier file survives a failure."""
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
    with _draft_of(path) as draft:
        draft.touch(mode=0o600 if private else 0o666)
        yield draft
        _flush(draft)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which takes the name if the block succeeds. It never replaces anything."""
    with explaining_failure(path):
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{path} already exists. Name a new or empty folder: nothing is overwritten.")
        if path.resolve() == Path.cwd():
            raise InputError(f"{path} is the current folder. Name a new folder inside it.")
    # The system refuses the last step if someone has put a file there meanwhile.
    with _draft_of(path.resolve()) as draft:
        draft.mkdir()
        yield draft


def read_log(path: Path) -> dict[str, dict[str, Any]]:
    """The last record for each id. A line that a kill cut short is passed over."""
    records: dict[str, dict[str, Any]] = {}
    if path.is_file():
        with path.open("rb") as file:
            for line in file:
                with suppress(KeyError, TypeError, ValueError):
                    record = json.loads(line)
                    records[str(record["id"])] = record
    return records


def append_record(path: Path, record: Mapping[str, Any]) -> None:
    """Adds a line to a log. A kill loses that line at most."""
    with explaining_failure(path), path.open("a+b") as file:
        file.seek(max(0, file.tell() - 1))
        start = b"" if file.read(1) in (b"", b"\n") else b"\n"
        file.write(start + json.dumps(record, ensure_ascii=False).encode(errors="replace") + b"\n")
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def explaining_failure(path: Path, doing: str = "write") -> Iterator[None]:
    """Turns a full disk, or any other refusal by the system, into a message that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot {doing} {path}: {error.strerror or error}.") from error


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    with explaining_failure(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".earwitness-unfinished-", dir=path.parent) as folder:
            draft = Path(folder, "draft")
            yield draft
            draft.replace(path)
    with suppress(OSError):  # some network file systems cannot flush a folder
        _flush(path.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
