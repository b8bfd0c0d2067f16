"""Gathering each system's outputs: from a table, from named folders, by a pattern or by the usual layout."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from autometrics.audio.sound import AUDIO_SUFFIXES
from autometrics.errors import InputError
from autometrics.ordering import natural_order
from autometrics.reading.batches.contents import Batch, some_of
from autometrics.reading.batches.files import Limits, list_files, suffix_of
from autometrics.reading.batches.item_tables import without_audio_suffix
from autometrics.reading.batches.items import ItemReader
from autometrics.reading.batches.sources import PATTERN_FIELDS, Sources, item_pattern
from autometrics.reading.batches.suggestion import suggest_pattern
from autometrics.reading.batches.systems import add_outputs, find_systems, name_system, outside_input_folders
from autometrics.reading.layouts.ids import Names
from autometrics.reading.layouts.sets import id_in_set
from autometrics.reading.patterns import Pattern
from autometrics.text.languages import language_in_names

_Fields = dict[str, str]


class _Folder(NamedTuple):
    """One that `--audio` names. `matches` has the fields of each file that a pattern takes."""

    system: str
    path: Path
    audio: dict[str, Path]
    matches: dict[str, _Fields]
    has_own_pattern: bool


class OutputFinder:
    def __init__(
        self,
        batch: Batch,
        reader: ItemReader,
        known: Mapping[str, str],
        sources: Sources,
        limits: Limits,
        held_as: Mapping[str, str],
    ) -> None:
        """`known` has the test set of each key held elsewhere, and `held_as` the names of sets there."""
        self._batch, self._reader, self._sources, self._limits = batch, reader, sources, limits
        self._known, self._held_as = known, held_as
        self._pattern = item_pattern(sources.pattern) if sources.pattern else None
        self._folders = [self._listed(system, folder.expanduser()) for system, folder in sources.audio]
        self._unknown_sets: set[str] = set()
        self._in_several_sets: list[str] = []

    def find(self, audio: Mapping[str, Path], *, table_folders: Collection[str]) -> None:
        """`audio` is the batch's own, by its path in the batch."""
        batch, reader = self._batch, self._reader
        taken = reader.long_recordings().union(
            reader.ground_truth.values(), *(one.audio.values() for one in self._folders)
        )
        audio = {} if reader.outputs else {name: path for name, path in audio.items() if path not in taken}
        top = posixpath.commonpath([*map(posixpath.dirname, audio), *table_folders] or [""])
        matches = self._matches(audio, top)
        self._sets_from_paths([matches, *(folder.matches for folder in self._folders)])
        self._index_items()
        for folder in self._folders:
            self._from_folder(folder)
        for system, outputs in reader.outputs.items():
            for (key, take), path in outputs.items():
                batch.add_output(system, key, take, path)
        self._from_batch(audio, matches, table_folders, top)
        # A manifest's own audio is often the human original, so it is not added to systems that were named.
        is_alone = not (batch.systems or self._pattern or self._sources.audio)
        if own := reader.inside or (reader.recordings() if is_alone else {}):
            listed = {batch.name_of(path) for path in own.values()}
            batch.extra_files = [file for file in batch.extra_files if file not in listed]
            batch.systems.setdefault(batch.name, {}).update(own)
        reader.cut_stretches()
        self._note_unplaced()

    def _index_items(self) -> None:
        """Another set may use the same ids, so a batch with a table answers only the sets in that table."""
        items, sets = self._batch.items, self._batch.sets
        self._set_of = {key: name for key, name in self._known.items() if name in sets or not sets}
        self._set_of |= {key: item.test_set for key, item in items.items()}
        self._keys = {*self._set_of, *self._reader.refused}
        self._names = Names((key, key) for key in self._keys)
        by_set = defaultdict(list)
        for key, name in {**self._known, **self._set_of}.items():
            by_set[name].append((key, id_in_set(key, name)))
        self._names_in = {name.casefold(): Names(pairs) for name, pairs in by_set.items() if name}
        for ours, theirs in self._held_as.items():
            self._names_in[ours.casefold()] = Names(by_set[theirs])

    def _sets_from_paths(self, matches: list[dict[str, _Fields]]) -> None:
        """`{set}` sorts the items of a table that names no sets."""
        batch, found = self._batch, [one for each in matches for one in each.values() if "set" in one]
        if not found or batch.sets != [""] or any(self._held_as):
            return
        names, sets = Names((key, key) for key in batch.items), defaultdict(set)
        for fields in found:
            if key := names.only(fields["item"]):
                sets[key].add(fields["set"])
        every = set().union(*sets.values())
        if own := every & {Path(batch.table).stem, Path(batch.table).parent.name}:
            self._reader.regroup(
                dict.fromkeys(batch.items, (min(own),))
            )  # the others have tables of their own
            return
        self._check_languages(sets)
        if len(every) > 1 and (unplaced := [key for key in batch.items if key not in sets]):
            message = f"has items that no audio puts in a test set, which are left out: {some_of(unplaced)}."
            batch.add_warning(batch.table, message)
        if every:
            rest = every if len(every) == 1 else ()
            self._reader.regroup({key: sorted(sets.get(key, rest)) for key in batch.items})

    def _check_languages(self, sets: Mapping[str, Collection[str]]) -> None:
        """Sets in two languages may share their ids, but not their texts."""
        for names in {tuple(sorted(names)) for names in sets.values()}:
            if len({language_in_names([name]) for name in names} - {""}) > 1:
                message = (
                    f"would give the same texts to test sets in different languages ({some_of([*names])})."
                )
                cure = f"Give each set a table of its own, such as {names[-1]}.csv, or add a 'set' column."
                self._batch.add_error(self._batch.table, f"{message} {cure}")
                return

    def _note_unplaced(self) -> None:
        if self._unknown_sets:
            known = some_of(sorted({*self._known.values(), *self._batch.sets} - {""})) or "none with a name"
            message = f"finds audio for unknown test sets: {some_of(sorted(self._unknown_sets))}."
            self._batch.add_warning("The pattern", f"{message} The known sets are: {known}.")
        if files := self._in_several_sets:
            cure = "Say which with --set, or with {set} in --pattern"
            self._batch.add_error(files[0], f"is named after an item of several test sets. {cure}.")
        elif (
            extra := sorted(self._batch.extra_files, key=natural_order)
        ) and not self._batch.suggested_pattern:
            message = "is extra: its name fits no item, or several, so the file is left out."
            more = f" So are {len(extra) - 1:,} more: {some_of(extra[1:])}." if extra[1:] else ""
            self._batch.add_warning(extra[0], message + more.replace("are 1 more", "is one more"))

    def _matches(self, audio: Collection[str], top: str) -> dict[str, _Fields]:
        if self._pattern is None or "system" not in self._pattern.fields:
            return _matching(self._pattern, audio)
        # A zip often has a folder around the batch, which the pattern may or may not name.
        wrappers = ["/".join(top.split("/")[:depth]) + "/" for depth in range(top.count("/") + 2)]
        tries = (_matching(self._pattern, audio, under=wrapper) for wrapper in wrappers)
        return next(filter(None, tries), {})

    def _from_batch(
        self, audio: Mapping[str, Path], matches: dict[str, _Fields], table_folders: Collection[str], top: str
    ) -> None:
        answers = self._answers(audio, matches if self._pattern else None)
        if self._pattern and {"system", "run", "step"} & set(self._pattern.fields):
            self._add(audio, answers, matches, top)
        else:
            self._by_folder(audio, answers, matches, table_folders if len(table_folders) > 1 else (), top)
        if self._batch.systems:
            return
        unmatched = outside_input_folders(self._batch, audio, dict.fromkeys(audio), len(self._keys), top)
        self._batch.suggested_pattern = suggest_pattern(list(unmatched), self._names)

    def _by_folder(
        self,
        audio: Mapping[str, Path],
        answers: Mapping[str, str | None],
        matches: Mapping[str, _Fields],
        table_folders: Collection[str],
        top: str,
    ) -> None:
        """`en/ours` and `zh/ours` are one system, and so are `ours/seed1` and `ours/seed2` as takes."""
        moved = {}
        holding = self._pattern.folders_with("set", "take") if self._pattern else []
        for name, key in answers.items():
            beside = next((one for one in table_folders if name.startswith(f"{one}/")), None)
            path = name if beside is None else posixpath.join(top, name.removeprefix(f"{beside}/"))
            upwards = [one for place, one in enumerate(path.split("/")[-2::-1]) if place not in holding]
            if key and (test_set := self._set_of.get(key)) in upwards:
                upwards.remove(test_set)
            folder = "/".join(reversed(upwards))
            is_moved = folder != posixpath.dirname(name)
            moved[name] = posixpath.join(folder, name.replace("/", " ")) if is_moved else name
        top = posixpath.commonpath([top, *map(posixpath.dirname, moved.values())])
        find_systems(
            self._batch,
            {moved[name]: audio[name] for name in answers},
            keys=self._keys,
            top=top,
            answers={moved[name]: key for name, key in answers.items()},
            takes={moved[name]: fields.get("take", "") for name, fields in matches.items()},
        )

    def _add(
        self,
        audio: Mapping[str, Path],
        answers: Mapping[str, str | None],
        matches: Mapping[str, _Fields],
        top: str,
        folder: str = "",
    ) -> None:
        batch = self._batch
        by_system: dict[str, dict[str, str | None]] = defaultdict(dict)
        for name, key in outside_input_folders(batch, audio, answers, len(self._keys), top).items():
            fields = matches.get(name, {})
            if folder:
                fields = {**fields, "system": ""}
            by_system[name_system(batch, fields, run=self._sources.run, folder=folder)][name] = key
        takes = {name: fields.get("take", "") for name, fields in matches.items()}
        for system, its in by_system.items():
            add_outputs(batch, system, audio, its, has_items=bool(self._keys), is_strict=True, takes=takes)

    def _listed(self, system: str, folder: Path) -> _Folder:
        fixed = next((place for place, part in enumerate(folder.parts) if re.search(r"[{*]", part)), None)
        own = None
        if fixed is not None and not folder.is_dir():
            fields = [name for name in PATTERN_FIELDS if name != "system"]
            folder, own = Path(*folder.parts[:fixed]), item_pattern("/".join(folder.parts[fixed:]), fields)
        if not folder.is_dir():
            raise InputError(f"{folder}: there is no such folder, which --audio names for '{system}'.")
        files = list_files(folder.resolve(), self._limits, may_leave=True)
        audio = {
            str(folder / name): path
            for name, path in files.items()
            if suffix_of(name) in AUDIO_SUFFIXES and (own is None or _match(own, name, whole=True))
        }
        return _Folder(system, folder, audio, _matching(own or self._pattern, audio), own is not None)

    def _from_folder(self, folder: _Folder) -> None:
        system, path, audio, matches, has_own_pattern = folder
        answers = self._answers(audio, matches if has_own_pattern or self._pattern else None)
        if self._pattern and not has_own_pattern and not any(answers.values()):
            answers, matches = self._answers(audio, None), {}
        if any(answers.values()):
            self._add(audio, answers, matches, str(path), system)
        elif self._keys and not self._in_several_sets:
            pattern = suggest_pattern([name.removeprefix(f"{path}/") for name in audio], self._names)
            example = f"--audio '{system}={path / (pattern.replace('{system}', '*') or 'gen_{item}.wav')}'"
            self._batch.add_error(
                str(path), f"has no audio named after an item. Say how its files are named, as in {example}."
            )

    def _answers(
        self, audio: Collection[str], matches: Mapping[str, _Fields] | None
    ) -> dict[str, str | None]:
        """The item of each file that a pattern took or, with no pattern, of every file."""
        if matches is None and self._reader.by_position:
            return self._by_position(audio)
        if matches is None:
            return {name: self._key(name, posixpath.basename(name)) for name in audio}
        answers = {}
        for name, fields in matches.items():
            if "set" not in fields:
                answers[name] = self._key(name, fields["item"])
            elif names := self._names_in.get(fields["set"].casefold()):
                answers[name] = names.only(fields["item"])
            elif self._sources.test_set in ("", fields["set"]):
                self._unknown_sets.add(fields["set"])
        return answers

    def _key(self, name: str, item: str) -> str | None:
        """Where test sets share an id, the one whose name is among the file's folders."""
        folder = posixpath.dirname(name)
        keys = self._names.candidates(posixpath.join(folder, item))
        # An id alone is also the whole key of an item in the unnamed set.
        if len(keys) < 2 and not (keys and self._names_in and not self._set_of.get(keys[0])):
            return next(iter(keys), None)
        for part in [*reversed(folder.split("/")), self._batch.name]:
            names = self._names_in.get(part.casefold())
            if names and (key := names.only(item)) in self._keys:
                return key
        if len({self._set_of.get(key) for key in keys}) > 1:
            self._in_several_sets.append(name)
        return keys[0] if len(keys) == 1 else None

    def _by_position(self, audio: Collection[str]) -> dict[str, str | None]:
        folders: dict[str, list[str]] = defaultdict(list)
        for name in sorted(audio, key=natural_order):
            folders[posixpath.dirname(name)].append(name)
        answers: dict[str, str | None] = {}
        for folder, names in folders.items():
            if len(names) == len(self._batch.items):
                answers |= zip(names, self._batch.items, strict=True)
            else:
                counts = f"has {len(names):,} audio files for {len(self._batch.items):,} lines without ids"
                self._batch.add_error(
                    folder or self._batch.name, f"{counts}, so they cannot be paired by position."
                )
        return answers


def sets_named(sources: Sources, audio: Collection[str]) -> set[str]:
    """What the pattern's `{set}` finds."""
    pattern = item_pattern(sources.pattern) if sources.pattern else None
    return (
        {one["set"] for one in _matching(pattern, audio).values()}
        if pattern and "set" in pattern.fields
        else set()
    )


def _matching(
    pattern: Pattern | None, names: Collection[str], under: str | None = None
) -> dict[str, _Fields]:
    """The fields of each path that the pattern takes: of its end, or of all of it `under` a folder."""
    if pattern is None:
        return {}
    found = {name: _match(pattern, name.removeprefix(under or ""), whole=under is not None) for name in names}
    return {name: fields for name, fields in found.items() if fields}


def _match(pattern: Pattern, name: str, *, whole: bool) -> dict[str, str] | None:
    """The pattern may leave out the suffix."""
    match = pattern.match if whole else pattern.match_ending
    return match(without_audio_suffix(name)) or match(name)
