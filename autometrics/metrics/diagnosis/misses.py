"""The words, characters and kinds of token that a system misses."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from itertools import chain
from typing import NamedTuple

from autometrics.metrics.diagnosis.alignment import Heard
from autometrics.ordering import group_values
from autometrics.text.edits import is_unspaced
from autometrics.text.pinyin import substitution_kinds

KINDS = {"number": "Numbers", "name": "Names", "latin": "Latin letters", "other": "All other words"}
SOUNDS = {"homophone": "Homophones", "tone": "Wrong tones", "syllable": "Other syllables"}
_NUMBER = re.compile(
    r".*\d.*|[〇零一二两三四五六七八九十百千万亿]|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|"
    r"twelve|(thir|four|fif|six|seven|eigh|nine)teen|(twen|thir|for|fif|six|seven|eigh|nine)ty\w*|"
    r"hundred|thousand|[mb]illion"
)
# A capital that does not start a sentence.
_NAME = re.compile(r"(?<=[^\W_]|[,;])\s+(?!I\b)([^\W\d_][\w']+)")


class Rate(NamedTuple):
    """How often something went wrong, out of how often it could have."""

    hits: float
    of: int
    items: list[str]
    """Those in which it did."""
    low: float | None = None
    high: float | None = None

    @property
    def percent(self) -> float:
        return 100 * self.hits / self.of


def tally_tokens(clips: Sequence[Heard]) -> dict[str, Rate]:
    """Of one system's clips, how often each token was missed."""
    said = Counter(chain.from_iterable(clip.tokens[0] for clip in clips))
    return _rates(said, ((token, clip.item) for clip in clips for token in clip.missed))


def tally_kinds(clips: Sequence[Heard]) -> dict[str, Rate]:
    """Of one system's clips, by the keys of KINDS that occur."""
    said, missed = Counter(dict.fromkeys(KINDS, 0)), []
    for clip in clips:
        capitalised = [] if clip.said.isupper() else _NAME.findall(clip.said)
        names = {word.lower() for word in capitalised if word[0].isupper()}
        said.update(_kind(token, names, clip.language) for token in clip.tokens[0])
        missed += [(_kind(token, names, clip.language), clip.item) for token in clip.missed]
    return _rates(said, missed)


def tally_sounds(clips: Sequence[Heard]) -> dict[str, Rate]:
    """Of one system's substitutions in Mandarin, those of each kind in SOUNDS."""
    mandarin = (clip for clip in clips if clip.language == "zh")
    found = [(kind, clip.item) for clip in mandarin for kind in substitution_kinds(*clip.tokens)]
    return _rates(dict.fromkeys(SOUNDS, len(found)), found)


def is_shared(token: str, system: str, tallies: Mapping[str, Mapping[str, Rate]], humans: Set[str]) -> bool:
    """Whether human recordings, or all the other systems, miss it at least half as often."""
    percent = tallies[system][token].percent
    others = {other: its[token] for other, its in tallies.items() if other != system and token in its}
    miss_it = {other for other, rate in others.items() if 2 * rate.percent >= percent}
    return bool(miss_it) and (miss_it == others.keys() or not miss_it.isdisjoint(humans))


def _rates(chances: Mapping[str, int], hits: Iterable[tuple[str, str]]) -> dict[str, Rate]:
    """Each hit is a key of `chances` and an item."""
    items = group_values(hits)
    return {key: Rate(len(items[key]), of, [*dict.fromkeys(items[key])]) for key, of in chances.items() if of}


def _kind(token: str, names: Collection[str], language: str) -> str:
    if _NUMBER.fullmatch(token):
        return "number"
    if is_unspaced(language):
        return "latin" if token.isascii() and token.isalpha() else "other"
    return "name" if token in names else "other"
