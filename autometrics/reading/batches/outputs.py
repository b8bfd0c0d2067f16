"""Each system's outputs: from a table, named folders, a pattern, the usual layout or synth's log."""

import math
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from autometrics.errors import InputError
from autometrics.options import LAST_STEP
from autometrics.ordering import group_values, natural_order
from autometrics.reading.batches.contents import Batch, Checkpoint, some_of
from autometrics.reading.batches.files import list_files, suffix_of
from autometrics.reading.batches.items import ItemReader
from autometrics.reading.batches.sources import AudioFile, Sources, audio_among, matching
from autometrics.reading.layouts.ids import Names
from autometrics.reading.layouts.sets import id_in_set
from autometrics.reading.patterns import PATTERN_FIELDS, item_pattern, suggest_pattern
from autometrics.storing import read_log, storable

_PROMPT_FOLDER = re.compile(r"(^|/)prompts?([-_ ]?(wav|audio)s?)?(/|$)", re.IGNORECASE)
_TURN_FOLDER = re.compile(r"(^|/)(context|turn)s?([-_ ]?(wav|audio)s?)?(/|$)", re.IGNORECASE)
_PLAIN_ENDING = re.compile(r"(^|/)(wav|audio|output)s?$", re.IGNORECASE)
_TIMES = ("ttfa", "rtf", "stalls", "longest_wait")
_PREFERRED_SUFFIXES = {".wav": 0, ".flac": 1}


class _Folder(NamedTuple):
    """One that `--audio` names. `matched` are the files that a pattern takes or, with none, all of them."""

    system: str
    path: Path
    files: list[AudioFile]
    matched: list[AudioFile]


class OutputFinder:
    def __init__(self, sources: Sources, reader: ItemReader) -> None:
        self._sources, self._reader = sources, reader
        self._batch, self._pattern = sources.batch, sources.pattern
        self._unknown_sets: set[str] = set()
        self._in_several_sets: list[str] = []

    def find(self, files: list[AudioFile], table_folders: Collection[str]) -> None:
        """`files` are the batch's own."""
        batch, reader = self._batch, self._reader
        held_as = reader.join_held_sets()
        folders = [self._listed(written) for written in self._sources.options.audio]
        taken = {*reader.long_recordings(), *reader.ground_truth.values()}
        taken.update(file.path for folder in folders for file in folder.files)
        files = [] if reader.outputs else [file for file in files if file.path not in taken]
        top = posixpath.commonpath([*(file.folder for file in files), *table_folders] or [""])
        matched = self._matched(files, top)
        every = [*matched, *(file for folder in folders for file in folder.matched)]
        in_sets = [file.fields for file in every if "set" in file.fields]
        if in_sets and batch.sets == [""] and not any(held_as):
            reader.take_sets_from_paths(in_sets)
        self._index_items(held_as)
        for folder in folders:
            self._from_folder(folder)
        for system, outputs in reader.outputs.items():
            batch.systems[system] = outputs | batch.systems.get(system, {})
        if self._pattern and {"system", "run", "step"} & set(self._pattern.fields):
            self._by_fields(self._answered(matched), top)
        else:
            self._by_folder(self._answered(matched), top, table_folders if len(table_folders) > 1 else ())
        if not batch.systems:
            unmatched = self._outside_input_folders(files, top)
            batch.suggested_pattern = suggest_pattern([file.name for file in unmatched], self._names)
        # A manifest's own audio is often the human original, so it is not added to systems that were named.
        is_alone = not (batch.systems or self._pattern or folders)
        if own := reader.inside or (reader.recordings() if is_alone else {}):
            listed = {batch.name_of(path) for path in own.values()}
            batch.extra_files = [file for file in batch.extra_files if file not in listed]
            batch.systems.setdefault(batch.name, {}).update(own)
        reader.cut_stretches()
        self._note_unplaced()

    def _index_items(self, held_as: dict[str, str]) -> None:
        """Another set may use the same ids, so a batch with a table answers only the sets in that table."""
        sets, known = self._batch.sets, {key: item.test_set for key, item in self._sources.held.items()}
        self._set_of = {key: name for key, name in known.items() if name in sets} | self._sources.expected()
        self._keys = {*self._set_of, *self._reader.refused}
        self._names = Names.of(self._keys)
        every = known | self._set_of
        by_set = group_values((name, (key, id_in_set(key, name))) for key, name in every.items())
        self._names_in = {name.casefold(): Names(pairs) for name, pairs in by_set.items() if name}
        for ours, theirs in held_as.items():
            self._names_in[ours.casefold()] = Names(by_set[theirs])

    def _note_unplaced(self) -> None:
        batch = self._batch
        if self._unknown_sets:
            sets = {*(item.test_set for item in self._sources.held.values()), *batch.sets}
            known = some_of(sorted(sets - {""})) or "none with a name"
            message = f"finds audio for unknown test sets: {some_of(sorted(self._unknown_sets))}."
            batch.add_warning("The pattern", f"{message} The known sets are: {known}.")
        if files := self._in_several_sets:
            cure = "Say which with --set, or with {set} in --pattern"
            batch.add_error(files[0], f"is named after an item of several test sets. {cure}.")
        elif (extra := sorted(batch.extra_files, key=natural_order)) and not batch.suggested_pattern:
            message = "is extra: its name fits no item, or several, so the file is left out."
            more = f" So are {len(extra) - 1:,} more: {some_of(extra[1:])}." if extra[1:] else ""
            batch.add_warning(extra[0], message + more.replace("are 1 more", "is one more"))

    def _matched(self, files: list[AudioFile], top: str) -> list[AudioFile]:
        if self._pattern is None or "system" not in self._pattern.fields:
            return matching(self._pattern, files)
        # A zip often has a folder around the batch, which the pattern may or may not name.
        wrappers = ["/".join(top.split("/")[:depth]) + "/" for depth in range(top.count("/") + 2)]
        return next(filter(None, (matching(self._pattern, files, under=one) for one in wrappers)), [])

    def _listed(self, written: str) -> _Folder:
        """The path may end in a pattern of its own."""
        system, _, path = written.partition("=")
        if not (system := system.strip()) or not path:
            example = "as in ours=out/wavs"
            raise InputError(f"--audio takes a system's name and its folder, {example}, not '{written}'.")
        folder, own = Path(path).expanduser(), None
        fixed = next((place for place, part in enumerate(folder.parts) if re.search(r"[{*]", part)), None)
        if fixed is not None and not folder.is_dir():
            fields = [name for name in PATTERN_FIELDS if name != "system"]
            folder, own = Path(*folder.parts[:fixed]), item_pattern("/".join(folder.parts[fixed:]), fields)
        if not folder.is_dir():
            raise InputError(f"{folder}: there is no such folder, which --audio names for '{system}'.")
        audio = audio_among(list_files(folder.resolve(), may_leave=True))
        files = [file._replace(name=str(folder / file.name)) for file in matching(own, audio, under="")]
        return _Folder(system, folder, files, files if own else matching(self._pattern, files))

    def _from_folder(self, folder: _Folder) -> None:
        system, path, files, matched = folder
        answered = self._answered(matched)
        if matched != files and not any(file.key for file in answered):  # --pattern is for other folders
            answered = self._answered(files)
        if any(file.key for file in answered):
            self._by_fields(answered, str(path), system)
        elif self._keys and not self._in_several_sets:
            pattern = suggest_pattern([file.name.removeprefix(f"{path}/") for file in files], self._names)
            example = f"--audio '{system}={path / (pattern.replace('{system}', '*') or 'gen_{item}.wav')}'"
            cure = f"Say how its files are named, as in {example}"
            self._batch.add_error(str(path), f"has no audio named after an item. {cure}.")

    def _answered(self, files: list[AudioFile]) -> list[AudioFile]:
        """Each with its item, by its pattern's fields or else by its name."""
        if self._reader.by_position and not any(file.fields for file in files):
            return self._by_position(files)
        answered = []
        for file in files:
            item, test_set = file.fields.get("item", posixpath.basename(file.name)), file.fields.get("set")
            if test_set is None:
                answered.append(file._replace(key=self._key(file, item)))
            elif names := self._names_in.get(test_set.casefold()):
                answered.append(file._replace(key=names.only(item)))
            elif self._sources.options.test_set in ("", test_set):
                self._unknown_sets.add(test_set)
        return answered

    def _key(self, file: AudioFile, item: str) -> str | None:
        """Where test sets share an id, the one whose name is among the file's folders."""
        keys = self._names.candidates(posixpath.join(file.folder, item))
        # An id alone is also the whole key of an item in the unnamed set.
        if len(keys) < 2 and not (keys and self._names_in and not self._set_of.get(keys[0])):
            return next(iter(keys), None)
        for part in [*reversed(file.folder.split("/")), self._batch.name]:
            names = self._names_in.get(part.casefold())
            if names and (key := names.only(item)) in self._keys:
                return key
        if len({self._set_of.get(key) for key in keys}) > 1:
            self._in_several_sets.append(file.name)
        return keys[0] if len(keys) == 1 else None

    def _by_position(self, files: list[AudioFile]) -> list[AudioFile]:
        batch, answered = self._batch, []
        in_order = sorted(files, key=lambda file: natural_order(file.name))
        for folder, its in group_values((file.folder, file) for file in in_order).items():
            if len(its) == len(batch.items):
                answered += [file._replace(key=key) for file, key in zip(its, batch.items, strict=True)]
            else:
                counts = f"has {len(its):,} audio files for {len(batch.items):,} lines without ids"
                batch.add_error(folder or batch.name, f"{counts}, so they cannot be paired by position.")
        return answered

    def _outside_input_folders(self, files: list[AudioFile], top: str) -> list[AudioFile]:
        """The files, less those in folders that only hold prompts or earlier turns."""
        users: dict[Path, set[str]] = defaultdict(set)
        for item in self._batch.items.values():
            for path in item.input_audio:
                users[path].add(item.key)
        kept = []
        for folder, its in group_values((file.folder, file) for file in files).items():
            inner, holds_inputs = folder.removeprefix(top), any(file.path in users for file in its)
            if _PROMPT_FOLDER.search(inner) or (holds_inputs and _TURN_FOLDER.search(inner)):
                continue
            # Human recordings often serve as other items' prompts and earlier turns, and are outputs too.
            outputs = [file for file in its if file.key and file.key not in users.get(file.path, ())]
            if not holds_inputs:
                kept += its
            elif 2 * len(outputs) >= len(self._keys) or any(file.path not in users for file in outputs):
                kept += outputs + [file for file in its if not file.key and file.path not in users]
        return kept

    def _by_fields(self, files: list[AudioFile], top: str, named: str = "") -> None:
        """`named` is the system of an `--audio` folder."""
        by_system = defaultdict(list)
        for file in self._outside_input_folders(files, top):
            fields = {**file.fields, "system": ""} if named else file.fields
            system = self._batch.name_system(fields, run=self._sources.options.run, folder=named)
            by_system[system].append(file)
        for system, its in by_system.items():
            self._add(system, its, is_strict=True)

    def _by_folder(self, files: list[AudioFile], top: str, table_folders: Collection[str]) -> None:
        """`en/ours` and `zh/ours` are one system, and so are `ours/seed1` and `ours/seed2` as takes."""
        moved = []
        holding = self._pattern.folders_with("set", "take") if self._pattern else []
        for file in files:
            beside = next((one for one in table_folders if file.name.startswith(f"{one}/")), None)
            path = file.name if beside is None else posixpath.join(top, file.name.removeprefix(f"{beside}/"))
            upwards = [one for place, one in enumerate(path.split("/")[-2::-1]) if place not in holding]
            if file.key and (test_set := self._set_of.get(file.key)) in upwards:
                upwards.remove(test_set)
            moved.append(file._replace(name="/".join([*reversed(upwards), posixpath.basename(file.name)])))
        top = posixpath.commonpath([top, *(file.folder for file in moved)])
        self._name_after_folders(self._outside_input_folders(moved, top), top)

    def _name_after_folders(self, files: list[AudioFile], top: str) -> None:
        """`top` is the batch or its wrapper."""
        batch, folders = self._batch, dict(_system_folders(top, files, split=True))
        endings = Counter(posixpath.basename(folder) or batch.name for folder in folders)
        for folder, its in folders.items():
            # A lone `wavs` says nothing; the folder around it does.
            telling = _PLAIN_ENDING.sub("", folder) if len(folders) == 1 else folder
            system = posixpath.basename(telling) or batch.name
            if endings[system] > 1 and folder != top:
                system = folder.removeprefix(f"{top}/")
            if system in batch.systems:
                batch.add_error(folder, "needs a name of its own. Rename the folder.")
            else:
                self._add(system, its, is_strict=False)

    def _add(self, system: str, files: Iterable[AudioFile], *, is_strict: bool) -> None:
        """With `is_strict`, two files for one item are an error unless they differ only in their suffix."""
        batch = self._batch
        preferred_first = sorted(files, key=lambda one: _PREFERRED_SUFFIXES.get(suffix_of(one.name), 2))
        for _, path, fields, key in preferred_first:
            shown = batch.name_of(path)
            if key is None:
                if self._keys:
                    batch.extra_files.append(shown)
            elif (kept := batch.add_output(system, key, fields.get("take", ""), path)) == path:
                continue
            elif is_strict and kept.with_suffix("") != path.with_suffix(""):
                fault = f"answers '{key}' for {system}, as {batch.name_of(kept)} does"
                cure = "Write the pattern so that it takes one of them, or tells them apart"
                batch.add_error(shown, f"{fault}. {cure} with {{system}} or {{take}}.")
            else:
                batch.add_warning(shown, f"is a duplicate for '{key}'; {batch.name_of(kept)} is used.")


def _system_folders(
    folder: str, files: list[AudioFile], *, split: bool
) -> Iterator[tuple[str, list[AudioFile]]]:
    """A folder is one system, unless its subfolders answer the same items."""
    answered = {(file.folder, file.key) for file in files if file.key}
    if not split and len(answered) < 1.5 * max(len({key for _, key in answered}), 1):
        yield folder, files
        return
    prefix, children = f"{folder}/" if folder else "", defaultdict(list)
    for file in files:
        child, is_deeper, _ = file.name.removeprefix(prefix).partition("/")
        children[prefix + child if is_deeper else folder].append(file)
    for child, inside in children.items():
        yield from [(folder, inside)] if child == folder else _system_folders(child, inside, split=False)


def add_synthesised(batch: Batch, log: str, files: Mapping[str, Path], sets: Mapping[str, str]) -> None:
    """`log` and `files` are by their path in the batch. `sets` has the test set of each known item."""
    keys: dict[str, dict[str, str]] = defaultdict(dict)
    for key, test_set in sets.items():
        keys[id_in_set(key, test_set)][test_set] = key
    try:
        # With neither an error nor a file, an output has been withdrawn, and is missing.
        found = [
            (record, path)
            for record in read_log(files[log]).values()
            for path in [files.get(posixpath.join(posixpath.dirname(log), record["audio"] or "."))]
            if path or record.get("error")
        ]
        has_takes = len({record["seed"] for record, _ in found}) > 1
        for record, path in found:
            in_sets = keys[record["item"]]
            # The sets may have other names here, from --set or from the study.
            if item := next(iter(in_sets.values())) if len(in_sets) == 1 else in_sets.get(record["set"]):
                _add_logged(batch, record, item, str(int(record["seed"])) if has_takes else "", path)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        cure = "Run `earwitness synth` into a new folder, or delete this file to read the audio alone"
        batch.add_error(log, f"is not as `earwitness synth` writes it ({error!r:.80}). {cure}.")


def _add_logged(batch: Batch, record: Mapping[str, Any], key: str, take: str, path: Path | None) -> None:
    system = storable(str(record["system"]))
    if record["step"] is not None:
        if not 0 <= (step := int(record["step"])) <= LAST_STEP:
            raise ValueError("step")
        batch.checkpoints[system] = Checkpoint(storable(str(record["run"])), step)
    facts: dict[str, Any]
    if path:
        batch.add_output(system, key, take, path)
        timing = record["timing"]
        facts = {name: float(timing[name]) for name in _TIMES if name in timing}
        facts["concurrency"] = int(timing["concurrency"])
        if not all(0 <= value < math.inf for value in facts.values()):
            raise ValueError("timing")
    else:
        batch.systems.setdefault(system, {})
        facts = {"error": storable(str(record["error"]))}
    batch.synthesis.setdefault(system, {})[key, take] = facts
