"""Turning the rows of a batch's tables into items."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from autometrics.errors import InputError
from autometrics.options import LONGEST_SET, LONGEST_SYSTEM
from autometrics.reading.batches.cells import cell_tags
from autometrics.reading.batches.contents import Batch, Item, some_of
from autometrics.reading.batches.item_tables import (
    COLUMNS,
    SYSTEM_NAMES,
    ItemTables,
    first_of,
    key_of,
    system_of,
)
from autometrics.reading.batches.row_files import Places, RowFiles
from autometrics.reading.batches.sources import Sources
from autometrics.reading.batches.systems import name_system
from autometrics.reading.layouts.ids import Names, stretch_of
from autometrics.reading.layouts.sets import key_in_study, names_around
from autometrics.reading.layouts.texts import RECORDING, SPAN, Embedded, Texts
from autometrics.reading.tables.rows import Row, cell_text
from autometrics.reading.tables.text import TableError
from autometrics.text.dialogue import script_turns
from autometrics.text.languages import language_code, language_in_names, language_note, languages_of

_SET_NAMES = ("set", "test_set")
_TAKE_NAMES = ("take", "seed")
_OF_AN_OUTPUT = (*SYSTEM_NAMES, *_TAKE_NAMES, "run", "step")


class _Recording(NamedTuple):
    written: str
    table: Path
    span: Sequence[float] | None


class ItemReader:
    """Fills a batch's items from its tables, and notes every fault on the way."""

    def __init__(
        self,
        batch: Batch,
        files: Mapping[str, Path],
        language: str | None,
        *,
        places: Places,
        sources: Sources,
        known_keys: Collection[str],
        known_prompts: Collection[str],
        usual_language: str,
    ) -> None:
        """The test set of `sources` is that of every item, whatever the tables say."""
        self.ground_truth: dict[str, Path] = {}
        self.inside: dict[str, Path] = {}
        """The audio that rows hold, with no word of a system."""
        self.outputs: dict[str, dict[tuple[str, str], Path]] = defaultdict(dict)
        """By system, then item and take, from tables that list them."""
        self.refused: set[str] = set()
        self.by_position = False
        self._batch, self._files, self._language = batch, files, language
        self._places, self._known_keys = places, known_keys
        self._named = RowFiles(self._places, batch.root)
        self.tables = ItemTables(
            batch, files, language or usual_language, sources.hints, knows_items=bool(known_keys)
        )
        self._known_prompts = known_prompts
        self._recordings: dict[str, _Recording] = {}
        self._table, self._set = batch.root, ""
        self._stated_set, self._run, self._usual_language = sources.test_set, sources.run, usual_language
        self._elsewhere: Names | None = None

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

    def recordings(self, *, of_stretches: bool = False) -> dict[str, Path]:
        """The audio that rows name as their own, with no word of a system."""
        found = {}
        for key, (written, table, span) in self._recordings.items():
            with suppress(InputError):  # a manifest often names audio where its author had it
                if (span or not of_stretches) and (path := self._places.find(written, table, "audio")):
                    found[key] = path
        return found

    def long_recordings(self) -> set[Path]:
        """Those that hold several items, and so are no output, whatever they are called."""
        stretches = self.recordings(of_stretches=True).items()
        return {path for key, path in stretches if (self._recordings[key].span or [0])[0]}

    def cut_stretches(self) -> None:
        """Where an item's output is a recording of which its row names a part, keep that part."""
        for key, whole in self.recordings(of_stretches=True).items():
            for outputs in self._batch.systems.values():
                if outputs.get(key) == whole and (span := self._recordings[key].span):
                    try:
                        outputs[key] = self._places.cut(whole, span)
                    except InputError as error:
                        item = self._batch.items[key]
                        self._batch.add_error(item.table, str(error), item.line)

    def _note(self, error: TableError) -> None:
        self._batch.add_error(error.file, error.reason, error.line)

    def _read_table(self) -> None:
        batch, texts, before = self._batch, self.tables.open(self._table, self._note), len(self._batch.items)
        self.by_position |= not texts.has_ids
        self._elsewhere, self._named = None, RowFiles(self._places, self._table)
        for row in texts.rows:
            try:
                if texts.has_ids or row.values.get("text"):
                    self._add(row, texts)
            except InputError as error:
                batch.add_error(texts.name, str(error), row.line)
        self._named.warn_of_missing(batch, texts.name)
        batch.problems.sort(key=lambda problem: (problem.file, problem.line or 0))
        if added := list(batch.items.values())[before:]:
            column = "text" if added[0].text else "question"
            first = added[0].id_in_set
            batch.read_as.append(texts.describe(column, first, added[0].text or added[0].question))
            self._settle_languages([item for item in added if not item.language], texts.name)

    def _settle_languages(self, items: list[Item], table: str) -> None:
        """Each test set has its own."""
        batch, by_set = self._batch, defaultdict(list)
        for item in items:
            by_set[item.test_set].append(item)
        for test_set, its in by_set.items():
            named = language_in_names([test_set, *names_around(self._table), batch.name])
            try:
                codes = languages_of(
                    [item.text or item.question for item in its], named or self._usual_language
                )
            except InputError as error:
                batch.add_error(table, str(error))
                codes = ["und"] * len(its)
            batch.read_as += [f"{test_set or table}: {note}" for note in language_note(codes)]
            for item, code in zip(its, codes, strict=True):
                batch.items[item.key] = replace(item, language=code)

    def _add(self, row: Row, texts: Texts) -> None:
        values = row.values
        system, written = system_of(values), key_of(values["id"])
        if system and stretch_of(written)[0] == key_of(values[RECORDING]):
            written = posixpath.basename(written)  # the folder is the system's, not the item's
        if not written:
            raise InputError("has no id. Give it the name of its audio file.")
        key = key_in_study(self._set_of(values), written)
        if system:
            fields = {"system": system, **{name: cell_text(values.get(name)) for name in ("run", "step")}}
            self._add_output(name_system(self._batch, fields, run=self._run), key, row, texts)
        elif earlier := self._batch.items.get(key):
            cure = "Give each item its own"
            if first_of(values, _TAKE_NAMES):
                cure = "A table of takes needs 'system' and 'audio' columns too"
            place = "" if earlier.table == texts.name else f"{earlier.table}, "
            raise InputError(f"repeats the id '{written}' from {place}line {earlier.line}. {cure}.")
        else:
            self._add_item(key, row, texts)
            if isinstance(recording := values.get(RECORDING), Embedded):
                self.inside[key] = self._places.unpack(recording, self._table)
            elif recording:
                self._recordings[key] = _Recording(recording, self._table, values.get(SPAN))

    def _set_of(self, values: Mapping[str, Any]) -> str:
        name = self._stated_set or first_of(values, _SET_NAMES) or self._set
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
        take = first_of(values, _TAKE_NAMES)
        if (key, take) in self.outputs.get(system, ()):
            raise InputError(f"gives {system} other audio for '{key}'. Tell them apart in a 'take' column.")
        if len(system) > LONGEST_SYSTEM:
            raise InputError(f"needs a system of at most {LONGEST_SYSTEM} characters.")
        if audio := self._named.file(values[RECORDING], "audio", line):
            self.outputs[system][key, take] = (
                self._places.cut(audio, values[SPAN]) if SPAN in values else audio
            )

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
        is_named_here = bool(first_of(values, _SET_NAMES))
        return cell_tags(values if is_named_here else {**values, "set": self._set_of(values)}, COLUMNS)

    def _add_item(self, key: str, row: Row, texts: Texts) -> None:
        line, values = row
        self.refused.add(key)
        text, question, speaker = (cell_text(values.get(name)) for name in ("text", "question", "speaker"))
        if not text and not question:
            cure = "Put what is spoken in its 'text' column or field, or name the fields with --columns"
            raise InputError(f"'{key}' has no text. {cure}.")
        turns = self._named.turns(values, line)
        if len(key) > 255 or any(len(name) > 200 for name in (speaker, *(turn.speaker for turn in turns))):
            raise InputError("an id may have 255 characters, and a speaker 200. Shorten it.")
        stated, held = cell_text(values.get("language")), key in self._known_prompts
        prompt_text = cell_text(values.get("prompt_text"))
        prompt_audio = self._named.prompt(values.get("prompt_audio"), values, line, held=held)
        prompts = self._named.speaker_prompts(values, line, held=held)
        if prompts and not script_turns(text):
            if len(prompts) > 1:
                raise InputError(
                    f"'{key}' has prompts for {len(prompts)} speakers, but its text does not say who speaks. "
                    "Start each turn with its speaker, as in [S1]Hello.[S2]Hi."
                )
            if not prompt_audio:  # a monologue in a table of dialogues
                _, prompt_text, prompt_audio = prompts[0]
            prompts = ()
        self._batch.items[key] = Item(
            key=key,
            text=text,
            language=language_code(stated) if stated else self._language or "",
            speaker=speaker,
            prompt_text=prompt_text,
            prompt_audio=prompt_audio,
            speaker_prompts=prompts,
            instruction=cell_text(values.get("instruction")),
            prompt_embedding=self._named.embedding(values.get("prompt_embedding"), line),
            turns=turns,
            question=question,
            reference=cell_text(values.get("reference")),
            tags=self._tags(values),
            line=line,
            table=texts.name,
            test_set=self._set_of(values),
        )
        if truth := self._named.file(values.get("ground_truth"), "ground truth", line):
            self.ground_truth[key] = truth
        self.refused.discard(key)
