"""What a batch is read from: its files, what the user says of them, and what the study has already."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from autometrics.audio.sound import AUDIO_SUFFIXES, AudioError, decode
from autometrics.errors import InputError
from autometrics.options import BatchOptions
from autometrics.ordering import group_values
from autometrics.reading.batches.contents import Batch
from autometrics.reading.batches.files import LIMITS, suffix_of, without_audio_suffix
from autometrics.reading.layouts.texts import Embedded
from autometrics.reading.patterns import Pattern, item_pattern
from autometrics.reading.tables.rows import cell_text

# Manifests round a recording's length, in seconds.
_ROUNDING = 0.02


class Held(NamedTuple):
    """An item that the study has."""

    test_set: str
    text: str
    has_prompt: bool


class AudioFile(NamedTuple):
    """One that may be an output, with what a pattern finds in its name, and the item that it answers."""

    name: str
    path: Path
    fields: Mapping[str, str] = {}
    key: str | None = None

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]


@dataclass
class Sources:
    """As given to `open_batch`. `files` are by their path in the batch, and `clips` is a scratch folder."""

    batch: Batch
    files: Mapping[str, Path]
    options: BatchOptions
    held: Mapping[str, Held]
    usual_language: str
    may_leave: bool
    clips: Path
    _unpacked_bytes: int = 0

    @cached_property
    def audio(self) -> list[AudioFile]:
        return audio_among(self.files)

    @cached_property
    def audio_stems(self) -> set[str]:
        return {key_of(file.name.rpartition("/")[2]) for file in self.audio}

    @cached_property
    def pattern(self) -> Pattern | None:
        return item_pattern(self.options.pattern) if self.options.pattern else None

    def expected(self) -> dict[str, str]:
        """The test set of each item that outputs should answer."""
        return {key: item.test_set for key, item in (self.batch.items or self.held).items()}

    def find(self, written: str, table: Path, role: str) -> Path | None:
        """A path starts from its table's folder or, as in Kaldi's recipes, from one above it."""
        if isinstance(written, Embedded):
            return self.unpack(written, table)
        written, root = written.replace("\\", "/"), self.batch.root
        if self.may_leave:
            written = os.path.expanduser(written)  # noqa: PTH111 - Path's own raises for an unknown user
            starts = [table.parent, root, *table.parent.parents, Path.cwd()]
        else:
            if self._name(table.parent / written) is None or re.match(r"\w+:/", written):
                cure = "Put the file inside, and write its path from the table's folder"
                raise InputError(f"the {role} '{written}' leaves the batch. {cure}.")
            starts = [folder for folder in table.parents if folder.is_relative_to(root)]
        for start in starts:
            name = self._name(start / written) or ""
            if found := self.files.get(name) or self._in_any_case.get(name.casefold()):
                return found
            if self.may_leave and os.path.isfile(start / written):  # noqa: PTH113 - never raises
                real = (start / written).resolve()
                LIMITS.check_file(written, real.stat().st_size)
                return self._by_target.get(real, start / written)
        return self.by_ending(written) if written.count("/") > 1 else None

    def _name(self, path: Path) -> str | None:
        tidy, root = os.path.normpath(path), str(self.batch.root).rstrip("/")
        return tidy.removeprefix(f"{root}/") if tidy.startswith(f"{root}/") else None

    def by_ending(self, written: str) -> Path | None:
        """The one file whose path ends so, as a corpus's own 61/70968/a.flac does wherever that corpus is."""
        named = self._by_base_name[written.rpartition("/")[2]]
        fitting = [name for name in named if f"/{name}".endswith(f"/{written}")]
        return self.files[fitting[0]] if len(fitting) == 1 else None

    @cached_property
    def _in_any_case(self) -> dict[str, Path]:
        return {name.casefold(): path for name, path in self.files.items()}

    @cached_property
    def _by_base_name(self) -> dict[str, list[str]]:
        return group_values((name.rpartition("/")[2], name) for name in self.files)

    @cached_property
    def _by_target(self) -> dict[Path, Path]:
        return {path.resolve(): path for path in self.files.values()}

    def cut(self, recording: Path, span: Sequence[float]) -> Path:
        """A file that holds only this stretch."""
        start, end = span
        name = self.batch.name_of(recording)
        try:
            sound = decode(recording, span=(start, end + _ROUNDING))
        except AudioError as error:
            raise InputError(f"'{name}' from {start:g} s {error}. Correct the times or the file.") from error
        if not start and sound.seconds < end + _ROUNDING / 2:
            return recording
        wav = replace(sound, samples=sound.samples[: round((end - start) * sound.rate)]).to_wav()
        return self.unpack(Embedded(f"from {start:g} s.wav", wav), recording)

    def unpack(self, audio: Embedded, table: Path) -> Path:
        names = self.batch.names
        path = self.clips / f"{len(names)}{audio.suffix}"
        name = f"{self.batch.name_of(table)}: {audio or 'audio'} (clip {len(names) + 1})"
        self._unpacked_bytes += len(audio.data)
        LIMITS.check_file(name, len(audio.data))
        LIMITS.check_batch(files=len(names), size=self._unpacked_bytes)
        path.write_bytes(audio.data)
        names[path] = name
        return path


def key_of(value: object) -> str:
    return without_audio_suffix(cell_text(value).replace("\\", "/"))


def audio_among(files: Mapping[str, Path]) -> list[AudioFile]:
    return [AudioFile(name, path) for name, path in files.items() if suffix_of(name) in AUDIO_SUFFIXES]


def matching(pattern: Pattern | None, files: list[AudioFile], under: str | None = None) -> list[AudioFile]:
    """Those whose path fits, with or without its suffix: its end, or all of it `under` a folder."""
    if pattern is None:
        return files
    match, matched = pattern.match_ending if under is None else pattern.match, []
    for file in files:
        name = file.name.removeprefix(under or "")
        if fields := match(without_audio_suffix(name)) or match(name):
            matched.append(file._replace(fields=fields))
    return matched
