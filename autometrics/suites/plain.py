"""Our own table of items, which `bench build` writes and which is easy to make in a spreadsheet."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from autometrics.errors import InputError
from autometrics.reading.layouts.sets import names_around
from autometrics.reading.tables.rows import Row, cell_text, read_table
from autometrics.reading.tables.text import TableError
from autometrics.suites.cells import at_line, cell_flag, cell_language, cell_list, cell_path, response_text
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.mentions import words_of
from autometrics.text.languages import language_in_names, language_note, languages_of

PREDICTION_NAMES = ("model_output", "model_prediction")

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


def plain_table(path: Path) -> Path:
    """The table that a folder holds, or else the path itself."""
    return next((path / name for name in _FILE_NAMES if (path / name).is_file()), path)


def is_plain(path: Path) -> bool:
    table = plain_table(path)
    if table != path or not table.is_file():
        return table != path
    try:
        row = next(read_table(table, columns=_COLUMNS, required=["id"]), None)
    except TableError:
        return False
    return row is not None and ("reference" in row.values or "criterion" in row.values)


def read_plain(path: Path, language: str | None) -> Dataset:
    """An item's `facts` hold, where given: `references` (if there are several), `source_language`,
    `target_language`, `criterion`, `choices` and `spoken` (the question is in the audio)."""
    table = plain_table(path)
    if not table.is_file():
        raise InputError(f"{path} holds no items.jsonl or items.csv. Name the table of items itself.")
    columns = {**_COLUMNS, "reference": (*_COLUMNS["reference"], *_OTHER_REFERENCES)}
    return plain_dataset(
        read_table(table, columns=columns, required=["id"], language=language), table, language
    )


def plain_dataset(rows: Iterable[Row], table: Path, language: str | None) -> Dataset:
    items, folder = [], table.parent
    lines: dict[str, int] = {}
    for line, values in rows:
        with at_line(table, line):
            item = _item(values, folder, language)
            if item.key in lines:
                raise InputError(f"repeats the id '{item.key}' from line {lines[item.key]}. Change one.")
            item.model_generated = cell_flag(values.get("model_generated"), "model_generated")
        lines[item.key] = line
        items.append(item)
    generated = sum(item.model_generated for item in items)
    note = f"{generated:,} of {len(items):,} items are model-generated, so their references may be wrong."
    return replace(with_languages(_evened(items), table), notes=[note] if generated else [])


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


def require_references(dataset: Dataset, path: Path) -> Dataset:
    if bare := [item.key for item in dataset.items if not item.reference]:
        others = f" or {len(bare) - 1:,} more" if bare[1:] else ""
        raise InputError(f"{path} has no reference for '{bare[0]}'{others}. Fill in the 'reference' column.")
    return dataset


def _item(values: Mapping[str, Any], folder: Path, language: str | None) -> BenchItem:
    if not (key := cell_text(values["id"])):
        raise InputError("has no id. Give each item one of its own.")
    audio, question = cell_path(values.get("audio")), cell_text(values.get("question"))
    references = cell_list(values.get("reference"))
    source, target = (cell_language(values.get(f"{side}_language")) for side in ("source", "target"))
    facts = {
        "references": references if references[1:] else None,
        "source_language": source,
        "target_language": target,
        "criterion": cell_text(values.get("criterion")),
        "choices": cell_list(values.get("choices"), ";；|"),
        "spoken": cell_flag(values.get("spoken"), "spoken"),
    }
    stated = target or cell_language(values.get("language")) or language
    category, prediction = cell_text(values.get("category")), values.get("prediction")
    return BenchItem(
        key=key,
        language=stated or "",
        question=question,
        reference="; ".join(references),
        facts={name: fact for name, fact in facts.items() if fact},
        groups={"category": category} if category else {},
        audio=folder / audio if audio else None,
        file_name=audio.rstrip("/").rpartition("/")[2],
        prediction=None if prediction is None else cell_text(response_text(prediction)),
    )


def _evened(items: list[BenchItem]) -> list[BenchItem]:
    """No item drops out of the breakdown, and no two spoken replies get one file."""
    rest = {"category": "(none)"} if any(item.groups for item in items) else {}
    stems = [posixpath.splitext(item.file_name)[0].casefold() for item in items]
    owners = Counter(
        name for item, stem in zip(items, stems, strict=True) for name in {stem, item.key.casefold()}
    )
    for item, stem in zip(items, stems, strict=True):
        item.groups, item.file_name = item.groups or rest, item.file_name if owners[stem] == 1 else ""
    return items


def labels_of(item: BenchItem) -> Sequence[str]:
    """The gold labels."""
    labels: Sequence[str] = item.facts.get("references", [item.reference])
    return labels


def read_labelled(path: Path, language: str | None) -> Dataset:
    """A plain table. `dog` and `Dog` are one label, and it is the category of an item that has none."""
    table = require_references(read_plain(path, language), path)
    spellings: dict[tuple[str, ...], str] = {}
    by_language: dict[str, set[str]] = {}
    for item in table.items:
        for label in (*labels_of(item), *item.facts.get("choices", ())):
            by_language.setdefault(item.language, set()).add(spellings.setdefault(words_of(label), label))
    choices = {code: sorted(labels) for code, labels in by_language.items()}
    items = []
    for item in table.items:
        gold, own = (
            [spellings[words_of(label)] for label in labels]
            for labels in (labels_of(item), item.facts.get("choices", ()))
        )
        offered = list(dict.fromkeys([*own, *gold])) if own else choices[item.language]
        facts = {**item.facts, "references": gold, "choices": offered}
        items.append(
            replace(item, reference="; ".join(gold), facts=facts, groups={"category": gold[0], **item.groups})
        )
    return replace(table, items=items)
