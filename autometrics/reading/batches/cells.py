"""One row of a table as an item: its texts, tags, prompts and earlier turns."""

import json
import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autometrics.errors import InputError
from autometrics.options import LONGEST_SET
from autometrics.reading.batches.contents import Item, SpeakerPrompt, Turn
from autometrics.reading.batches.files import suffix_of
from autometrics.reading.batches.item_tables import COLUMNS, ItemTable, first_of
from autometrics.reading.embeddings import Embedding, checked_embedding, read_embedding
from autometrics.reading.layouts.texts import RECORDING, SPAN, Embedded
from autometrics.reading.tables.header import column_key
from autometrics.reading.tables.rows import cell_text
from autometrics.text.dialogue import MOST_SPEAKERS, script_turns
from autometrics.text.languages import language_code

_SET_NAMES = ("set", "test_set")
_TURN_COLUMN = re.compile(r"(?:context|turn)_?(\d+)(?:_?(speaker|text|audio))?")
_PROMPT_COLUMN = re.compile(r"prompt_?(audio|wav|text)_?(?:speaker|spk|s)?_?(\d+)")
_TURN_KEYS = {"role": "speaker", "content": "text", "wav": "audio", "audio_path": "audio"}
_SPOKEN_BY = re.compile(r"(\w+(?: \w+)?)(?:: +|：)(.+)", re.DOTALL)


@dataclass
class Cells:
    table: ItemTable
    line: int
    values: dict[str, Any]

    def __getitem__(self, column: str) -> str:
        return cell_text(self.values.get(column))

    def test_set(self) -> str:
        """One that the user states is that of every item, whatever the tables say."""
        name = self.table.sources.options.test_set or first_of(self.values, _SET_NAMES) or self.table.test_set
        if len(name) > LONGEST_SET:
            raise InputError(f"a test set's name may have {LONGEST_SET} characters. Shorten it.")
        return name

    def item(self, key: str) -> Item:
        text, question, speaker = self["text"], self["question"], self["speaker"]
        language = self["language"] or self["language_name"]  # OmniVoice's lists may fill in only one of two
        if not text and not question:
            cure = "Put what is spoken in its 'text' column or field, or name the fields with --columns"
            raise InputError(f"'{key}' has no text. {cure}.")
        turns = self._turns()
        if len(key) > 255 or any(len(name) > 200 for name in (speaker, *(turn.speaker for turn in turns))):
            raise InputError("an id may have 255 characters, and a speaker 200. Shorten it.")
        prompt_text, prompt_audio = self["prompt_text"], self._prompt(key, self.values.get("prompt_audio"))
        prompts = self._speaker_prompts(key)
        if prompts and not script_turns(text):
            if len(prompts) > 1:
                raise InputError(
                    f"'{key}' has prompts for {len(prompts)} speakers, but its text does not say who speaks. "
                    "Start each turn with its speaker, as in [S1]Hello.[S2]Hi."
                )
            if not prompt_audio:  # a monologue in a table of dialogues
                _, prompt_text, prompt_audio = prompts[0]
            prompts = ()
        return Item(
            key=key,
            text=text,
            language=language_code(language) if language else self.table.sources.options.language,
            speaker=speaker,
            prompt_text=prompt_text,
            prompt_audio=prompt_audio,
            speaker_prompts=prompts,
            instruction=self["instruction"],
            prompt_embedding=self._embedding(),
            turns=turns,
            question=question,
            reference=self["reference"],
            tags=self.tags(),
            line=self.line,
            table=self.table.name,
            test_set=self.test_set(),
        )

    def tags(self) -> list[str]:
        """Those in the `tags` cell, and one for each column that has no other meaning."""
        values = self.values if first_of(self.values, _SET_NAMES) else {**self.values, "set": self.test_set()}
        tags = [cell_text(tag) for tag in _as_list(values.get("tags"), "[,;|，；、]")]
        for column, value in values.items():
            is_taken = column in COLUMNS or column in (RECORDING, SPAN) or _TURN_COLUMN.fullmatch(column)
            if is_taken or _PROMPT_COLUMN.fullmatch(column) or isinstance(value, Embedded):
                continue
            if text := cell_text(value):
                tags.append(f"{column}={text}")
        return list(dict.fromkeys(filter(None, tags)))

    def file(self, value: object, role: str, *, needed: bool = False, held: bool = False) -> Path | None:
        """A missing one is an error if it is `needed`, and otherwise a warning unless the study holds it."""
        written = value if isinstance(value, Embedded) else cell_text(value).replace("\\", "/")
        if not written and not isinstance(written, Embedded):
            return None
        found = self.table.sources.find(written, self.table.path, role)
        if found is None and needed:
            raise InputError(f"the {role} '{written}' is missing. Add the file, or correct the path.")
        if found is None and not held:
            self.table.missing[role].append((self.line, written))
        return found

    def _prompt(self, key: str, value: object) -> Path | None:
        """It lies in the row's `base_path`, if there is one."""
        if (folder := self["base_path"]) and not isinstance(value, Embedded) and value:
            value = posixpath.join(folder, cell_text(value))
        held = self.table.sources.held.get(key)
        return self.file(value, "prompt audio", held=held is not None and held.has_prompt)

    def _speaker_prompts(self, key: str) -> tuple[SpeakerPrompt[Path], ...]:
        """From columns such as `prompt_audio_speaker1` and `prompt_text_speaker1`."""
        written: dict[int, dict[str, object]] = defaultdict(dict)
        for column, value in self.values.items():
            if (match := _PROMPT_COLUMN.fullmatch(column)) and (isinstance(value, Embedded) or self[column]):
                written[int(match[2])]["text" if match[1] == "text" else "audio"] = value
        prompts = []
        for speaker, cells in sorted(written.items()):
            if not 1 <= speaker <= MOST_SPEAKERS:
                cure = f"Number the speakers from 1 to {MOST_SPEAKERS}"
                raise InputError(f"has a prompt for speaker {speaker}. {cure}.")
            if audio := self._prompt(key, cells.get("audio")):
                prompts.append(SpeakerPrompt(speaker, cell_text(cells.get("text")), audio))
        return tuple(prompts)

    def _embedding(self) -> Embedding | None:
        if isinstance(value := self.values.get("prompt_embedding"), dict):
            return checked_embedding(value, "the prompt embedding")
        name, read = cell_text(value), self.table.embeddings
        if name and suffix_of(name) != ".json":
            raise InputError(f"the prompt embedding '{name[:80]}' is not a .json file from earwitness embed.")
        path = self.file(name, "prompt embedding")
        if path and path not in read:
            read[path] = read_embedding(path, name)
        return read[path] if path else None

    def _turns(self) -> tuple[Turn[Path], ...]:
        """Those in the `context` cell, and then those in numbered columns."""
        numbered: dict[int, dict[str, object]] = defaultdict(dict)
        for column, value in self.values.items():
            if match := _TURN_COLUMN.fullmatch(column):
                numbered[int(match[1])][match[2] or "text"] = value
        written = [*_as_list(self.values.get("context"), r"\n|\|\|"), *map(numbered.get, sorted(numbered))]
        return tuple(turn for turn in map(self._turn, written) if turn.text or turn.audio)

    def _turn(self, written: object) -> Turn[Path]:
        if not isinstance(written, dict):
            spoken = _SPOKEN_BY.fullmatch(text := cell_text(written))
            return Turn(spoken[1], spoken[2].strip()) if spoken and len(spoken[1]) <= 20 else Turn(text=text)
        fields = {_TURN_KEYS.get(column_key(key), column_key(key)): value for key, value in written.items()}
        if not fields.keys() & {"speaker", "text", "audio"}:
            raise InputError("an earlier turn has neither 'text' nor 'audio'. Give it one or both.")
        audio = self.file(fields.get("audio"), "turn's audio", needed=True)
        return Turn(cell_text(fields.get("speaker")), cell_text(fields.get("text")), audio)


def _as_list(value: object, separator: str) -> list[object]:
    if isinstance(value, str) and re.match(r'\s*\[\s*["{\]]', value):
        try:
            value = json.loads(value)
        except ValueError as error:
            raise InputError(f"a cell starts as a JSON list but is not one ({error}).") from error
    if isinstance(value, list):
        return value
    if isinstance(value, dict):
        return [value]
    return [part for part in re.split(separator, cell_text(value)) if part.strip()]
