"""Which of a Mandarin transcript's wrong characters sound wrong."""

import importlib.metadata
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from rapidfuzz.distance import Levenshtein

from autometrics.text.edits import Edits

KINDS = ("homophone", "tone", "syllable")

_HAN = re.compile("[〇\u3400-\u9fff\U00020000-\U000323af]")
_PARTICLES = frozenset("的地得")


class Substitution(NamedTuple):
    """`place` counts the reference's tokens. `kind` is one of `KINDS`."""

    place: int
    said: str
    heard: str
    kind: str


class _Token(NamedTuple):
    place: int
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


def substitutions(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Substitution]:
    """As many as `count_edits` counts. Beside a gap, the characters that sound most alike are paired."""
    if not reference or list(reference) == list(hypothesis):
        return []
    said, heard = (
        [_Token(place, *both) for place, both in enumerate(zip(side, read_aloud(side), strict=True))]
        for side in (reference, hypothesis)
    )
    chunks = Levenshtein.opcodes(reference, hypothesis)
    runs = [list(run) for is_same, run in groupby(chunks, lambda chunk: chunk.tag == "equal") if not is_same]
    pairs: list[tuple[_Token, _Token]] = []
    for first, last in ((run[0], run[-1]) for run in runs):
        pairs += _closest_pairs(said[first.src_start : last.src_end], heard[first.dest_start : last.dest_end])
    return [Substitution(one.place, one.text, other.text, _kind(one, other)) for one, other in pairs]


def count_kinds(reference: Sequence[str], hypothesis: Sequence[str]) -> dict[str, int]:
    counts = Counter(each.kind for each in substitutions(reference, hypothesis))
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


def _closest_pairs(said: Sequence[_Token], heard: Sequence[_Token]) -> Iterator[tuple[_Token, _Token]]:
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
    pairs = []
    for index in reversed(range(len(shorter))):
        spare = costs[index + 1].index(costs[index + 1][spare])
        pairs.append((shorter[index], longer[index + spare]))
    return (pair if shorter is said else pair[::-1] for pair in reversed(pairs))
