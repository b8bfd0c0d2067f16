"""The files that a table's rows name: prompts, embeddings, earlier turns and outputs."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autometrics.errors import InputError
from autometrics.reading.batches.cells import cell_text, speaker_prompts_written, turn_fields, turns_written
from autometrics.reading.batches.contents import Batch, SpeakerPrompt, Turn
from autometrics.reading.batches.files import suffix_of
from autometrics.reading.batches.places import Places
from autometrics.reading.embeddings import Embedding, checked_embedding, read_embedding
from autometrics.reading.layouts.texts import Embedded
from autometrics.text.dialogue import MOST_SPEAKERS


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
