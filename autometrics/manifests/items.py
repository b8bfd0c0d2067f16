"""Turning the rows of a batch's tables into items."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from autometrics.audio import AUDIO_SUFFIXES
from autometrics.errors import InputError
from autometrics.languages import language_code
from autometrics.layouts.ids import Names
from autometrics.layouts.reading import TextFile
from autometrics.layouts.sets import key_in_study
from autometrics.layouts.texts import ID_NAMES, NO_HINTS, RECORDING, SPAN, TEXT_NAMES, Embedded, Hints, Texts
from autometrics.manifests.cells import cell_tags, cell_text, turn_fields, turns_written
from autometrics.manifests.checkpoints import name_system
from autometrics.manifests.contents import Batch, Item, Turn, some_of
from autometrics.manifests.files import suffix_of
from autometrics.manifests.places import Places
from autometrics.manifests.sources import LONGEST_SET, LONGEST_SYSTEM
from autometrics.scripts import languages_by_script
from autometrics.speaker.embeddings import Embedding, checked_embedding, read_embedding
from autometrics.tables import Columns, Row, TableError

__all__ = ["ItemReader", "has_item_columns", "without_audio_suffix"]

MOST_ROWS = 1_000_000
_COLUMNS = {
    "id": ID_NAMES,
    "text": TEXT_NAMES,
    "language": ("lang", "locale", "语言"),
    "speaker": ("speaker_id", "spk", "voice", "说话人"),
    "prompt_text": ("prompt_transcript", "ref_text"),
    "prompt_audio": ("prompt_wav", "prompt_path", "prompt_speech", "ref_audio", "ref_wav"),
    "prompt_embedding": ("speaker_embedding",),
    "ground_truth": ("ground_truth_audio", "gt_wav", "gt_audio"),
    "context": ("turns", "history", "上下文"),
    "question": (),
    "reference": ("reference_answer", "answer"),
    "tags": ("tag", "标签"),
}
_KNOWN = Columns(_COLUMNS, ["id"])
_SYSTEM_NAMES = ("system", "system_name")
_SET_NAMES = ("set", "test_set")
_TAKE_NAMES = ("take", "seed")
_OF_AN_OUTPUT = (*_SYSTEM_NAMES, *_TAKE_NAMES, "run", "step")
_language_code = cache(language_code)


def without_audio_suffix(name: str) -> str:
    suffix = suffix_of(name)
    return name[: -len(suffix)] if suffix in AUDIO_SUFFIXES else name


def has_item_columns(path: Path) -> bool:
    return ItemReader(Batch(path.parent), {}, None).holds_items(path)


class ItemReader:
    """Fills a batch's items from its tables, and notes every fault on the way."""

    def __init__(
        self,
        batch: Batch,
        files: Mapping[str, Path],
        language: str | None,
        *,
        places: Places | None = None,
        hints: Hints = NO_HINTS,
        known_keys: Collection[str] = (),
        known_prompts: Collection[str] = (),
        test_set: str = "",
        run: str = "",
    ) -> None:
        """`test_set` is that of every item, whatever the tables say."""
        self.ground_truth: dict[str, Path] = {}
        self.inside: dict[str, Path] = {}
        """The audio that rows hold, with no word of a system."""
        self.outputs: dict[str, dict[tuple[str, str], Path]] = defaultdict(dict)
        """By system, then item and take, from tables that list them."""
        self.refused: set[str] = set()
        self.by_position = False
        self._batch, self._files, self._language = batch, files, language
        self._places, self._hints, self._known_keys = places or Places(batch, files), hints, known_keys
        self._known_prompts = known_prompts
        self._stems = {_key(posixpath.basename(name)) for name in files if suffix_of(name) in AUDIO_SUFFIXES}
        self._past_limits: dict[Path, tuple[int | None, str]] = {}
        self._recordings: dict[str, tuple[str, Path]] = {}
        self._embeddings: dict[Path, Embedding] = {}
        self._missing: dict[str, list[tuple[int, str]]] = defaultdict(list)
        self._table, self._set = batch.root, ""
        self._stated_set, self._run = test_set, run
        self._elsewhere: Names | None = None

    def read(self) -> None:
        self.read_tables({self._files[self._batch.table]: ""})

    def read_tables(self, tables: Mapping[Path, str]) -> None:
        """Each table, with the name of its test set."""
        batch = self._batch
        batch.table = ", ".join(map(batch.name_of, tables))
        for table, test_set in tables.items():
            self._table, self._set = table, test_set
            try:
                self._read_table()
            except TableError as error:
                self._note(error)
        if both := [key for key, item in batch.items.items() if item.prompt_audio and item.prompt_embedding]:
            message = f"gives prompt audio and an embedding for {some_of(both)}. The audio is used."
            batch.add_warning(batch.table, message)
        if not batch.items and not self.outputs and not batch.errors:
            batch.add_error(batch.table, "lists no items. Add a row for each one.")

    def regroup(self, sets: Mapping[str, Collection[str]]) -> None:
        """Put the item with each of these keys into other test sets."""
        items = self._batch.items
        moves = {
            key: {key_in_study(name, items[key].id_in_set): name for name in names}
            for key, names in sets.items()
        }
        self._batch.items = {
            new: replace(item, key=new, test_set=name)
            for key, item in items.items()
            for new, name in moves.get(key, {key: item.test_set}).items()
        }

        def moved(by_key: Mapping[str, Any]) -> dict[str, Any]:
            return {new: value for key, value in by_key.items() for new in moves.get(key, [key])}

        self.ground_truth, self.inside = moved(self.ground_truth), moved(self.inside)
        self._recordings = moved(self._recordings)
        for system, outputs in self.outputs.items():
            self.outputs[system] = {
                (new, take): path for (key, take), path in outputs.items() for new in moves.get(key, [key])
            }

    def recordings(self) -> dict[str, Path]:
        """The audio that rows name as their own, with no word of a system."""
        found = {}
        for key, (written, table) in self._recordings.items():
            with suppress(InputError):  # a manifest often names audio where its author had it
                if path := self._places.find(written, table, "audio"):
                    found[key] = path
        return found

    def holds_items(self, path: Path) -> bool:
        """Whether a file that nobody pointed to is a table of items, and not of scores or transcripts."""
        texts, first = self._peek(path)
        if path in self._past_limits:
            return True  # so that reading it names the limit
        if texts and not texts.has_header and not self._hints.columns:
            has_words = bool(re.search(r"[^\W\d_]", first.get("text", "")))
            return has_words and (not texts.is_bare or not self._known_keys)
        return "text" in first or "question" in first or bool(_system_of(first))

    def lists_only_outputs(self, path: Path) -> bool:
        first = self._peek(path)[1]
        return bool(_system_of(first)) and "text" not in first

    def has_own_audio(self, path: Path) -> bool:
        return bool(self._peek(path)[1].get("ground_truth"))

    def keys_of(self, path: Path) -> set[str]:
        with suppress(TableError):
            return {_key(values["id"]) for _, values in self._open(path, quietly=True).rows}
        return set()

    def _peek(self, path: Path) -> tuple[Texts | None, dict[str, Any]]:
        try:
            texts = self._open(path, quietly=True)
            return texts, next(texts.rows, Row(0, {})).values
        except TableError as error:
            if error.is_past_limit:
                self._past_limits[path] = error.line, error.reason
        return None, {}

    def _open(self, path: Path, *, quietly: bool = False) -> Texts:
        if path in self._past_limits:  # finding that out took seconds
            raise TableError(self._batch.name_of(path), *self._past_limits[path])
        return TextFile(
            path,
            _KNOWN,
            self._batch.name_of(path),
            self._hints,
            self._language,
            knows=self._stems.__contains__,
            on_error=(lambda error: None) if quietly else self._note,
            most_rows=MOST_ROWS,
        ).read()

    def _note(self, error: TableError) -> None:
        self._batch.add_error(error.file, error.reason, error.line)

    def _read_table(self) -> None:
        batch, texts, before = self._batch, self._open(self._table), len(self._batch.items)
        self.by_position |= not texts.has_ids
        self._elsewhere = None
        for row in texts.rows:
            try:
                if texts.has_ids or row.values.get("text"):
                    self._add(row, texts)
            except InputError as error:
                batch.add_error(texts.name, str(error), row.line)
        for role, ((line, written), *more) in self._missing.items():
            others = f" So do {len(more):,} more." if more else ""
            batch.add_warning(
                texts.name, f"the {role} '{written}' is missing, so the item goes without it.{others}", line
            )
        self._missing.clear()
        batch.problems.sort(key=lambda problem: (problem.file, problem.line or 0))
        if added := list(batch.items.values())[before:]:
            column = "text" if added[0].text else "question"
            first = added[0].id_in_set
            batch.read_as.append(texts.describe(column, first, added[0].text or added[0].question))
            self._settle_languages([item for item in added if not item.language], texts.name)

    def _settle_languages(self, items: list[Item], table: str) -> None:
        try:
            codes = languages_by_script([item.text or item.question for item in items])
        except InputError as error:
            self._batch.add_error(table, str(error))
            codes = ["und"] * len(items)
        for item, code in zip(items, codes, strict=True):
            self._batch.items[item.key] = replace(item, language=code)

    def _add(self, row: Row, texts: Texts) -> None:
        values = row.values
        system, written = _system_of(values), _key(values["id"])
        if system and values["id"] is values[RECORDING]:
            written = posixpath.basename(written)  # the folder is the system's, not the item's
        if not written:
            raise InputError("has no id. Give it the name of its audio file.")
        key = key_in_study(self._set_of(values), written)
        if system:
            fields = {"system": system, **{name: cell_text(values.get(name)) for name in ("run", "step")}}
            self._add_output(name_system(self._batch, fields, run=self._run), key, row, texts)
        elif earlier := self._batch.items.get(key):
            cure = "Give each item its own"
            if _first_of(values, _TAKE_NAMES):
                cure = "A table of takes needs 'system' and 'audio' columns too"
            place = "" if earlier.table == texts.name else f"{earlier.table}, "
            raise InputError(f"repeats the id '{written}' from {place}line {earlier.line}. {cure}.")
        else:
            self._add_item(key, row, texts)
            if isinstance(recording := values.get(RECORDING), Embedded):
                self.inside[key] = self._places.unpack(recording, self._table)
            elif recording and SPAN not in values:
                self._recordings[key] = recording, self._table

    def _set_of(self, values: Mapping[str, Any]) -> str:
        name = self._stated_set or _first_of(values, _SET_NAMES) or self._set
        if len(name) > LONGEST_SET:
            raise InputError(f"a test set's name may have {LONGEST_SET} characters. Shorten it.")
        return name

    def _add_output(self, system: str, key: str, row: Row, texts: Texts) -> None:
        """Such a table has an item once for each system."""
        line, values = row
        text, earlier = cell_text(values.get("text")), self._batch.items.get(key)
        shared = {
            name: value
            for name, value in values.items()
            if name not in _OF_AN_OUTPUT and value is not values[RECORDING]
        }
        if earlier and text and text != earlier.text:
            raise InputError(f"gives '{key}' other text than line {earlier.line} does. Give it another id.")
        if earlier and earlier.table == texts.name:
            tags = set(self._tags(shared))
            earlier.tags[:] = [tag for tag in earlier.tags if tag in tags]
        elif not earlier and text:
            self._add_item(key, Row(line, shared), texts)
        elif not earlier:
            key = self._known_item(key, is_in_set=bool(self._set_of(values)))
        take = _first_of(values, _TAKE_NAMES)
        if (key, take) in self.outputs.get(system, ()):
            raise InputError(f"gives {system} other audio for '{key}'. Tell them apart in a 'take' column.")
        if len(system) > LONGEST_SYSTEM:
            raise InputError(f"needs a system of at most {LONGEST_SYSTEM} characters.")
        if audio := self._file(values[RECORDING], "audio", line):
            self.outputs[system][key, take] = audio

    def _known_item(self, key: str, *, is_in_set: bool) -> str:
        self._elsewhere = self._elsewhere or Names(
            (one, one) for one in (*self._batch.items, *self._known_keys)
        )
        found = self._elsewhere.only(key)
        if found is None or (is_in_set and "/" in found and found.casefold() != key.casefold()):
            cure = "Add a 'text' column, or give the items with --table"
            if found or self._elsewhere.candidates(key):
                cure = "Name its test set in a 'set' column, or with --set"
            raise InputError(f"'{key}' is no known item. {cure}.")
        return found

    def _tags(self, values: Mapping[str, Any]) -> list[str]:
        is_named_here = bool(_first_of(values, _SET_NAMES))
        return cell_tags(values if is_named_here else {**values, "set": self._set_of(values)}, _COLUMNS)

    def _add_item(self, key: str, row: Row, texts: Texts) -> None:
        line, values = row
        self.refused.add(key)
        text, question, speaker = (cell_text(values.get(name)) for name in ("text", "question", "speaker"))
        if not text and not question:
            cure = "Put what is spoken in its 'text' column or field, or name the fields with --columns"
            raise InputError(f"'{key}' has no text. {cure}.")
        turns = self._turns(values, line)
        if len(key) > 255 or any(len(name) > 200 for name in (speaker, *(turn.speaker for turn in turns))):
            raise InputError("an id may have 255 characters, and a speaker 200. Shorten it.")
        stated = cell_text(values.get("language"))
        self._batch.items[key] = Item(
            key=key,
            text=text,
            language=_language_code(stated) if stated else self._language or "",
            speaker=speaker,
            prompt_text=cell_text(values.get("prompt_text")),
            prompt_audio=self._file(
                values.get("prompt_audio"), "prompt audio", line, held=key in self._known_prompts
            ),
            prompt_embedding=self._embedding(values.get("prompt_embedding"), line),
            turns=turns,
            question=question,
            reference=cell_text(values.get("reference")),
            tags=self._tags(values),
            line=line,
            table=texts.name,
            test_set=self._set_of(values),
        )
        if truth := self._file(values.get("ground_truth"), "ground truth", line):
            self.ground_truth[key] = truth
        self.refused.discard(key)

    def _file(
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

    def _embedding(self, value: object, line: int) -> Embedding | None:
        if isinstance(value, dict):
            return checked_embedding(value, "the prompt embedding")
        name = cell_text(value)
        if name and suffix_of(name) != ".json":
            raise InputError(f"the prompt embedding '{name[:80]}' is not a .json file from earwitness embed.")
        path = self._file(name, "prompt embedding", line)
        if path and path not in self._embeddings:
            self._embeddings[path] = read_embedding(path, name)
        return self._embeddings[path] if path else None

    def _turns(self, values: Mapping[str, Any], line: int) -> tuple[Turn, ...]:
        turns = []
        for fields in map(turn_fields, turns_written(values)):
            audio = self._file(fields.get("audio"), "turn's audio", line, needed=True)
            turn = Turn(cell_text(fields.get("speaker")), cell_text(fields.get("text")), audio)
            if turn.text or turn.audio:
                turns.append(turn)
        return tuple(turns)


def _key(value: object) -> str:
    return without_audio_suffix(cell_text(value).replace("\\", "/"))


def _system_of(values: Mapping[str, Any]) -> str:
    """For a row that names both a system and its audio."""
    return _first_of(values, _SYSTEM_NAMES) if RECORDING in values else ""


def _first_of(values: Mapping[str, Any], columns: Collection[str]) -> str:
    return next(filter(None, (cell_text(values.get(name)) for name in columns)), "")
