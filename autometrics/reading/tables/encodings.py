"""Which encoding some bytes are in. chardet decides, among the candidates listed here."""

import codecs
import itertools
import re
from collections.abc import Iterable

import chardet

from autometrics.errors import InputError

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
