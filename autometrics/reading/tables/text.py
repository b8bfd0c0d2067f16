"""Opening a text file: its encoding is settled, and its size checked, before any line is handed out."""

import codecs
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import chardet

from autometrics.errors import InputError
from autometrics.reading.tables import limits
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
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_EAST_ASIAN = ("gb18030", "big5hkscs", "cp932", "cp949")
_WINDOWS = {
    language: encoding
    for encoding, languages in {
        "cp932": "ja",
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
_SCRIPTS_THAT_GBK_LACKS = ("cp949", "cp874", "cp1255")
_ASCII = bytes(range(128))
_ENOUGH_BYTES = 100_000
_GBK_PUNCTUATION = re.compile(rb"[\xa1\xa3\xa8][\xa1-\xfe]")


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


def sample_of(blocks: Iterable[bytes]) -> bytes:
    """The lines that tell encodings apart, however late they come: not plain ASCII, and no repeats.

    chardet reads only the start of what it is given, and takes a few Chinese names, repeated, for accents.
    """
    lines: dict[bytes, bytes] = {}
    size = 0
    for block in blocks:
        if b"\0" in block and not size:  # UTF-16 and UTF-32 cannot be cut at a byte
            return block
        if not block.isascii():
            for line in itertools.filterfalse(bytes.isascii, block.splitlines(keepends=True)):
                lines.setdefault(line.translate(None, _ASCII), line)
                size += len(line)
        if size > _ENOUGH_BYTES:
            break
    return b"".join(lines.values())


def encoding_of_text(sample: bytes, language: str | None) -> str | None:
    own = _WINDOWS.get(language or "")
    # chardet rules GBK out where there are no Chinese words, as in English that Excel saved in China.
    if own is None and _GBK_PUNCTUATION.sub(b"", sample).isascii():
        own = "gb18030"
    return _detect(sample, own, "cp1252")


def encoding_of_zip_names(names: bytes, language: str | None) -> str | None:
    """macOS writes UTF-8 names without saying so, and Windows writes its DOS code page."""
    own = _WINDOWS.get(language or "")
    own = "cp866" if own == "cp1251" else own if own in _EAST_ASIAN else None
    return _detect(sample_of([names.replace(b"/", b"\n") + b"\n"]), own, "cp850")


def is_garbled(sample: bytes, encoding: str) -> bool:
    """Older encodings accept almost any bytes: damaged UTF-8, or a script that was no candidate."""
    if encoding.startswith("utf"):
        return False
    as_utf8 = sample.decode(errors="replace")
    broken = as_utf8.count("\ufffd")
    whole = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - broken
    accents_and_quotes = len(re.findall("[\xa0-\xff\u2010-\u2026]", as_utf8))
    if whole > 2 * broken or accents_and_quotes >= broken or "’" in as_utf8:
        return True
    # No Western text has Ã© or â€œ in it, or is mostly words made of accents alone.
    in_words = sum(map(len, re.findall(rb"[\x80-\xff]{4,}", sample)))
    return encoding == "cp1252" and (
        accents_and_quotes > 0 or 2 * in_words > len(sample.translate(None, _ASCII))
    )


def stated_encoding(written: str) -> str:
    """The usual name of an encoding that the user named."""
    try:
        "a".encode(written.strip())
    except (LookupError, ValueError) as error:
        raise InputError(
            f"--encoding: {written!r} is not an encoding. Give one such as utf-8, gb18030 or cp1252."
        ) from error
    return codecs.lookup(written.strip()).name


def _detect(sample: bytes, own: str | None, western: str) -> str | None:
    """A language's `own` code page takes the place of those that it could be confused with."""
    older: tuple[str, ...] = (own, "gb18030") if own else (*_EAST_ASIAN, western)
    if own in _SCRIPTS_THAT_GBK_LACKS:
        older = (own,)
    found = chardet.detect(
        sample, include_encodings=_UNICODE + older, no_match_encoding=own, compat_names=False
    )
    # chardet knows Big5 only in its Hong Kong form. Windows writes its own, with other punctuation.
    return "cp950" if found["encoding"] == "big5hkscs" else found["encoding"]
