"""Normalising a text and its transcript, and counting the edits between them."""

import re
import string
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from rapidfuzz.distance import Levenshtein

from autometrics.text.chinese import simplified
from autometrics.text.markup import spoken
from autometrics.text.numerals import number_readings
from autometrics.text.spelling import ARMENIAN_TONES, is_punctuation, lower_case, plain_forms, spoken_letters
from autometrics.text.ways_to_read import (
    alternation_readings,
    closest_readings,
    has_alternations,
    usual_reading,
    without_marks,
)

_UNSPACED = frozenset({"bo", "ja", "km", "lo", "my", "th", "yue", "zh"})
# The languages that Seed-TTS-Eval defines its rules for.
_SEED_LANGUAGES = ("en", "zh")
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


@dataclass(frozen=True)
class Edits:
    substitutions: int
    deletions: int
    insertions: int
    reference_length: int

    @property
    def rate(self) -> float:
        """A percentage, which insertions can take past 100."""
        return 100 * (self.substitutions + self.deletions + self.insertions) / max(self.reference_length, 1)


@dataclass(frozen=True)
class Stretch:
    """A run of the reference, and what was heard in its place. They are equal where there is no error."""

    said: str
    heard: str


def is_unspaced(language: str) -> bool:
    """Whether the language is written with no spaces between words."""
    return language in _UNSPACED


def normalise(text: str, language: str, normaliser: str, *, is_transcript: bool = False) -> str:
    """Words with single spaces between them, by the rules of the seed or the lenient normaliser."""
    if normaliser == "lenient":
        return " ".join(usual_reading(lenient_readings(text, language)).split())
    return normalise_seed(text, language, is_transcript=is_transcript)


def normaliser_version(normaliser: str, language: str) -> dict[str, int]:
    """For a recipe's settings. Raise it with any change of rule; the first version is not stated."""
    if normaliser == "lenient" and language == "en":
        return {"normaliser_version": 3}
    return {} if normaliser != "lenient" and language in _SEED_LANGUAGES else {"normaliser_version": 2}


def tokens_to_compare(
    text: str, transcript: str, language: str, normaliser: str, *, words: bool
) -> tuple[list[str], list[str]]:
    """Both sides normalised, as words or characters. Of a numeral's readings, the closest is taken."""

    def tokenise(normalised: str) -> list[str]:
        return normalised.split() if words else list("".join(normalised.split()))

    def clean(side: str, is_transcript: bool = False) -> str:
        if normaliser == "lenient":
            return lenient_readings(side, language)
        return normalise_seed(without_marks(side), language, is_transcript=is_transcript)

    said = alternation_readings(text, clean) if has_alternations(text) else clean(text)
    return closest_readings(said, clean(transcript, is_transcript=True), tokenise)


def normalise_seed(text: str, language: str, *, is_transcript: bool = False) -> str:
    """Seed-TTS-Eval's rules, quirks included, so that rates compare with published ones."""
    if language == "zh" and is_transcript:
        from zhconv import convert

        text = convert(text, "zh-cn")
    text = text.translate(_seed_punctuation())
    if language not in _SEED_LANGUAGES:
        text = "".join(each for each in text if each == "'" or not is_punctuation(each))
    return " ".join((text if language == "zh" else lower_case(text, language)).split())


@cache
def _seed_punctuation() -> dict[int, int | None]:
    from zhon.hanzi import punctuation

    return str.maketrans("", "", punctuation + string.punctuation.replace("'", ""))


def lenient_readings(text: str, language: str) -> str:
    text = plain_forms(without_marks(text), language)
    if language in ("zh", "yue"):
        text = simplified(text)
    return spoken_letters(number_readings(text, language), language)


def count_edits(reference: Sequence[str], hypothesis: Sequence[str]) -> Edits:
    """By the aligner that jiwer uses, so the counts are the same as jiwer's."""
    edits = [] if reference == hypothesis else Levenshtein.editops(reference, hypothesis).as_list()
    kinds = [edit[0] for edit in edits]
    return Edits(kinds.count("replace"), kinds.count("delete"), kinds.count("insert"), len(reference))


def align(reference: Sequence[str], hypothesis: Sequence[str], *, joiner: str) -> list[Stretch]:
    """The alignment that `count_edits` counts."""
    return [
        Stretch(joiner.join(reference[start:end]), joiner.join(hypothesis[its_start:its_end]))
        for _, start, end, its_start, its_end in Levenshtein.opcodes(reference, hypothesis).as_list()
    ]


def has_words(text: str, language: str) -> bool:
    said = spoken(text)
    return bool(_ALPHANUMERIC.search(said) or plain_words(said, language, lenient=False).split())


def plain_words(text: str, language: str, *, lenient: bool) -> str:
    """With no case or punctuation. `lenient` may give several readings."""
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
