"""An upload's numbered parts in storage, where a worker on any machine can fetch them.

Joined, the parts are either a zip or a folder. A folder is sent as one stream, so that no request
carries thousands of fields: for each file, a line of JSON `[path, size]` and then its bytes.
A benchmark run is such a folder, with its files or zips in `data` and `responses`.
"""

import io
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from django.core.files.base import ContentFile, File
from django.core.files.storage import default_storage

from annotation.imports.checking import Facts
from annotation.models import Batch
from autometrics.errors import InputError
from autometrics.reading.batches.files import LIMITS, inner_path

PART_BYTES = 8 << 20
_LONGEST_HEADER = 16_384
_CUT_SHORT = "The upload was cut short or damaged. Upload it again."


def save_part(batch: Batch, number: int, data: bytes) -> None:
    _replace(f"{_folder(batch)}/{number}", data)


def save_parts(batch: Batch, chunks: Iterable[bytes]) -> int:
    """Stage a whole upload, a chunk to a part. Gives the number of its parts."""
    parts = 0
    for parts, chunk in enumerate(chunks, 1):
        save_part(batch, parts - 1, chunk)
    return parts


def as_folder(files: Mapping[str, "File[bytes]"]) -> Iterator[bytes]:
    """The stream of a folder that has these files, by their paths."""
    for path, file in files.items():
        yield json.dumps([path, file.size]).encode() + b"\n"
        yield from file.chunks(PART_BYTES)


def has_part(batch: Batch, number: int) -> bool:
    return default_storage.exists(f"{_folder(batch)}/{number}")


def save_facts(batch: Batch, facts: dict[str, Facts]) -> None:
    _replace(f"{_folder(batch)}/audio-facts.json", json.dumps(facts).encode())


def load_facts(batch: Batch) -> dict[str, Facts]:
    """What an earlier check learnt, if there was one. Losing it costs only time."""
    try:
        with default_storage.open(f"{_folder(batch)}/audio-facts.json") as file:
            return {name: Facts(*values) for name, values in json.load(file).items()}
    except (FileNotFoundError, ValueError):
        return {}


def delete_staged(batch: Batch) -> None:
    folder = _folder(batch)
    with suppress(FileNotFoundError):
        for name in default_storage.listdir(folder)[1]:
            default_storage.delete(f"{folder}/{name}")
    with suppress(OSError):  # a check that is still running may have just written there; it tidies up itself
        default_storage.delete(folder)


@contextmanager
def fetch(batch: Batch) -> Iterator[Path]:
    """The uploaded zip or folder, under its own name, on this machine's disk."""
    with (
        tempfile.TemporaryDirectory(prefix="earwitness-") as scratch,
        io.BufferedReader(_Parts(batch)) as stream,
    ):
        # Deep enough that a reader which looks beside its folder still finds only the upload.
        path = Path(scratch, "upload", batch.name).resolve()
        path.parent.mkdir()
        if batch.is_folder:
            _unpack_folder(stream, path, holds_zips=batch.is_run)
        else:
            with path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        yield path


def _folder(batch: Batch) -> str:
    return f"uploads/{batch.storage_key}"


def _replace(name: str, data: bytes) -> None:
    default_storage.delete(name)
    default_storage.save(name, ContentFile(data))


class _Parts(io.RawIOBase):
    def __init__(self, batch: Batch) -> None:
        self._names = (f"{_folder(batch)}/{number}" for number in range(batch.parts))
        self._current = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._current.readinto(buffer)) and (name := next(self._names, None)):
            try:
                with default_storage.open(name) as part:
                    self._current = io.BytesIO(part.read())
            except FileNotFoundError as error:
                raise InputError(_CUT_SHORT) from error
        return count


def _unpack_folder(stream: IO[bytes], into: Path, *, holds_zips: bool) -> None:
    into.mkdir()
    count = total = 0
    while header := stream.readline(_LONGEST_HEADER):
        name, size = _parse_header(header)
        count, total = count + 1, total + size
        if not holds_zips:
            LIMITS.check_file(name, size)
        LIMITS.check_batch(files=count, size=total)
        target = into / name
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            copy = target.open("xb")
        except (FileExistsError, NotADirectoryError) as error:
            raise InputError(f"{name}: the folder holds this name twice. Rename one of them.") from error
        with copy:
            while size and (data := stream.read(min(size, 1 << 20))):
                size -= copy.write(data)
        if size:
            raise InputError(_CUT_SHORT)


def _parse_header(header: bytes) -> tuple[str, int]:
    with suppress(ValueError):
        match json.loads(header):
            case [str(name), int(size)] if size >= 0:
                return inner_path(name), size
    raise InputError(_CUT_SHORT)
