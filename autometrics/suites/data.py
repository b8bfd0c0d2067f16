"""A benchmark's items, in the one form that every reader gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from autometrics.audio.sound import Sound, decode
from autometrics.errors import InputError


@dataclass(kw_only=True, slots=True)
class BenchItem:
    """Only its reader changes it, as copying each item would double the time to read a corpus."""

    key: str
    language: str
    """Of the response that is wanted."""
    question: str = ""
    reference: str = ""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """Whatever else the prompt or the rule needs, as JSON values."""
    groups: Mapping[str, str] = field(default_factory=dict)
    """The fields that results break down by, besides the language."""
    audio: Path | None = None
    """Scoring needs no input audio, so this file may not exist."""
    span: tuple[float, float] | None = None
    """The start and end in seconds, if the item is part of a longer recording."""
    file_name: str = ""
    """A relative path that no other item shares, for the spoken reply. By default, the key."""
    prediction: str | None = None
    """A response that came inside the data file."""
    was_embedded: bool = False
    """Whether its audio came inside the data file, and was given a file of its own."""

    def sound(self) -> Sound:
        if self.audio is None:
            raise InputError(f"Item {self.key} has no audio.")
        return decode(self.audio, span=self.span)


@dataclass(frozen=True)
class Dataset:
    items: Sequence[BenchItem]
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    """Shown beside every result, such as that the set is model-generated."""
    read_as: Sequence[str] = ()
    """For each file whose layout had to be recognised, one line that says how it was read."""
    listed: Sequence[str] = ()
    """Every key in the data's order, if some are left out of `items`."""
