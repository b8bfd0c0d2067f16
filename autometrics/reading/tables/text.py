"""Opening a text file: its encoding is settled, and its size checked, before any line is handed out."""

import codecs
import io
import itertools
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

from charset_normalizer import from_bytes

from autometrics.errors import InputError
from autometrics.reading.tables import limits
from autometrics.reading.tables.limits import LONGEST_CELL, MOST_ROWS

_log = logging.getLogger(__name__)
ASIDES = ("#", "//", "```")
JSON_OPENING = re.compile(r'\{\s*("|$)|\[\s*(\{|$)')
# No longer than the longest line, so that a line which is too long always crosses a block's edge.
_BLOCK = 1 << 19
_NOT_TEXT = {
    b"PK\x03\x04": "is a spreadsheet or a zip, not text",
    b"\xd0\xcf\x11\xe0": "is an Excel workbook, not text",
    b"\x1f\x8b": "is compressed with gzip",
    b"PAR1\x15": "is a Parquet file, not text",
}
_OUTSIDE_ASCII = re.compile(r'[^,;|\t"\n]{0,20}[^\0-\x7f][^,;|\t"\n]{0,20}')
_CURE = "Save the file again as UTF-8, or give --encoding."
_UNICODE = ("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be")
_EAST_ASIAN = ("gb18030", "cp950", "cp932", "cp949")
# A language's own code page takes the place of those that it could be confused with.
_WINDOWS = {
    language: tuple(encodings.split())
    for encodings, languages in {
        "gb18030 cp950": "zh yue",
        "cp932 gb18030": "ja",
        "cp949": "ko",
        "cp874": "th",
        "cp1250": "pl cs sk hu ro hr sl",
        "cp1251": "ru uk bg be mk",
        "cp1253": "el",
        "cp1254": "tr",
        "cp1255": "he",
        "cp1256": "ar fa ur",
        "cp1257": "lt lv et",
    }.items()
    for language in languages.split()
}
# For the names in a zip, which Windows writes in its DOS code page.
_DOS = {
    language: ("cp866",) if own == ("cp1251",) else own
    for language, own in _WINDOWS.items()
    if own[0] in ("cp1251", *_EAST_ASIAN)
}


class TableError(InputError):
    """A fault in a text file, at a line if one is to blame."""

    def __init__(self, file: str, line: int | None, reason: str) -> None:
        super().__init__(f"{file}, line {line}: {reason}" if line else f"{file}: {reason}")
        self.file, self.line, self.reason = file, line, reason


class HeaderError(TableError):
    """The columns are not those that are needed."""


class LimitError(TableError):
    """The file is larger than a stated limit."""


class Text(NamedTuple):
    """An open file that decodes from end to end."""

    file: IO[str]
    name: str
    encoding: str
    size: int
    lines: int
    long_line: int | None
    """The first line past the limit of length. Only JSON, which may be all one line, is opened with one."""

    doubt: str
    """For the line that says how the file was read, where its encoding is a guess."""

    def check_lines(self, most_rows: int) -> None:
        """For a file with a row on each line."""
        if self.long_line:
            raise LimitError(self.name, self.long_line, limits.TOO_LONG)
        if self.lines > most_rows:
            self.check_rows((line for line in self.file if not line.isspace()), most_rows)

    def check_rows(self, rows: Iterable[object], most_rows: int) -> None:
        """Count `rows`, which may come from the file, and go back to its start."""
        for _ in itertools.islice(rows, most_rows, None):
            raise LimitError(self.name, None, limits.too_many_rows(most_rows))
        self.file.seek(0)

    def whole(self) -> str:
        if self.size > limits.MOST_BYTES_READ_WHOLE:
            raise LimitError(self.name, None, limits.TOO_LARGE_TO_READ_WHOLE)
        self.file.seek(0)
        return self.file.read().lstrip("\ufeff")


def text_encoding(path: Path, *, name: str, language: str | None = None, encoding: str | None = None) -> str:
    """The encoding that the file is read in, named so that it can be shown, or given back as `encoding`."""
    with _explained(name), path.open("rb") as file:
        if path.stat().st_size > limits.MOST_BYTES:
            raise LimitError(name, None, limits.TOO_LARGE)
        start = file.read(8)
        for mark, what in _NOT_TEXT.items():
            if start.startswith(mark):
                raise TableError(name, None, f"{what}. Save it as plain UTF-8 text, such as CSV.")
        if encoding:
            return stated_encoding(encoding).removesuffix("-sig").upper()
        # Where there is no answer, reading the file as UTF-8 names the line at fault.
        older = _WINDOWS.get(language or "", (*_EAST_ASIAN, "cp1252"))
        found = _detect(path.read_bytes(), (*_UNICODE, *older), strictly="gb18030" in older) or "utf_8"
    return found.replace("ascii", "utf_8").replace("_", "-").upper()


def encoding_of_zip_names(names: bytes, language: str | None) -> str:
    """macOS writes UTF-8 names without saying so."""
    return _detect(names, ("utf_8", *_DOS.get(language or "", (*_EAST_ASIAN, "cp850")))) or "cp437"


def _detect(data: bytes, candidates: Sequence[str], *, strictly: bool = False) -> str | None:
    best = from_bytes(
        data,
        cp_isolation=list(candidates),
        # The usual five samples miss the few curly quotes of an English table, or Mandarin at its end.
        steps=64,
        # GB18030 decodes nearly any UTF-8, and at the usual threshold it wins on a few lines with symbols.
        threshold=0.07 if strictly else 0.2,
        preemptive_behaviour=False,
    ).best()
    return best.encoding if best else None


def _doubt(file: IO[str]) -> str:
    """A few names can pass for another encoding's letters, and only a person can tell."""
    line = next(itertools.filterfalse(str.isascii, file), "")
    file.seek(0)
    found = _OUTSIDE_ASCII.search(line)
    return (
        f" Its first value outside ASCII reads “{found[0]}”. If that is wrong, give --encoding."
        if found
        else ""
    )


@lru_cache
def warn_of_guess(name: str, encoding: str, doubt: str) -> None:
    """Once, for a file that has no line of its own to say how it was read."""
    if doubt:
        _log.warning("Warning: Read %s as %s.%s", name, encoding, doubt)


@contextmanager
def open_checked(path: Path, *, name: str, language: str | None, encoding: str | None) -> Iterator[Text]:
    is_stated, encoding = bool(encoding), text_encoding(path, name=name, language=language, encoding=encoding)
    with _explained(name):
        lines, long_line = _measure(path, name, encoding)
        with path.open(encoding="utf-8-sig" if encoding == "UTF-8" else encoding) as file:
            doubt = "" if is_stated or encoding.startswith("UTF") else _doubt(file)
            yield Text(file, name, encoding, path.stat().st_size, lines, long_line, doubt)


def read_text(path: Path) -> str:
    """A whole file, with every kind of line ending read as a newline."""
    with open_checked(path, name=str(path), language=None, encoding=None) as text:
        warn_of_guess(text.name, text.encoding, text.doubt)
        return text.file.read()


def read_lines(
    path: Path,
    *,
    name: str | None = None,
    language: str | None = None,
    encoding: str | None = None,
    most_rows: int = MOST_ROWS,
) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number and without its ending."""
    with open_checked(path, name=name or str(path), language=language, encoding=encoding) as text:
        warn_of_guess(text.name, text.encoding, text.doubt)
        if not text.long_line:
            text.check_lines(most_rows)
        for number, raw in enumerate(text.file, 1):
            # Files joined with `cat` carry byte order marks in the middle.
            line = raw.lstrip("\ufeff").rstrip("\n\x1a")
            if line and not line.isspace():
                yield number, line


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TableError(name, None, f"cannot be read ({error.strerror}).") from error


def _measure(path: Path, name: str, encoding: str) -> tuple[int, int | None]:
    """How many lines there are, and the first that is too long. Stops as soon as a limit is passed."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    ended, unended, long_line, opening = 0, 0, None, ""
    size = path.stat().st_size
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            try:
                text = decoder.decode(block, final=file.tell() >= size)
            except UnicodeError as error:
                before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
                line = ended + len((before + b".").splitlines())
                raise TableError(name, line, f"is not {encoding}, or is damaged. {_CURE}") from error
            opening = opening or text.lstrip("\ufeff \t\n")[:100]
            first_end = text.find("\n")
            if unended + (len(text) if first_end < 0 else first_end) > LONGEST_CELL:
                long_line = long_line or ended + 1
                if not JSON_OPENING.match(opening):
                    raise LimitError(name, long_line, limits.TOO_LONG)
                if size > limits.MOST_BYTES_READ_WHOLE:
                    reason = limits.TOO_LONG if ended else limits.TOO_LARGE_TO_READ_WHOLE
                    raise LimitError(name, long_line, reason)
            unended = unended + len(text) if first_end < 0 else len(text) - text.rfind("\n") - 1
            ended += text.count("\n")
            if ended > MOST_ROWS:
                raise LimitError(name, None, limits.TOO_MANY_LINES)
    return ended + bool(unended), long_line


def stated_encoding(written: str) -> str:
    """The usual name of an encoding that the user named."""
    try:
        "a".encode(written.strip())
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{written!r} is not an encoding. Give one such as utf-8, gb18030 or cp1252."
        ) from error
    return codecs.lookup(written.strip()).name
