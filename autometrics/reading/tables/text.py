"""A user's file, and the limits on it. Its encoding and size are checked before any line is handed out."""

import codecs
import io
import itertools
import logging
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, NamedTuple, NoReturn, Self

from charset_normalizer import from_bytes

from autometrics.errors import InputError

MOST_BYTES = 2 * 10**9
# JSON that is not one object to a line is held in memory whole, at up to four bytes a character.
MOST_BYTES_READ_WHOLE = 150 * 10**6
# WenetSpeech has 14.6 million segments. A text file's blank lines count too.
MOST_ROWS = 20_000_000
# In characters. A line of text is held to it as a whole. An hour of speech is about 60,000.
LONGEST_CELL = 1_000_000

TOO_LARGE = f"is larger than the limit of {MOST_BYTES / 1e9:g} GB for a table. Split it into several files."
TOO_LONG = (
    f"is longer than the limit of {LONGEST_CELL:,} characters for a cell or a line. Shorten or remove it."
)
_TOO_LARGE_TO_READ_WHOLE = (
    f"is larger than the limit of {MOST_BYTES_READ_WHOLE / 1e6:g} MB for one JSON value. "
    "Write one object on each line (JSON Lines), or split it."
)
_TOO_MANY_LINES = (
    f"has more than the limit of {MOST_ROWS:,} lines, counting blank ones. Remove those, or split the file."
)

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
_TABLES = (".csv", ".tsv", ".json", ".jsonl")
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


class _Text(NamedTuple):
    encoding: str
    lines: int
    long_line: int | None
    """The first line past the limit of length. Only JSON, which may be all one line, is opened with one."""


def raise_error(error: TableError) -> NoReturn:
    raise error


@dataclass
class InputFile:
    """`name` stands for the path in errors, and `language` helps to tell older encodings apart.

    A bad row is given to `on_error`. A file with more than `most_rows` is refused before its first row.
    """

    path: Path
    language: str | None = None
    stated_encoding: str | None = None
    name: str = ""
    on_error: Callable[[TableError], None] = raise_error
    most_rows: int = MOST_ROWS

    def __post_init__(self) -> None:
        self.name = self.name or str(self.path)

    def report(self, line: int, reason: str) -> None:
        self.on_error(TableError(self.name, line, reason))

    @cached_property
    def binary_form(self) -> str:
        """Parquet, Excel or nothing. Parquet that is cut short counts, so that the error can say so."""
        with suppress(OSError, zipfile.BadZipFile), self.path.open("rb") as file:
            # A line of text may begin with the same letters, but no control character follows them.
            if re.fullmatch(rb"PAR1[\0-\x08\x0e-\x1f]?", file.read(5)):
                return "Parquet"
            if "xl/workbook.xml" in zipfile.ZipFile(file).namelist():
                return "Excel"
        return ""

    @cached_property
    def text(self) -> _Text:
        """Raises TableError unless the file is text that decodes from end to end, within the limits."""
        with _explained(self.name), self.path.open("rb") as file:
            if (size := self.path.stat().st_size) > MOST_BYTES:
                raise LimitError(self.name, None, TOO_LARGE)
            start = file.read(8)
            for mark, what in _NOT_TEXT.items():
                if start.startswith(mark):
                    raise TableError(self.name, None, f"{what}. Save it as plain UTF-8 text, such as CSV.")
            if self.stated_encoding:
                encoding = stated_encoding(self.stated_encoding).removesuffix("-sig")
            else:
                if size > MOST_BYTES_READ_WHOLE:  # the guess holds it all in memory, so limits come first
                    _measure(self.path, self.name, "UTF-8", errors="replace")
                encoding = _guess(self.path, self.language)
            return _measure(self.path, self.name, encoding.upper())

    @property
    def encoding(self) -> str:
        """Named so that it can be shown, or stated. Workbooks and Parquet have none."""
        return "" if self.binary_form else self.text.encoding

    @cached_property
    def doubt(self) -> str:
        """Set where the encoding is a guess. A few names can pass for another one's letters."""
        if self.binary_form or self.stated_encoding or self.encoding.startswith("UTF"):
            return ""
        found = _OUTSIDE_ASCII.search(next(itertools.filterfalse(str.isascii, self.raw_lines()), ""))
        cure = "If that is wrong, give --encoding"
        return f" Its first value outside ASCII reads “{found[0]}”. {cure}." if found else ""

    def with_warning(self) -> Self:
        """Of a guess, for a file that has no line of its own to say how it was read."""
        if self.doubt:
            _warn_once(f"Read {self.name} as {self.encoding}.{self.doubt}")
        return self

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        encoding = "utf-8-sig" if self.text.encoding == "UTF-8" else self.text.encoding
        with _explained(self.name), self.path.open(encoding=encoding) as file:
            yield file

    def raw_lines(self) -> Iterator[str]:
        with self.open() as file:
            yield from file

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line that is not blank, with its number and without its ending."""
        if not self.text.long_line:
            self.check_lines()
        for number, raw in enumerate(self.raw_lines(), 1):
            # Files joined with `cat` carry byte order marks in the middle.
            line = raw.lstrip("\ufeff").rstrip("\n\x1a")
            if line and not line.isspace():
                yield number, line

    def whole(self) -> str:
        with self.open() as file:
            if self.path.stat().st_size > MOST_BYTES_READ_WHOLE:
                raise LimitError(self.name, None, _TOO_LARGE_TO_READ_WHOLE)
            return file.read().lstrip("\ufeff")

    def check_lines(self, rows: Iterable[object] | None = None) -> None:
        """For a file of lines. `rows` are counted in their place, if there could be too many."""
        if self.text.long_line:
            raise LimitError(self.name, self.text.long_line, TOO_LONG)
        if self.text.lines > self.most_rows:
            self.check_rows(rows or (line for line in self.raw_lines() if not line.isspace()))

    def check_rows(self, rows: Iterable[object]) -> None:
        for _ in itertools.islice(rows, self.most_rows, None):
            raise self.too_many_rows(self.most_rows)

    def too_many_rows(self, most: int) -> LimitError:
        return LimitError(
            self.name, None, f"has more than the limit of {most:,} rows. Split it into several files."
        )

    def check_cells(self, line: int, value: object) -> None:
        """That a typed value, such as JSON's or Parquet's, has no text past the limit anywhere in it."""
        waiting = [value]
        while waiting:
            value = waiting.pop()
            if isinstance(value, dict | list):
                waiting.extend(value.values() if isinstance(value, dict) else value)
            elif isinstance(value, str) and len(value) > LONGEST_CELL:
                raise LimitError(self.name, line, TOO_LONG)


def _guess(path: Path, language: str | None) -> str:
    older = _WINDOWS.get(language or "", (*_EAST_ASIAN, "cp1252"))
    # At the usual threshold, GB18030 wins on a few bare lines with symbols, such as a recogniser's.
    threshold = 0.07 if "gb18030" in older and path.suffix.lower() not in _TABLES else 0.2
    # Where there is no answer, reading the file as UTF-8 names the line at fault.
    found = _detect(path.read_bytes(), (*_UNICODE, *older), threshold) or "utf_8"
    return found.replace("ascii", "utf_8").replace("_", "-")


def encoding_of_zip_names(names: bytes, language: str | None) -> str:
    """macOS writes UTF-8 names without saying so."""
    return _detect(names, ("utf_8", *_DOS.get(language or "", (*_EAST_ASIAN, "cp850")))) or "cp437"


def _detect(data: bytes, candidates: Sequence[str], threshold: float = 0.2) -> str | None:
    best = from_bytes(
        data,
        cp_isolation=list(candidates),
        # The usual five samples miss the few curly quotes of an English table, or Mandarin at its end.
        steps=64,
        threshold=threshold,
        preemptive_behaviour=False,
    ).best()
    return best.encoding if best else None


@lru_cache
def _warn_once(message: str) -> None:
    _log.warning("Warning: %s", message)


def read_text(path: Path) -> str:
    """A whole file, with every kind of line ending read as a newline."""
    return "".join(InputFile(path).with_warning().raw_lines())


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TableError(name, None, f"cannot be read ({error.strerror}).") from error


def _measure(path: Path, name: str, encoding: str, errors: str = "strict") -> _Text:
    """Stops as soon as a limit is passed."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), translate=True)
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
                    raise LimitError(name, long_line, TOO_LONG)
                if size > MOST_BYTES_READ_WHOLE:
                    raise LimitError(name, long_line, TOO_LONG if ended else _TOO_LARGE_TO_READ_WHOLE)
            unended = unended + len(text) if first_end < 0 else len(text) - text.rfind("\n") - 1
            ended += text.count("\n")
            if ended > MOST_ROWS:
                raise LimitError(name, None, _TOO_MANY_LINES)
    return _Text(encoding, ended + bool(unended), long_line)


def stated_encoding(written: str) -> str:
    """The usual name of an encoding that the user named."""
    try:
        "a".encode(written.strip())
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{written!r} is not an encoding. Give one such as utf-8, gb18030 or cp1252."
        ) from error
    return codecs.lookup(written.strip()).name
