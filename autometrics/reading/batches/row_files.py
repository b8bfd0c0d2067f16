"""Finding the files that a table's rows name: prompts, embeddings, earlier turns and outputs."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from autometrics.audio.sound import AudioError, decode
from autometrics.errors import InputError
from autometrics.reading.batches.cells import speaker_prompts_written, turn_fields, turns_written
from autometrics.reading.batches.contents import Batch, SpeakerPrompt, Turn
from autometrics.reading.batches.files import Limits, suffix_of
from autometrics.reading.embeddings import Embedding, checked_embedding, read_embedding
from autometrics.reading.layouts.texts import Embedded
from autometrics.reading.tables.rows import cell_text
from autometrics.text.dialogue import MOST_SPEAKERS

# Manifests round a recording's length, in seconds.
_ROUNDING = 0.02


class Places:
    """A path starts from its table's folder or, as in Kaldi's recipes, from one above it."""

    def __init__(
        self, batch: Batch, files: Mapping[str, Path], *, may_leave: bool, scratch: Path, limits: Limits
    ) -> None:
        self._batch, self._files, self._may_leave = batch, files, may_leave
        self._scratch, self._limits = scratch, limits
        self._any_case = {name.casefold(): path for name, path in files.items()}
        self._unpacked_bytes = 0

    def find(self, written: str, table: Path, role: str) -> Path | None:
        if isinstance(written, Embedded):
            return self.unpack(written, table)
        written, root = written.replace("\\", "/"), self._batch.root
        if self._may_leave:
            written = os.path.expanduser(written)  # noqa: PTH111 - Path's own raises for an unknown user
            starts = [table.parent, root, *table.parent.parents, Path.cwd()]
        else:
            if self._name(table.parent / written) is None or re.match(r"\w+:/", written):
                cure = "Put the file inside, and write its path from the table's folder"
                raise InputError(f"the {role} '{written}' leaves the batch. {cure}.")
            starts = [folder for folder in table.parents if folder.is_relative_to(root)]
        for start in starts:
            name = self._name(start / written) or ""
            if found := self._files.get(name) or self._any_case.get(name.casefold()):
                return found
            if self._may_leave and os.path.isfile(start / written):  # noqa: PTH113 - never raises
                real = (start / written).resolve()
                self._limits.check_file(written, real.stat().st_size)
                return self._by_target.get(real, start / written)
        return self._by_ending(written)

    def _name(self, path: Path) -> str | None:
        tidy, root = os.path.normpath(path), str(self._batch.root).rstrip("/")
        return tidy.removeprefix(f"{root}/") if tidy.startswith(f"{root}/") else None

    def _by_ending(self, written: str) -> Path | None:
        """The one file in a corpus's own folders, such as 61/70968/, wherever in the batch that corpus is."""
        if written.count("/") < 2:
            return None
        named = self._by_base_name[written.rpartition("/")[2]]
        fitting = [name for name in named if name.endswith(f"/{written}")]
        return self._files[fitting[0]] if len(fitting) == 1 else None

    @cached_property
    def _by_base_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self._files:
            names[name.rpartition("/")[2]].append(name)
        return names

    @cached_property
    def _by_target(self) -> dict[Path, Path]:
        return {path.resolve(): path for path in self._files.values()}

    def cut(self, recording: Path, span: Sequence[float]) -> Path:
        """A file that holds only this stretch."""
        start, end = span
        name = self._batch.name_of(recording)
        try:
            sound = decode(recording, span=(start, end + _ROUNDING))
        except AudioError as error:
            raise InputError(f"'{name}' from {start:g} s {error}. Correct the times or the file.") from error
        if not start and sound.seconds < end + _ROUNDING / 2:
            return recording
        wav = replace(sound, samples=sound.samples[: round((end - start) * sound.rate)]).to_wav()
        return self.unpack(Embedded(f"from {start:g} s.wav", wav), recording)

    def unpack(self, audio: Embedded, table: Path) -> Path:
        names = self._batch.names
        path = self._scratch / f"{len(names)}{audio.suffix}"
        name = f"{self._batch.name_of(table)}: {audio or 'audio'} (clip {len(names) + 1})"
        self._unpacked_bytes += len(audio.data)
        self._limits.check_file(name, len(audio.data))
        self._limits.check_batch(files=len(names), size=self._unpacked_bytes)
        path.write_bytes(audio.data)
        names[path] = name
        return path


class RowFiles:
    def __init__(self, places: Places, table: Path) -> None:
        self._places, self._table = places, table
        self._embeddings: dict[Path, Embedding] = {}
        self._missing: dict[str, list[tuple[int, str]]] = defaultdict(list)

    def file(
        self, value: object, role: str, line: int, *, needed: bool = False, held: bool = False
    ) -> Path | None:
        written = value if isinstance(value, Embedded) else cell_text(value).replace("\\", "/")
        if not written and not isinstance(written, Embedded):
            return None
        found = self._places.find(written, self._table, role)
        if found is None and needed:
            raise InputError(f"the {role} '{written}' is missing. Add the file, or correct the path.")
        if found is None and not held:
            self._missing[role].append((line, written))
        return found

    def prompt(self, value: object, values: Mapping[str, Any], line: int, *, held: bool) -> Path | None:
        """It lies in the row's `base_path`, if there is one."""
        if (folder := cell_text(values.get("base_path"))) and not isinstance(value, Embedded) and value:
            value = posixpath.join(folder, cell_text(value))
        return self.file(value, "prompt audio", line, held=held)

    def speaker_prompts(
        self, values: Mapping[str, Any], line: int, *, held: bool
    ) -> tuple[SpeakerPrompt, ...]:
        prompts = []
        for speaker, cells in speaker_prompts_written(values).items():
            if not 1 <= speaker <= MOST_SPEAKERS:
                raise InputError(
                    f"has a prompt for speaker {speaker}. Number the speakers from 1 to {MOST_SPEAKERS}."
                )
            if audio := self.prompt(cells.get("audio"), values, line, held=held):
                prompts.append(SpeakerPrompt(speaker, cell_text(cells.get("text")), audio))
        return tuple(prompts)

    def embedding(self, value: object, line: int) -> Embedding | None:
        if isinstance(value, dict):
            return checked_embedding(value, "the prompt embedding")
        name = cell_text(value)
        if name and suffix_of(name) != ".json":
            raise InputError(f"the prompt embedding '{name[:80]}' is not a .json file from earwitness embed.")
        path = self.file(name, "prompt embedding", line)
        if path and path not in self._embeddings:
            self._embeddings[path] = read_embedding(path, name)
        return self._embeddings[path] if path else None

    def turns(self, values: Mapping[str, Any], line: int) -> tuple[Turn, ...]:
        turns = []
        for fields in map(turn_fields, turns_written(values)):
            audio = self.file(fields.get("audio"), "turn's audio", line, needed=True)
            turn = Turn(cell_text(fields.get("speaker")), cell_text(fields.get("text")), audio)
            if turn.text or turn.audio:
                turns.append(turn)
        return tuple(turns)

    def warn_of_missing(self, batch: Batch, table: str) -> None:
        """Once for each role, however many rows lack it."""
        for role, ((line, written), *more) in self._missing.items():
            others = f" So do {len(more):,} more." if more else ""
            batch.add_warning(
                table, f"the {role} '{written}' is missing, so the item goes without it.{others}", line
            )
