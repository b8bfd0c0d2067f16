"""Gathering each system's outputs: from a table, from named folders, by a pattern or by the usual layout."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from autometrics.audio import AUDIO_SUFFIXES
from autometrics.errors import InputError
from autometrics.layouts.ids import Names
from autometrics.manifests.contents import Batch
from autometrics.manifests.files import list_files, suffix_of
from autometrics.manifests.items import ItemReader, without_audio_suffix
from autometrics.manifests.limits import Limits
from autometrics.manifests.sources import Sources, item_pattern
from autometrics.manifests.suggestion import suggest_pattern
from autometrics.manifests.systems import add_outputs, find_systems, outside_input_folders
from autometrics.ordering import natural_order
from autometrics.patterns import Pattern


class OutputFinder:
    def __init__(
        self, batch: Batch, reader: ItemReader, known_keys: Collection[str], sources: Sources, limits: Limits
    ) -> None:
        self._batch, self._reader, self._sources, self._limits = batch, reader, sources, limits
        self._keys = {*batch.items, *reader.refused, *known_keys}
        self._names = Names((key, key) for key in self._keys)
        self._pattern = item_pattern(sources.pattern) if sources.pattern else None

    def find(self, audio: Mapping[str, Path], *, table_folders: Collection[str]) -> None:
        """`audio` is the batch's own, by its path in the batch."""
        batch, reader = self._batch, self._reader
        taken = set(reader.ground_truth.values())
        for system, folder in self._sources.audio:
            taken |= self._from_folder(system, folder.expanduser())
        for system, outputs in reader.outputs.items():
            batch.systems.setdefault(system, {}).update(outputs)
        if not reader.outputs:
            self._from_batch({name: path for name, path in audio.items() if path not in taken}, table_folders)
        # A manifest's own audio is often the human original, so it is not added to systems that were named.
        is_alone = not (batch.systems or self._pattern or self._sources.audio)
        if own := reader.inside or (reader.recordings() if is_alone else {}):
            listed = {batch.name_of(path) for path in own.values()}
            batch.problems[:] = [one for one in batch.problems if one.file not in listed]
            batch.systems.setdefault(batch.name, {}).update(own)

    def _from_batch(self, audio: Mapping[str, Path], table_folders: Collection[str]) -> None:
        top = posixpath.commonpath([*map(posixpath.dirname, audio), *table_folders] or [""])
        if self._pattern and "system" in self._pattern.fields:
            self._by_pattern(self._pattern, audio, top)
        else:
            self._by_folder(audio, table_folders if len(table_folders) > 1 else (), top)
        if self._batch.systems:
            return
        unmatched = outside_input_folders(self._batch, audio, dict.fromkeys(audio), len(self._keys), top)
        self._batch.suggested_pattern = suggest_pattern(list(unmatched), self._names)
        if self._batch.suggested_pattern:
            # One warning with the cure is better than one for every file.
            self._batch.problems[:] = [one for one in self._batch.problems if one.file not in audio]

    def _by_folder(self, audio: Mapping[str, Path], table_folders: Collection[str], top: str) -> None:
        """`en/ours` and `zh/ours`, each beside its own list, are one system."""
        answers, moved = self._answers(audio, self._pattern), {}
        for name in audio:
            folder = next((one for one in table_folders if name.startswith(f"{one}/")), None)
            inner, _, base = name.removeprefix(f"{folder}/").rpartition("/")
            moved[name] = (
                name if folder is None else posixpath.join(top, inner, f"{folder.replace('/', ' ')} {base}")
            )
        find_systems(
            self._batch,
            {moved[name]: audio[name] for name in answers},
            keys=self._keys,
            top=top,
            batch_name=self._batch.name,
            answers={moved[name]: key for name, key in answers.items()},
        )

    def _by_pattern(self, pattern: Pattern, audio: Mapping[str, Path], top: str) -> None:
        # A zip often has a folder around the batch, which the pattern may or may not name.
        wrappers = ["/".join(top.split("/")[:depth]) + "/" for depth in range(top.count("/") + 2)]
        matches: dict[str, dict[str, str]] = {}
        for wrapper in wrappers:
            found = {name: _match(pattern, name.removeprefix(wrapper), whole=True) for name in audio}
            if matches := {name: fields for name, fields in found.items() if fields}:
                break
        answers = {name: self._key(name, fields["item"]) for name, fields in matches.items()}
        by_system: dict[str, dict[str, str | None]] = defaultdict(dict)
        for name in outside_input_folders(self._batch, audio, answers, len(self._keys), top):
            by_system[matches[name]["system"]][name] = answers[name]
        for system, its_answers in by_system.items():
            add_outputs(self._batch, system, audio, its_answers, has_items=bool(self._keys), is_strict=True)

    def _from_folder(self, system: str, folder: Path) -> set[Path]:
        """Returns the files that the folder holds, so that the batch does not count them again."""
        fixed = next((place for place, part in enumerate(folder.parts) if re.search(r"[{*]", part)), None)
        own = None
        if fixed is not None and not folder.is_dir():
            folder, own = (
                Path(*folder.parts[:fixed]),
                item_pattern("/".join(folder.parts[fixed:]), ("item",)),
            )
        if not folder.is_dir():
            raise InputError(f"{folder}: there is no such folder, which --audio names for '{system}'.")
        files = list_files(folder.resolve(), self._limits, may_leave=True)
        audio = {
            str(folder / name): path
            for name, path in files.items()
            if suffix_of(name) in AUDIO_SUFFIXES and (own is None or _match(own, name, whole=True))
        }
        answers = self._answers(audio, own or self._pattern)
        if own is None and not any(answers.values()):
            answers = self._answers(audio, None)
        if not any(answers.values()):
            pattern = suggest_pattern([name.removeprefix(f"{folder}/") for name in audio], self._names)
            example = f"--audio '{system}={folder / (pattern.replace('{system}', '*') or 'gen_{item}.wav')}'"
            if self._keys:
                self._batch.add_error(
                    str(folder),
                    f"has no audio named after an item. Say how its files are named, as in {example}.",
                )
            return set(audio.values())
        answers = outside_input_folders(self._batch, audio, answers, len(self._keys), str(folder))
        add_outputs(self._batch, system, audio, answers, has_items=True, is_strict=True)
        return set(audio.values())

    def _answers(self, audio: Mapping[str, Path], pattern: Pattern | None) -> dict[str, str | None]:
        """The item of each file that the pattern takes."""
        if pattern:
            matches = {name: _match(pattern, name, whole=False) for name in audio}
            return {name: self._key(name, fields["item"]) for name, fields in matches.items() if fields}
        if self._reader.by_position:
            return self._by_position(audio)
        return {name: self._key(name, posixpath.basename(name)) for name in audio}

    def _key(self, name: str, item: str) -> str | None:
        """Where test sets share an id, the one whose name is among the file's folders."""
        folder = posixpath.dirname(name)
        keys = self._names.candidates(posixpath.join(folder, item))
        if len(keys) < 2:
            return next(iter(keys), None)
        nearest = (self._names.only(f"{part}/{item}") for part in reversed(folder.split("/")))
        return next(filter(None, nearest), None)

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


def _match(pattern: Pattern, name: str, *, whole: bool) -> dict[str, str] | None:
    """The pattern may leave out the suffix."""
    match = pattern.match if whole else pattern.match_ending
    return match(without_audio_suffix(name)) or match(name)
