"""Our own table of items, which `bench build` writes and which is easy to make in a spreadsheet."""

import posixpath
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from autometrics.errors import InputError
from autometrics.reading.layouts.sets import names_around
from autometrics.reading.layouts.texts import PREDICTION_NAMES
from autometrics.reading.tables.rows import cell_text, read_table
from autometrics.suites.cells import cell_flag, cell_language, cell_list, cell_path
from autometrics.suites.data import BenchItem, Dataset, first_row, items_of
from autometrics.suites.mentions import words_of
from autometrics.text.languages import language_in_names, language_note, languages_of

_FILE_NAMES = ("items.jsonl", "items.csv", "items.tsv", "items.xlsx")
_COLUMNS = {
    "id": ("item_id",),
    "audio": ("audio_path", "audio_file", "source_audio"),
    "question": ("instruction", "source_text"),
    "reference": ("references", "reference_answer", "gold_answer", "gold", "target_text"),
    "language": ("lang",),
    "category": (),
    "source_language": ("source_lang", "src_lang"),
    "target_language": ("target_lang", "tgt_lang"),
    "criterion": ("criteria",),
    "choices": ("options",),
    "spoken": (),
    "model_generated": (),
    "prediction": PREDICTION_NAMES,
}
# Too common in other layouts to mark a table as ours.
_OTHER_REFERENCES = ("answer", "label")
# How each column is read. `spoken` says that the question is in the audio.
_CELLS: dict[str, Callable[[object], Any]] = {
    **dict.fromkeys(["id", "question", "category", "criterion"], cell_text),
    **dict.fromkeys(["language", "source_language", "target_language"], cell_language),
    **{name: partial(cell_flag, column=name) for name in ("spoken", "model_generated")},
    "audio": cell_path,
    "reference": cell_list,
    "choices": partial(cell_list, separators=";；|"),
}
_FACTS = ("source_language", "target_language", "criterion", "choices", "spoken")


def plain_table(path: Path) -> Path:
    """The table that a folder holds, or else the path itself."""
    return next((path / name for name in _FILE_NAMES if (path / name).is_file()), path)


def is_plain(path: Path) -> bool:
    if path.is_dir():
        return plain_table(path) != path
    return bool(first_row(path, _COLUMNS, "id").keys() & {"reference", "criterion"})


def read_plain(path: Path, language: str | None, *, needs_references: bool = False) -> Dataset:
    table = plain_table(path)
    if not table.is_file():
        raise InputError(f"{path} holds no items.jsonl or items.csv. Name the table of items itself.")
    columns = {**_COLUMNS, "reference": (*_COLUMNS["reference"], *_OTHER_REFERENCES)}
    rows = read_table(table, columns=columns, required=["id"], language=language)
    items = items_of(rows, table, partial(plain_item, folder=table.parent, language=language))
    if needs_references and (bare := [item.key for item in items if not item.reference]):
        others = f" or {len(bare) - 1:,} more" if bare[1:] else ""
        raise InputError(f"{path} has no reference for '{bare[0]}'{others}. Fill in the 'reference' column.")
    return plain_dataset(items, table)


def plain_item(values: Mapping[str, Any], folder: Path, language: str | None) -> BenchItem:
    """Its `facts` hold those of `_FACTS` that are filled in, and `references` if there are several."""
    cells = {name: _CELLS[name](cell) for name, cell in values.items() if name in _CELLS}
    if not cells["id"]:
        raise InputError("has no id. Give each item one of its own.")
    audio, references = cells.get("audio", ""), cells.get("reference", [])
    facts = {name: cell for name, cell in cells.items() if name in _FACTS and cell}
    return BenchItem(
        key=cells["id"],
        language=cells.get("target_language") or cells.get("language") or language or "",
        question=cells.get("question", ""),
        reference="; ".join(references),
        facts={"references": references, **facts} if references[1:] else facts,
        groups={"category": cells["category"]} if cells.get("category") else {},
        audio=folder / audio if audio else None,
        file_name=audio.rstrip("/").rpartition("/")[2],
        model_generated=cells.get("model_generated", False),
    )


def plain_dataset(items: list[BenchItem], table: Path) -> Dataset:
    """No item drops out of the breakdown, and no two spoken replies get one file."""
    if any(item.groups for item in items):
        for item in items:
            item.groups = item.groups or {"category": "(none)"}
    stems = {item.key: posixpath.splitext(item.file_name)[0].casefold() for item in items if item.file_name}
    owners = Counter(stem for key, stem in stems.items() if stem != key.casefold())
    owners.update(item.key.casefold() for item in items)
    for item in items:
        if item.file_name and owners[stems[item.key]] > 1:
            item.file_name = ""
    dataset = with_languages(items, table)
    if count := sum(item.model_generated for item in items):
        note = f"{count:,} of {len(items):,} items are model-generated, so their references may be wrong."
        dataset.notes = [note]
    return dataset


def with_languages(items: list[BenchItem], table: Path) -> Dataset:
    """Those with no language get the one that the table's folder or its texts suggest."""
    unstated = [item for item in items if not item.language]
    texts = [f"{'' if 'source_language' in one.facts else one.question} {one.reference}" for one in unstated]
    try:
        codes = languages_of(texts, language_in_names(names_around(table))) if texts else []
    except InputError as error:
        raise InputError(f"{table}: {error}") from error
    for item, code in zip(unstated, codes, strict=True):
        item.language = code
    return Dataset(items, read_as=[f"{table}: {note}" for note in language_note(codes)])


def read_labelled(path: Path, language: str | None) -> Dataset:
    """A plain table. `dog` and `Dog` are one label, and it is the category of an item that has none."""
    dataset = read_plain(path, language, needs_references=True)
    spellings: dict[tuple[str, ...], str] = {}
    by_language: dict[str, set[str]] = {}
    for item in dataset.items:
        gold, own = (
            [spellings.setdefault(words_of(label), label) for label in labels]
            for labels in (item.labels, item.facts.get("choices", ()))
        )
        by_language.setdefault(item.language, set()).update(gold, own)
        item.reference, item.groups = "; ".join(gold), {"category": gold[0], **item.groups}
        item.facts |= {"references": gold, "choices": own and list(dict.fromkeys([*own, *gold]))}
    choices = {code: sorted(labels) for code, labels in by_language.items()}
    for item in dataset.items:
        item.facts["choices"] = item.facts["choices"] or choices[item.language]
    return dataset
