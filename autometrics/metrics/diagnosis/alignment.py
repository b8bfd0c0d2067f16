"""One output as a recogniser heard it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from autometrics.text.edits import Stretch, align, is_unspaced, tokens_to_compare
from autometrics.text.markup import markup_step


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
    output: Any = None
    """For the caller, to find it again."""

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
                last = merged.pop()
                stretch = Stretch(
                    f"{last.said} {stretch.said}".strip(), f"{last.heard} {stretch.heard}".strip()
                )
            merged.append(stretch)
        return merged

    def tokens_against(self, text: str) -> tuple[list[str], list[str]]:
        transcript = markup_step("markup" not in self.settings)(self.details["transcript"])
        normaliser = self.settings.get("normaliser", "seed")
        return tokens_to_compare(
            text, transcript, self.language, normaliser, words=not is_unspaced(self.language)
        )
