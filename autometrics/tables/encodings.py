"""Which encoding some bytes are in. chardet decides, among the candidates listed here."""

import codecs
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


def encoding_of_text(data: bytes, language: str | None) -> str | None:
    return _detect(data, (*_UNICODE, *_EAST_ASIAN, "cp1252", _WINDOWS.get(language or "", "cp1252")))


def encoding_of_zip_names(names: bytes, language: str | None) -> str | None:
    """macOS writes UTF-8 names without saying so, and Windows writes its DOS code page."""
    dos = "cp866" if _WINDOWS.get(language or "") == "cp1251" else "cp850"
    return _detect(names, ("utf-8", *_EAST_ASIAN, dos))


def stated_encoding(written: str) -> str:
    """The usual name of an encoding that the user named."""
    try:
        "a".encode(written.strip())
    except (LookupError, ValueError) as error:
        raise InputError(
            f"--encoding: {written!r} is not an encoding. Give one such as utf-8, gb18030 or cp1252."
        ) from error
    return codecs.lookup(written.strip()).name


def _detect(data: bytes, candidates: Iterable[str]) -> str | None:
    found = chardet.detect(data, include_encodings=candidates, compat_names=False, no_match_encoding=None)
    # chardet knows Big5 only in its Hong Kong form. Windows writes its own, with other punctuation.
    return "cp950" if found["encoding"] == "big5hkscs" else found["encoding"]
