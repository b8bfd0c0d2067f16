"""The words, characters and kinds of token that a system misses."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from autometrics.metrics.diagnosis.alignment import Heard
from autometrics.text.edits import is_unspaced
from autometrics.text.pinyin import substitutions

KINDS = {"number": "Numbers", "name": "Names", "latin": "Latin letters", "other": "All other words"}
SOUNDS = {"homophone": "Homophones", "tone": "Wrong tones", "syllable": "Other syllables"}
_NUMBER = re.compile(
    r".*\d.*|[〇零一二两三四五六七八九十百千万亿]|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|"
    r"twelve|(thir|four|fif|six|seven|eigh|nine)teen|(twen|thir|for|fif|six|seven|eigh|nine)ty\w*|"
    r"hundred|thousand|[mb]illion"
)
# A capital that does not start a sentence.
_NAME = re.compile(r"(?<=[^\W_]|[,;])\s+(?!I\b)([^\W\d_][\w']+)")


@dataclass
class Tally:
    """How often a token was to be said, how often it was not heard, and in which clips."""

    said: int = 0
    missed: int = 0
    clips: list[Heard] = field(default_factory=list)

    @property
    def share(self) -> float:
        return self.missed / max(self.said, 1)

    def add(self, clip: Heard, was_missed: bool) -> None:
        self.said += 1
        self.missed += was_missed
        if was_missed and clip not in self.clips[-1:]:
            self.clips.append(clip)


def tally_tokens(clips: Sequence[Heard]) -> dict[Hashable, dict[str, Tally]]:
    """By system and token."""
    tallies: dict[Hashable, dict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))
    for clip in clips:
        for token, was_missed in _fates(clip):
            tallies[clip.system][token].add(clip, was_missed)
    return tallies


def tally_kinds(clips: Sequence[Heard]) -> dict[str, Tally]:
    """Of one system's clips, by the keys of KINDS that occur."""
    tallies: dict[str, Tally] = defaultdict(Tally)
    for clip in clips:
        names = (
            set() if clip.said.isupper() else {w.lower() for w in _NAME.findall(clip.said) if w[0].isupper()}
        )
        for token, was_missed in _fates(clip):
            tallies[_kind(token, names, clip.language)].add(clip, was_missed)
    return {kind: tallies[kind] for kind in KINDS if kind in tallies}


def tally_sounds(clips: Sequence[Heard]) -> dict[str, Tally]:
    """Of one system's substitutions in Mandarin, those of each kind in SOUNDS."""
    found = [
        (clip, each.kind) for clip in clips if clip.language == "zh" for each in substitutions(*clip.tokens)
    ]
    tallies = {kind: Tally() for kind in SOUNDS if found}
    for clip, its_kind in found:
        for kind, tally in tallies.items():
            tally.add(clip, kind == its_kind)
    return tallies


def is_shared(
    token: str, system: Hashable, tallies: dict[Hashable, dict[str, Tally]], humans: Collection[Hashable]
) -> bool:
    """Whether human recordings, or all the other systems, miss it at least half as often."""
    share = tallies[system][token].share
    others = {other: its[token] for other, its in tallies.items() if other != system and token in its}
    miss_it = {other for other, tally in others.items() if 2 * tally.share >= share}
    return bool(miss_it) and (miss_it == others.keys() or not miss_it.isdisjoint(humans))


def _fates(clip: Heard) -> Iterator[tuple[str, bool]]:
    for stretch in clip.stretches:
        for token in stretch.said.split():
            yield token, stretch.said != stretch.heard


def _kind(token: str, names: Collection[str], language: str) -> str:
    if _NUMBER.fullmatch(token):
        return "number"
    if is_unspaced(language):
        return "latin" if token.isascii() and token.isalpha() else "other"
    return "name" if token in names else "other"
