"""An output as the models heard it: where each part of its text lies, and which tokens were missed."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, TypedDict

from autometrics.ordering import group_values
from autometrics.text.dialogue import Sentence, sentences
from autometrics.text.edits import Stretch, align, is_unspaced, normalise, tokens_to_compare
from autometrics.text.markup import markup_step, spoken
from autometrics.text.pinyin import substitution_kinds

# Where several have details, the first is read. `ss` has no windows for a clip within its model's limit.
VOICE_METRICS = ("ss_worst", "speaker_accuracy", "ss", "cpwer")
# About ten seconds of speech, at which a long turn is cut.
_PART_WORDS, _PART_CHARACTERS = 25, 40
KINDS = {"number": "Numbers", "name": "Names", "latin": "Latin letters", "other": "All other words"}
SOUNDS = {"homophone": "Homophones", "tone": "Wrong tones", "syllable": "Other syllables"}
_NUMBER = re.compile(
    r".*\d.*|[〇零一二两三四五六七八九十百千万亿]|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|"
    r"twelve|(thir|four|fif|six|seven|eigh|nine)teen|(twen|thir|for|fif|six|seven|eigh|nine)ty\w*|"
    r"hundred|thousand|[mb]illion"
)
# A capital that does not start a sentence.
_NAME = re.compile(r"(?<=[^\W_]|[,;])\s+(?!I\b)([^\W\d_][\w']+)")


class Turn(TypedDict, total=False):
    """A turn, or a part of a long one. A window of one speaker's speech has only its times and its value."""

    turn: int
    speaker: int
    words: int
    start: float
    """The times are absent if it was not found."""
    end: float
    voice: int
    """The speaker whose prompt is nearest. This and the cosines are absent if it is too short to tell."""
    value: float
    """The cosine with its own speaker's prompt."""
    nearest: float


def voice_turns(details: Mapping[str, Mapping[str, Any]]) -> list[Turn]:
    """From one output's details by metric. Empty if it is neither a dialogue nor long."""
    lists = (details.get(key, {}).get(name) for key in VOICE_METRICS for name in ("turns", "windows"))
    return next((each for each in lists if isinstance(each, list) and each), [])


@dataclass(frozen=True, eq=False)
class Heard:
    """`details` and `settings` are those of its CER or WER, and of that score's recipe."""

    system: Any
    item: Any
    language: str
    text: str
    details: Mapping[str, Any]
    settings: Mapping[str, Any]
    prompt_text: str = ""
    voices: Sequence[Turn] = ()
    """As `voice_turns` gives them, where a speaker metric scored it too."""

    @property
    def transcript(self) -> str:
        """With any passages that the recogniser left out at first. They are not the system's fault."""
        return str(self.details.get("transcript_heard_again", self.details["transcript"]))

    @cached_property
    def said(self) -> str:
        return markup_step("markup" not in self.settings)(self.text)

    @cached_property
    def tokens(self) -> tuple[list[str], list[str]]:
        """The text's and the transcript's: words, or characters where a language has no spaces."""
        return self.tokens_against(self.said)

    @cached_property
    def stretches(self) -> list[Stretch]:
        """Tokens are joined by spaces, and neighbouring errors are one stretch."""
        reference, transcript = self.tokens
        if reference == transcript or not reference:
            return [Stretch(" ".join(reference), " ".join(transcript))]
        merged: list[Stretch] = []
        for stretch in align(reference, transcript, joiner=" "):
            if merged and stretch.said != stretch.heard and merged[-1].said != merged[-1].heard:
                stretch = joined([merged.pop(), stretch])
            merged.append(stretch)
        return merged

    @property
    def missed(self) -> list[str]:
        """The text's tokens that were not heard."""
        return [token for each in self.stretches if each.said != each.heard for token in each.said.split()]

    def tokens_against(self, text: str) -> tuple[list[str], list[str]]:
        transcript = markup_step("markup" not in self.settings)(self.transcript)
        normaliser = self.settings.get("normaliser", "seed")
        return tokens_to_compare(
            text, transcript, self.language, normaliser, words=not is_unspaced(self.language)
        )


def joined(stretches: Sequence[Stretch]) -> Stretch:
    said, heard = " ".join(each.said for each in stretches), " ".join(each.heard for each in stretches)
    return Stretch(said.strip(), heard.strip())


def plain_tokens(text: str, language: str) -> list[str]:
    """Words, or characters where a language has no spaces. Numerals are spelt out, as they take as long."""
    words = normalise(spoken(text), language, "lenient").split()
    return list("".join(words)) if is_unspaced(language) else words


def find_parts(parts: Sequence[str], heard: Sequence[str], language: str) -> list[range]:
    """For each part of a text, the places in `heard` from its first aligned word to its last.

    A part that has a partner, right or wrong, for under half its words was not found: its range is empty."""
    tokens = {each: plain_tokens(each, language) for each in {*parts, *heard}}
    owners = iter([number for number, part in enumerate(parts) for _ in tokens[part]])
    places = iter([place for place, word in enumerate(heard) for _ in tokens[word]])
    reference, transcript = ([token for each in side for token in tokens[each]] for side in (parts, heard))
    partners: list[list[int]] = [[] for _ in parts]
    for stretch in align(reference, transcript, joiner=" ") if reference else ():
        said = [next(owners) for _ in stretch.said.split()]
        for owner, place in zip(said, [next(places) for _ in stretch.heard.split()], strict=False):
            partners[owner].append(place)
    return [
        range(own[0], own[-1] + 1) if own and 2 * len(own) >= len(tokens[part]) else range(0)
        for part, own in zip(parts, partners, strict=True)
    ]


def script_parts(text: str, language: str) -> list[Sentence]:
    """Its turns, with the long ones cut at their sentences.

    They depend on the script alone, so they are the same for every system."""
    size, parts = _PART_CHARACTERS if is_unspaced(language) else _PART_WORDS, []
    for (turn, speaker), own in itertools.groupby(sentences(text), key=lambda sentence: sentence[:2]):
        texts = [sentence.text for sentence in own]
        lengths = [len(plain_tokens(each, language)) for each in texts]
        start = 0
        for end in range(1, len(texts) + 1):
            taken, left = sum(lengths[start:end]), sum(lengths[end:])
            if taken and (end == len(texts) or (taken >= size and 2 * left >= size)):
                parts.append(Sentence(turn, speaker, " ".join(texts[start:end])))
                start = end
    return parts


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
