"""The units in which a recognition benchmark counts errors."""

import re
import string
import unicodedata

from autometrics.text.edits import is_unspaced, lenient_readings
from autometrics.text.markup import spoken
from autometrics.text.spelling import ARMENIAN_TONES, is_punctuation, lower_case
from autometrics.text.ways_to_read import without_marks

# With accents, digits and the full-width forms that Chinese corpora use.
_LATIN = "a-z0-9à-öø-ɏａ-ｚ０-９"
_LATIN_WORD_OR_CHARACTER = re.compile(rf"[{_LATIN}']+|\S")
# An apostrophe is spelling, as in boys' and 'em, unless it is one of a pair or touches no word.
_LETTER = f"{_LATIN}\u0370-\u05ff"
_QUOTATION = re.compile(rf"(?<![{_LETTER}])'(.+?)'(?![{_LETTER}])")
_BARE = re.compile("[A-Za-z0-9 ]*")
_ALPHANUMERIC = re.compile("[A-Za-z0-9]")
_MARK = re.compile(r"[^a-z0-9\s']")
_LONE_APOSTROPHE = re.compile(rf"(?<![{_LETTER}])'(?![{_LETTER}])")


def has_words(text: str, language: str) -> bool:
    said = spoken(text)
    return bool(_ALPHANUMERIC.search(said) or cleaned(said, language, lenient=False).split())


def cleaned(text: str, language: str, *, lenient: bool) -> str:
    """With `lenient`, it may have several readings."""
    if lenient:
        return lenient_readings(text, language)
    if _BARE.fullmatch(text):
        return lower_case(text, language)
    lowered = lower_case(unicodedata.normalize("NFC", without_marks(text)), language)
    lowered = lowered.replace("’", "'").replace("‘", "'")
    spaced = _MARK.sub(lambda mark: _replacement(mark[0]), lowered)
    return _LONE_APOSTROPHE.sub(" ", _QUOTATION.sub(r" \1 ", spaced))


def split_tokens(text: str, language: str) -> list[str]:
    return _LATIN_WORD_OR_CHARACTER.findall(text) if is_unspaced(language) else text.split()


def _replacement(mark: str) -> str:
    if unicodedata.category(mark) == "Cf" or mark in ARMENIAN_TONES:  # invisible, or inside a word
        return ""
    return " " if is_punctuation(mark) or mark in f"{string.punctuation}～" else mark
