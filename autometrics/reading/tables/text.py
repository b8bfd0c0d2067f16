"""Opening a text file: its encoding is settled, and its size checked, before any line is handed out."""

import codecs
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from autometrics.errors import InputError
from autometrics.reading.tables import limits
from autometrics.reading.tables.encodings import encoding_of_text, is_garbled, sample_of, stated_encoding
from autometrics.reading.tables.limits import LONGEST_CELL, MOST_ROWS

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
_CURE = "Save the file again as UTF-8 or, for import, score, analyze or bench score asr, give --encoding."


class TableError(InputError):
    """A fault in a text file, at a line if one is to blame."""

    def __init__(self, file: str, line: int | None, reason: str) -> None:
        super().__init__(f"{file}, line {line}: {reason}" if line else f"{file}: {reason}")
        self.file, self.line, self.reason = file, line, reason

    @property
    def is_past_limit(self) -> bool:
        return "than the limit of" in self.reason


class Text(NamedTuple):
    """An open file that decodes from end to end."""

    file: IO[str]
    name: str
    encoding: str
    size: int
    lines: int
    long_line: int | None
    """The first line past the limit of length. Only JSON, which may be all one line, is opened with one."""

    def check_lines(self, most_rows: int) -> None:
        """For a file with a row on each line."""
        if self.long_line:
            raise TableError(self.name, self.long_line, limits.TOO_LONG)
        if self.lines > most_rows:
            self.check_rows((line for line in self.file if not line.isspace()), most_rows)

    def check_rows(self, rows: Iterable[object], most_rows: int) -> None:
        """Count `rows`, which may come from the file, and go back to its start."""
        for _ in itertools.islice(rows, most_rows, None):
            raise TableError(self.name, None, limits.too_many_rows(most_rows))
        self.file.seek(0)

    def whole(self) -> str:
        if self.size > limits.MOST_BYTES_READ_WHOLE:
            raise TableError(self.name, None, limits.TOO_LARGE_TO_READ_WHOLE)
        self.file.seek(0)
        return self.file.read().lstrip("\ufeff")


def guess_encoding(data: bytes, *, language: str | None = None) -> str | None:
    """The older encoding of bytes that are not UTF-8, or None where no guess is safe."""
    sample = sample_of([data])
    found = encoding_of_text(sample, language)
    return None if found is None or is_garbled(sample, found) else found


def text_encoding(path: Path, *, name: str, language: str | None = None, encoding: str | None = None) -> str:
    """The encoding that the file is read in, named so that it can be shown, or given back as `encoding`."""
    with _explained(name), path.open("rb") as file:
        if path.stat().st_size > limits.MOST_BYTES:
            raise TableError(name, None, limits.TOO_LARGE)
        start = file.read(8)
        for mark, what in _NOT_TEXT.items():
            if start.startswith(mark):
                raise TableError(name, None, f"{what}. Save it as plain UTF-8 text, such as CSV.")
        file.seek(0)
        blocks = iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
        # Where there is no safe answer, reading the file as UTF-8 names the line at fault.
        found = (
            stated_encoding(encoding)
            if encoding
            else guess_encoding(sample_of(blocks), language=language) or "utf-8"
        )
    return found.removesuffix("-sig").upper()


@contextmanager
def open_checked(path: Path, *, name: str, language: str | None, encoding: str | None) -> Iterator[Text]:
    encoding = text_encoding(path, name=name, language=language, encoding=encoding)
    with _explained(name):
        lines, long_line = _measure(path, name, encoding)
        with path.open(encoding="utf-8-sig" if encoding == "UTF-8" else encoding) as file:
            yield Text(file, name, encoding, path.stat().st_size, lines, long_line)


@contextmanager
def open_text(
    path: Path,
    *,
    name: str,
    language: str | None = None,
    encoding: str | None = None,
    most_rows: int = MOST_ROWS,
) -> Iterator[IO[str]]:
    """Open with every kind of line ending read as a newline. Each line that is not blank counts as a row."""
    with open_checked(path, name=name, language=language, encoding=encoding) as text:
        if not text.long_line:
            text.check_lines(most_rows)
        yield text.file


def read_lines(
    path: Path,
    *,
    name: str | None = None,
    language: str | None = None,
    encoding: str | None = None,
    most_rows: int = MOST_ROWS,
) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number and without its ending."""
    name = name or str(path)
    with open_text(path, name=name, language=language, encoding=encoding, most_rows=most_rows) as file:
        for number, raw in enumerate(file, 1):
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
                    raise TableError(name, long_line, limits.TOO_LONG)
                if size > limits.MOST_BYTES_READ_WHOLE:
                    reason = limits.TOO_LONG if ended else limits.TOO_LARGE_TO_READ_WHOLE
                    raise TableError(name, long_line, reason)
            unended = unended + len(text) if first_end < 0 else len(text) - text.rfind("\n") - 1
            ended += text.count("\n")
            if ended > MOST_ROWS:
                raise TableError(name, None, limits.TOO_MANY_LINES)
    return ended + bool(unended), long_line
