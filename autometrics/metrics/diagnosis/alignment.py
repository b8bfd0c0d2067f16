"""An output as the models heard it: where each part of its text lies, and which tokens were missed."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypedDict

from autometrics.text.dialogue import Sentence, sentences
from autometrics.text.edits import Stretch, align, is_unspaced, normalise, tokens_to_compare
from autometrics.text.markup import markup_step, spoken

# Where several have details, the first is read. `ss` has no windows for a clip within its model's limit.
VOICE_METRICS = ("ss_worst", "speaker_accuracy", "ss", "cpwer")
# About ten seconds of speech, at which a long turn is cut.
_PART_WORDS, _PART_CHARACTERS = 25, 40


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
        by_word = not is_unspaced(self.language)
        return tokens_to_compare(text, transcript, self.language, normaliser, words=by_word)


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
