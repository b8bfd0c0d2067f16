"""Listing a folder and unpacking a zip: within the limits, and without leaving the batch unless allowed."""

import lzma
import os
import re
import shutil
import stat
import struct
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from autometrics.audio.sound import AUDIO_SUFFIXES
from autometrics.errors import InputError
from autometrics.reading.layouts import kaldi
from autometrics.reading.tables.text import encoding_of_zip_names

_GB = 10**9
_LIST_SUFFIXES = frozenset({".lst", ".list", ".txt", ".trn", ".scp"})
TABLE_SUFFIXES = _LIST_SUFFIXES | {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".xls", ".parquet"}
SYNTH_LOG = "synth.jsonl"
_UTF8_FLAG = 0x800
_UNICODE_PATH_FIELD = 0x7075
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeError, struct.error)


@dataclass(frozen=True)
class Limits:
    files: int = 200_000
    total_bytes: int = 50 * _GB
    file_bytes: int = 1 * _GB
    clip_seconds: float = 1800

    def check_batch(self, *, files: int, size: int) -> None:
        if files > self.files:
            raise InputError(f"The batch has more than {self.files:,} files. Split it into several batches.")
        if size > self.total_bytes:
            limit = f"{self.total_bytes / _GB:g} GB"
            raise InputError(f"The batch is larger than the limit of {limit}. Split it into several batches.")

    def check_file(self, name: str, size: int) -> None:
        if size > self.file_bytes:
            limit = f"{self.file_bytes / _GB:g} GB"
            raise InputError(f"{name}: is larger than the limit of {limit} for one file. Leave it out.")


LIMITS = Limits()


def suffix_of(name: str) -> str:
    base = name.rpartition("/")[2]
    return base[base.rfind(".") :].lower() if "." in base else ""


def without_audio_suffix(name: str) -> str:
    suffix = suffix_of(name)
    return name[: -len(suffix)] if suffix in AUDIO_SUFFIXES else name


def is_table_name(name: str) -> bool:
    return suffix_of(name) in TABLE_SUFFIXES or name.rpartition("/")[2] in kaldi.FILE_NAMES


def is_synth_log(name: str) -> bool:
    return name.rpartition("/")[2] == SYNTH_LOG


def inner_path(written: str) -> str:
    """A path from a zip or an upload, tidied. One that leads outside is refused."""
    text = unicodedata.normalize("NFC", written).replace("\\", "/")
    parts = PurePosixPath(text).parts
    if ".." in parts or re.match(r"/|[A-Za-z]:/", text) or "\0" in text:
        raise InputError(
            f"{written!r}: this path leaves the batch. Pack the batch again from its own folder."
        )
    return "/".join(parts)


def list_files(root: Path, *, may_leave: bool = False) -> dict[str, Path]:
    """The wanted files, sorted, by their path in the batch. Only with `may_leave` are links out followed."""
    files: dict[str, Path] = {}
    size = 0
    try:
        for name, path in _walk(root, "", (root,), may_leave):
            if not name.isprintable() and re.search("[\ud800-\udfff]", name):
                raise InputError(
                    f"{name!a}: this name is not UTF-8. Rename the file, or import the zip itself."
                )
            file_size = path.stat().st_size
            size += file_size
            files[unicodedata.normalize("NFC", name)] = path
            LIMITS.check_file(name, file_size)
            LIMITS.check_batch(files=len(files), size=size)
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read ({error.strerror}).") from error
    return dict(sorted(files.items()))


def unpack(path: Path, into: Path, *, language: str | None, any_suffix: bool = False) -> None:
    """Audio and tables; with `any_suffix`, every other file too."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = _members(archive, language, any_suffix)
            # zipfile never yields more than the declared size, so these checks also stop a zip bomb.
            size = sum(member.file_size for member in members.values())
            LIMITS.check_batch(files=len(members), size=size)
            if size > shutil.disk_usage(into).free:
                cure = "Free some space, or point TMPDIR at a larger disk"
                raise InputError(f"Unpacking needs {size / 1e9:.1f} GB. {cure}.")
            for name, member in members.items():
                _extract(archive, member, name, into)
    except (*_ZIP_FAULTS, NotImplementedError) as error:
        raise InputError(
            f"{path.name}: is not a zip, or is damaged or cut short. Give a folder or a complete .zip file."
        ) from error
    except OSError as error:
        raise InputError(f"{path.name}: cannot be unpacked ({error.strerror}).") from error


def _is_wanted(name: str) -> bool:
    return suffix_of(name) in AUDIO_SUFFIXES or is_table_name(name)


def _is_litter(part: str) -> bool:
    return part.startswith((".", "~$")) or part in {"__MACOSX", "$RECYCLE.BIN", "@eaDir"}


def _walk(folder: Path, prefix: str, above: tuple[Path, ...], may_leave: bool) -> Iterator[tuple[str, Path]]:
    """`above` are the real folders that lead here, starting with the batch's own."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if _is_litter(entry.name) or not (entry.is_dir() or _is_wanted(entry.name)):
                continue
            name, path = prefix + entry.name, folder / entry.name
            is_confined = entry.is_symlink() and not may_leave
            if is_confined and not Path(os.path.realpath(path)).is_relative_to(above[0]):
                raise InputError(f"{name}: this link leaves the batch. Put a copy in its place (cp -rL).")
            if entry.is_dir():
                real = path.resolve()
                if not any(outer.is_relative_to(real) for outer in above):  # a link back up
                    yield from _walk(path, f"{name}/", (*above, real), may_leave)
            elif entry.is_file():
                yield name, path


def _members(archive: zipfile.ZipFile, language: str | None, any_suffix: bool) -> dict[str, zipfile.ZipInfo]:
    members: dict[str, zipfile.ZipInfo] = {}
    unmarked = [one.orig_filename for one in archive.infolist() if not one.flag_bits & _UTF8_FLAG]
    encoding = encoding_of_zip_names("\n".join(unmarked).encode("cp437"), language)
    for member in archive.infolist():
        name = inner_path(_member_name(member, encoding))
        is_litter = any(map(_is_litter, name.split("/")))
        if stat.S_ISLNK(member.external_attr >> 16) and not is_litter:
            raise InputError(f"{name}: is a link, which could leave the batch. Zip the file itself.")
        if member.is_dir() or is_litter or not (any_suffix or _is_wanted(name)):
            continue
        if member.flag_bits & 1:
            raise InputError(f"{name}: is protected by a password. Make the zip again without one.")
        if name in members and members[name].CRC != member.CRC:
            raise InputError(f"{name}: the zip holds two different files of this name. Make the zip again.")
        LIMITS.check_file(name, member.file_size)
        members[name] = member
    return members


def _member_name(member: zipfile.ZipInfo, encoding: str) -> str:
    if member.flag_bits & _UTF8_FLAG:
        return member.orig_filename
    extra = member.extra
    while len(extra) >= 4:
        kind, size = struct.unpack("<HH", extra[:4])
        if kind == _UNICODE_PATH_FIELD and size > 5:
            return extra[9 : 4 + size].decode()
        extra = extra[4 + size :]
    return member.orig_filename.encode("cp437").decode(encoding)


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str, into: Path) -> None:
    target = into / name
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with archive.open(member) as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy)
    except NotImplementedError as error:
        cure = "Give the folder instead, or zip it with plain Deflate"
        raise InputError(f"{name}: is compressed in a way that cannot be read. {cure}.") from error
    except _ZIP_FAULTS as error:
        raise InputError(f"{name}: is damaged inside the zip. Make the zip again.") from error
