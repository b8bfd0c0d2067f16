"""A benchmark's items, in the one form that every reader gives, and the steps that readers share."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from autometrics.audio.sound import Sound, decode
from autometrics.errors import InputError
from autometrics.reading.tables.rows import Row, cell_text, read_table
from autometrics.reading.tables.text import TableError
from autometrics.suites.cells import response_text


@dataclass(kw_only=True, slots=True)
class BenchItem:
    """Only its reader changes it, as copying each item would double the time to read a corpus."""

    key: str
    language: str
    """Of the response that is wanted."""
    question: str = ""
    reference: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    """Whatever else the prompt or the rule needs, as JSON values."""
    groups: dict[str, str] = field(default_factory=dict)
    """The fields that results break down by, besides the language."""
    audio: Path | None = None
    """Scoring needs no input audio, so this file may not exist."""
    span: tuple[float, float] | None = None
    """The start and end in seconds, if the item is part of a longer recording."""
    file_name: str = ""
    """A relative path that no other item shares, for the spoken reply. By default, the key."""
    prediction: str | None = None
    """A response that came inside the data file."""
    was_embedded: bool = False
    """Whether its audio came inside the data file, and was given a file of its own."""
    model_generated: bool = False

    @property
    def labels(self) -> Sequence[str]:
        """Each answer that is accepted."""
        labels: Sequence[str] = self.facts.get("references", [self.reference])
        return labels

    def sound(self) -> Sound:
        assert self.audio
        return decode(self.audio, span=self.span)


@dataclass
class Dataset:
    items: Sequence[BenchItem]
    warnings: list[str] = field(default_factory=list)
    notes: Sequence[str] = ()
    """Shown beside every result, such as that the set is model-generated."""
    read_as: list[str] = field(default_factory=list)
    """For each file whose layout had to be recognised, one line that says how it was read."""
    listed: Sequence[BenchItem] = ()
    """Every key in the data's order, if some are left out of `items`."""


def files_under(folder: Path, suffixes: Collection[str] = ()) -> list[Path]:
    """Sorted, without hidden files. Corpora are often linked into place, so links are followed, once each."""
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        if (real := here.resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        found += [here / name for name in names if not name.startswith(".")]
    return sorted(file for file in found if not suffixes or file.suffix.lower() in suffixes)


def audio_root(manifest: Path, written: str) -> Path:
    """The nearest folder, from the manifest's own upwards, in which a relative path of it exists."""
    folders = manifest.absolute().parents
    return next((folder for folder in folders if os.path.lexists(folder / written)), folders[0])


def safe_name(written: str) -> str:
    """The input's path as the name for its spoken reply, or nothing if it would leave the run's folder."""
    path = PurePosixPath(written.replace("\\", "/"))
    return "" if not path.name or path.is_absolute() or ".." in path.parts else path.as_posix()


def warning_of(fault: str, names: Sequence[str], cure: str = "") -> list[str]:
    """With a count and examples, if there is anything to warn of."""
    return [f"{fault} ({len(names):,}): {', '.join(names[:3])}{cure}"] if names else []


def left_out(reason: str, names: Sequence[str]) -> list[str]:
    return warning_of(f"Left out, because {reason}", names)


def items_of(
    rows: Iterable[Row], table: Path, make: Callable[[dict[str, Any]], BenchItem]
) -> list[BenchItem]:
    """One for each row, with the row's `prediction`. An InputError from `make` gets the file and the line."""
    items, lines = [], dict[str, int]()
    for line, values in rows:
        try:
            items.append(item := make(values))
            if item.key in lines:
                raise InputError(f"repeats the id '{item.key}' from line {lines[item.key]}. Change one.")
            if item.prediction is None and values.get("prediction") is not None:
                item.prediction = cell_text(response_text(values["prediction"]))
        except InputError as error:
            raise TableError(str(table), line, str(error)) from error
        lines[item.key] = line
    return items


def first_row(table: Path, columns: Mapping[str, Sequence[str]], required: str) -> dict[str, Any]:
    """Empty if the file is no table with that column. It tells a layout, and a later fault still counts."""
    try:
        return next((values for _, values in read_table(table, columns=columns, required=[required])), {})
    except InputError:
        return {}
