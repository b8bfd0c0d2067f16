"""Finding the files that a table names."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from autometrics.errors import InputError
from autometrics.reading.batches.contents import Batch
from autometrics.reading.batches.limits import LIMITS, Limits
from autometrics.reading.layouts.texts import Embedded


class Places:
    """A path starts from its table's folder or, as in Kaldi's recipes, from one above it."""

    def __init__(
        self,
        batch: Batch,
        files: Mapping[str, Path],
        *,
        may_leave: bool = False,
        scratch: Path | None = None,
        limits: Limits = LIMITS,
    ) -> None:
        self._batch, self._files, self._may_leave = batch, files, may_leave
        self._scratch, self._limits = scratch or batch.root, limits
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
