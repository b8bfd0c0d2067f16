"""Which of a Mandarin transcript's wrong characters sound wrong."""

import importlib.metadata
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from rapidfuzz.distance import Levenshtein

from autometrics.text.edits import Edits

KINDS = ("homophone", "tone", "syllable")

_HAN = re.compile("[〇\u3400-\u9fff\U00020000-\U000323af]")
_PARTICLES = frozenset("的地得")


class _Token(NamedTuple):
    text: str
    reading: str


@cache
def pinyin_version() -> str:
    """For a recipe's settings. Raise the last number with any change of rule."""
    return f"pypinyin {importlib.metadata.version('pypinyin')}, rule 1"


def read_aloud(tokens: Sequence[str]) -> list[str]:
    """Each character's pinyin in its context, as in hang2, with 5 for no tone. Other tokens stay as words."""
    from pypinyin import Style, lazy_pinyin
    from zhconv import convert

    text = "".join(token if _HAN.fullmatch(token) else "_" for token in tokens)
    # The library's phrases are in simplified characters.
    if len(plain := convert(text, "zh-hans")) == len(text):
        text = plain
    one_by_one: Any = list  # for a run with no readings; the library's annotation leaves this form out
    readings = lazy_pinyin(text, style=Style.TONE3, neutral_tone_with_five=True, errors=one_by_one)
    return [
        token.casefold() if character == "_" else reading
        for token, character, reading in zip(tokens, text, readings, strict=True)
    ]


def substitution_kinds(reference: Sequence[str], hypothesis: Sequence[str]) -> list[str]:
    """One for each that `count_edits` counts. Beside a gap, the most alike in sound are paired."""
    if not reference or list(reference) == list(hypothesis):
        return []
    said, heard = (list(map(_Token, side, read_aloud(side))) for side in (reference, hypothesis))
    chunks = Levenshtein.opcodes(reference, hypothesis)
    runs = [list(run) for is_same, run in groupby(chunks, lambda chunk: chunk.tag == "equal") if not is_same]
    kinds = []
    for first, last in ((run[0], run[-1]) for run in runs):
        kinds += _closest_kinds(said[first.src_start : last.src_end], heard[first.dest_start : last.dest_end])
    return kinds


def count_kinds(reference: Sequence[str], hypothesis: Sequence[str]) -> dict[str, int]:
    counts = Counter(substitution_kinds(reference, hypothesis))
    return {kind: counts[kind] for kind in KINDS}


def without_homophones(edits: Edits, homophones: int) -> Edits:
    """The edits behind the pinyin error rate."""
    return Edits(edits.substitutions - homophones, edits.deletions, edits.insertions, edits.reference_length)


def _kind(one: _Token, other: _Token) -> str:
    # Outside its list of phrases the library reads the particles 地 and 得 as the words for earth and get.
    is_particle = {one.text, other.text} <= _PARTICLES and "de5" in (one.reading, other.reading)
    if one.reading == other.reading or is_particle:
        return "homophone"
    are_characters = _HAN.fullmatch(one.text) and _HAN.fullmatch(other.text)
    return "tone" if are_characters and one.reading[:-1] == other.reading[:-1] else "syllable"


def _closest_kinds(said: Sequence[_Token], heard: Sequence[_Token]) -> list[str]:
    """Pairs each token of the shorter side, in order. The counts of edits are the same for every choice."""
    shorter, longer = sorted((said, heard), key=len)
    spare = len(longer) - len(shorter)
    # costs[i][k] is the least for the first i tokens, with at most k of the longer side passed over.
    costs = [[0] * (spare + 1)]
    for index, token in enumerate(shorter):
        row: list[int] = []
        for passed, before in enumerate(costs[-1]):
            row.append(min([before + KINDS.index(_kind(token, longer[index + passed])), *row[-1:]]))
        costs.append(row)
    kinds = []
    for index in reversed(range(len(shorter))):
        spare = costs[index + 1].index(costs[index + 1][spare])
        kinds.append(_kind(shorter[index], longer[index + spare]))
    return kinds[::-1]
