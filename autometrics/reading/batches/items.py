"""Gathering a batch's items from its tables, and sorting them into test sets."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from autometrics.errors import InputError
from autometrics.ordering import group_values
from autometrics.reading.batches.cells import Cells
from autometrics.reading.batches.contents import Item, Place, some_of
from autometrics.reading.batches.item_tables import (
    SYSTEM_NAMES,
    ItemTable,
    first_of,
    mostly_agree,
    system_of,
)
from autometrics.reading.batches.sources import Held, Sources, key_of
from autometrics.reading.layouts.ids import Names, stretch_of
from autometrics.reading.layouts.sets import id_in_set, key_in_study, names_around
from autometrics.reading.layouts.texts import IGNORED, RECORDING, SPAN, Embedded
from autometrics.reading.tables.text import TableError
from autometrics.text.languages import language_in_names, language_note, languages_of

_TAKE_NAMES = ("take", "seed")
_OF_AN_OUTPUT = (*SYSTEM_NAMES, *_TAKE_NAMES, "run", "step")


class _Recording(NamedTuple):
    written: str
    table: Path
    span: Sequence[float] | None


class ItemReader:
    """Fills a batch's items from its tables, and notes every fault on the way."""

    def __init__(self, sources: Sources, tables: Sequence[ItemTable]) -> None:
        self._sources, self._batch = sources, sources.batch
        self.ground_truth: dict[Place, Path] = {}
        self.inside: dict[Place, Path] = {}
        """The audio that rows hold, with no word of a system."""
        self.outputs: dict[str, dict[Place, Path]] = defaultdict(dict)
        """By system, from tables that list them."""
        self.refused: set[str] = set()
        self.by_position = False
        self._recordings: dict[Place, _Recording] = {}
        self._elsewhere: Names | None = None
        batch = self._batch
        batch.table = ", ".join(table.name for table in tables)
        for table in tables:
            try:
                self._read_table(table)
            except TableError as error:
                self._note(error)
        self._parts = Counter(one.written for one in self._recordings.values() if one.span)
        if both := [key for key, item in batch.items.items() if item.prompt_audio and item.prompt_embedding]:
            message = f"gives prompt audio and an embedding for {some_of(both)}. The audio is used."
            batch.add_warning(batch.table, message)
        if tables and not batch.items and not self.outputs and not batch.errors:
            batch.add_error(batch.table, "lists no items. Add a row for each one.")

    def recordings(self, *, of_stretches: bool = False) -> dict[Place, Path]:
        """The audio that rows name as their own, with no word of a system."""
        found = {}
        for place, (written, table, span) in self._recordings.items():
            # A manifest often names audio where its author had it. With one part, its namesake is an output.
            if self._parts[written] > 1 and (path := self._sources.by_ending(PureWindowsPath(written).name)):
                found[place] = path
            with suppress(InputError):
                if (span or not of_stretches) and (path := self._sources.find(written, table, "audio")):
                    found[place] = path
        return found

    def long_recordings(self) -> set[Path]:
        """Those that hold several items, and so are no output, whatever they are called."""
        stretches = self.recordings(of_stretches=True).items()
        return {path for place, path in stretches if (self._recordings[place].span or [0])[0]}

    def cut_stretches(self) -> None:
        """Where a system has a recording of which rows name parts, or its own version of it, keep those."""
        own, rows = self.recordings(of_stretches=True), self._recordings
        parts = group_values((one[:2], (place, one.span)) for place, one in rows.items() if one.span)
        for outputs, ((written, _), spans) in product(self._batch.systems.values(), parts.items()):
            whole, *others = {outputs[place] for place, _ in spans if place in outputs} or [Path()]
            is_version = len(spans) > 1 and not others and whole.stem == PureWindowsPath(written).stem
            for place, span in spans:
                try:
                    if is_version or (place in own and outputs.get(place) == own[place]):
                        outputs[place] = self._sources.cut(outputs.get(place, whole), span)
                except InputError as error:
                    item = self._batch.items[place[0]]
                    self._batch.add_error(item.table, str(error), item.line)

    def _note(self, error: TableError) -> None:
        self._batch.add_error(error.file, error.reason, error.line)

    def _read_table(self, table: ItemTable) -> None:
        batch, texts, before = self._batch, table.open(self._note), len(self._batch.items)
        self.by_position |= not texts.has_ids
        self._elsewhere = None
        for line, values in texts.rows:
            try:
                if (texts.has_ids or values.get("text")) and str(values.get("text")).lower() != IGNORED:
                    self._add(Cells(table, line, values))
            except InputError as error:
                batch.add_error(table.name, str(error), line)
        # Once for each role, however many rows lack it.
        for role, ((line, written), *more) in table.missing.items():
            message = f"the {role} '{written}' is missing, so the item goes without it."
            batch.add_warning(table.name, f"{message} So do {len(more):,} more." if more else message, line)
        batch.problems.sort(key=lambda problem: (problem.file, problem.line or 0))
        if added := list(batch.items.values())[before:]:
            column = "text" if added[0].text else "question"
            batch.read_as.append(texts.describe(column, added[0].id_in_set, getattr(added[0], column)))
            self._settle_languages([item for item in added if not item.language], table)

    def _settle_languages(self, items: list[Item], table: ItemTable) -> None:
        """Each test set has its own."""
        batch = self._batch
        for test_set, its in group_values((item.test_set, item) for item in items).items():
            named = language_in_names([test_set, *names_around(table.path), batch.name])
            texts = [item.text or item.question for item in its]
            try:
                codes = languages_of(texts, named or self._sources.usual_language)
            except InputError as error:
                batch.add_error(table.name, str(error))
                codes = ["und"] * len(its)
            batch.read_as += [f"{test_set or table.name}: {note}" for note in language_note(codes)]
            for item, code in zip(its, codes, strict=True):
                batch.items[item.key] = replace(item, language=code)

    def _add(self, row: Cells) -> None:
        values = row.values
        system, written = system_of(values), key_of(values["id"])
        if system and stretch_of(written)[0] == key_of(values[RECORDING]):
            written = posixpath.basename(written)  # the folder is the system's, not the item's
        if not written:
            raise InputError("has no id. Give it the name of its audio file.")
        key = key_in_study(row.test_set(), written)
        if system:
            fields = {"system": system, "run": row["run"], "step": row["step"]}
            self._add_output(self._batch.name_system(fields, run=self._sources.options.run), key, row)
        elif earlier := self._batch.items.get(key):
            cure = "Give each item its own"
            if first_of(values, _TAKE_NAMES):
                cure = "A table of takes needs 'system' and 'audio' columns too"
            place = "" if earlier.table == row.table.name else f"{earlier.table}, "
            raise InputError(f"repeats the id '{written}' from {place}line {earlier.line}. {cure}.")
        else:
            self._add_item(key, row)
            if isinstance(recording := values.get(RECORDING), Embedded):
                self.inside[key, ""] = self._sources.unpack(recording, row.table.path)
            elif recording:
                self._recordings[key, ""] = _Recording(recording, row.table.path, values.get(SPAN))

    def _add_item(self, key: str, row: Cells) -> None:
        self.refused.add(key)
        self._batch.items[key] = row.item(key)
        if truth := row.file(row.values.get("ground_truth"), "ground truth"):
            self.ground_truth[key, ""] = truth
        self.refused.discard(key)

    def _add_output(self, system: str, key: str, row: Cells) -> None:
        """Such a table has an item once for each system."""
        values, text, earlier = row.values, row["text"], self._batch.items.get(key)
        rest = {name: cell for name, cell in values.items() if cell is not values[RECORDING]}
        shared = replace(row, values={name: cell for name, cell in rest.items() if name not in _OF_AN_OUTPUT})
        if earlier and text and text != earlier.text:
            raise InputError(f"gives '{key}' other text than line {earlier.line} does. Give it another id.")
        if earlier and earlier.table == row.table.name:
            tags = set(shared.tags())
            earlier.tags[:] = [tag for tag in earlier.tags if tag in tags]
        elif not earlier and text:
            self._add_item(key, shared)
        elif not earlier:
            key = self._known_item(key, is_in_set=bool(row.test_set()))
        take = first_of(values, _TAKE_NAMES)
        if (key, take) in self.outputs.get(system, ()):
            raise InputError(f"gives {system} other audio for '{key}'. Tell them apart in a 'take' column.")
        if audio := row.file(values[RECORDING], "audio"):
            self.outputs[system][key, take] = (
                self._sources.cut(audio, values[SPAN]) if SPAN in values else audio
            )

    def _known_item(self, key: str, *, is_in_set: bool) -> str:
        self._elsewhere = self._elsewhere or Names.of([*self._batch.items, *self._sources.held])
        found = self._elsewhere.only(key)
        if found is None or (is_in_set and "/" in found and found.casefold() != key.casefold()):
            cure = "Add a 'text' column, or give the items with --table"
            if found or self._elsewhere.candidates(key):
                cure = "Name its test set in a 'set' column, or with --set"
            raise InputError(f"'{key}' is no known item. {cure}.")
        return found

    def join_held_sets(self) -> dict[str, str]:
        """A batch must add nothing the second time, even if its sets were not named alike the first.

        Gives the study's name for each of the batch's sets that it knows by another. One of them is unnamed.
        """
        batch, options = self._batch, self._sources.options
        in_paths = any("{set}" in path.lower() for path in (options.pattern, *options.audio))
        if options.test_set or not self._sources.held or (batch.sets == [""] and in_paths):
            return {}
        if names := self._sets_held_as():
            moving = [item for item in batch.items.values() if item.test_set in names]
            self._regroup({item.key: [names[item.test_set]] for item in moving})
        batch.read_as += [
            f"The items are those of the study's test set '{theirs}'."
            if theirs
            else f"The study already holds the items of '{ours}', in no named test set, and they stay there."
            for ours, theirs in names.items()
        ]
        return names

    def _sets_held_as(self) -> dict[str, str]:
        ours, theirs = _texts_by_set(self._batch.items), _texts_by_set(self._sources.held)
        unnamed = theirs.get("", {})
        if list(ours) == [""] and not mostly_agree(ours[""], unnamed):
            alike = sorted(name for name, texts in theirs.items() if mostly_agree(ours[""], texts))
            if len(alike) > 1:
                fault = f"{self._batch.table} lists the items of several test sets ({some_of(alike)})"
                raise InputError(f"{fault}. Say which with --set.")
            return {"": alike[0]} if alike else {}
        names, taken = {}, set(ours.get("", ()))
        for name, texts in ours.items():
            if name and name not in theirs and taken.isdisjoint(texts) and mostly_agree(texts, unnamed):
                names[name] = ""
                taken.update(texts)
        return names

    def take_sets_from_paths(self, paths: Sequence[Mapping[str, str]]) -> None:
        """`{set}` sorts the items of a table that names no sets. `paths` has the fields of each file."""
        batch, names, sets = self._batch, Names.of(self._batch.items), defaultdict(set)
        for fields in paths:
            if key := names.only(fields["item"]):
                sets[key].add(fields["set"])
        every = set().union(*sets.values())
        if own := every & {Path(batch.table).stem, Path(batch.table).parent.name}:
            # The others have tables of their own.
            self._regroup({key: [min(own)] for key in batch.items})
            return
        # Sets in two languages may share their ids, but not their texts.
        for shared in {tuple(sorted(its)) for its in sets.values()}:
            if len({language_in_names([name]) for name in shared} - {""}) > 1:
                fault = (
                    f"would give the same texts to test sets in different languages ({some_of([*shared])})"
                )
                cure = f"Give each set a table of its own, such as {shared[-1]}.csv, or add a 'set' column"
                batch.add_error(batch.table, f"{fault}. {cure}.")
                break
        if len(every) > 1 and (unplaced := [key for key in batch.items if key not in sets]):
            message = f"has items that no audio puts in a test set, which are left out: {some_of(unplaced)}."
            batch.add_warning(batch.table, message)
        if every:
            rest = every if len(every) == 1 else ()
            self._regroup({key: sorted(sets.get(key, rest)) for key in batch.items})

    def _regroup(self, sets: Mapping[str, Collection[str]]) -> None:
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

        def moved(by_place: Mapping[Place, Any]) -> dict[Place, Any]:
            places = by_place.items()
            return {(new, take): value for (key, take), value in places for new in moves.get(key, [key])}

        self.ground_truth, self.inside = moved(self.ground_truth), moved(self.inside)
        self._recordings = moved(self._recordings)
        self.outputs |= {system: moved(outputs) for system, outputs in self.outputs.items()}


def _texts_by_set(items: Mapping[str, Item | Held]) -> dict[str, dict[str, str]]:
    texts: dict[str, dict[str, str]] = defaultdict(dict)
    for key, item in items.items():
        texts[item.test_set][id_in_set(key, item.test_set)] = item.text
    return texts
