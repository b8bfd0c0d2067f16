"""A benchmark's items, in the one form that every reader gives, and finding a data set's files."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from autometrics.audio.sound import Sound, decode
from autometrics.errors import InputError

_EXAMPLES = 3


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
    model_generated: bool = False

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


def files_under(folder: Path) -> list[Path]:
    """Sorted, without hidden files. Corpora are often linked into place, so links are followed, once each."""
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        if (real := here.resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        found += [here / name for name in names if not name.startswith(".")]
    return sorted(found)


def audio_root(manifest: Path, written: str) -> Path:
    """The nearest folder, from the manifest's own upwards, in which a relative path of it exists."""
    folders = manifest.absolute().parents
    return next((folder for folder in folders if os.path.lexists(folder / written)), folders[0])


def reply_name(written: str) -> str:
    """The input's path as the name for its spoken reply, or nothing if it would leave the run's folder."""
    path = PurePosixPath(written.replace("\\", "/"))
    return "" if not path.name or path.is_absolute() or ".." in path.parts else path.as_posix()


def left_out(reason: str, names: Sequence[str]) -> list[str]:
    """A warning, if there is anything to warn of."""
    return [f"Left out, because {reason} ({len(names):,}): {', '.join(names[:_EXAMPLES])}"] if names else []
