"""References from a list, a table or a manifest, in any layout that the reader of texts knows."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from autometrics.errors import InputError
from autometrics.reading.layouts.lines import CTM
from autometrics.reading.layouts.reading import TextFile
from autometrics.reading.layouts.texts import (
    ID_NAMES,
    LANGUAGE_NAMES,
    NAME_THE_FIELDS,
    NO_HINTS,
    PREDICTION_NAMES,
    RECORDING,
    SPAN,
    TEXT_NAMES,
    Embedded,
    Hints,
    Texts,
)
from autometrics.reading.tables.header import Columns
from autometrics.reading.tables.rows import Row, cell_text
from autometrics.storing import home_folder
from autometrics.suites.cells import at_line
from autometrics.suites.data import BenchItem, Dataset, audio_root
from autometrics.suites.plain import plain_dataset
from autometrics.text.markup import WORD_START
from autometrics.text.ways_to_read import parse_alternations

_REFERENCES = ("reference", "references", "reference_answer", "gold_answer", "gold", "target_text")
COLUMNS = Columns(
    {
        "id": ("item_id", "key", "utt", "utt_id", "utterance_id", "sid", *ID_NAMES),
        # In a translation corpus, what is said is the source.
        "text": ("src_text", *TEXT_NAMES, "ref", "ground_truth", "reference_text", "answer", "label"),
        "reference": _REFERENCES[1:],
        "prediction": PREDICTION_NAMES,
        "question": ("instruction",),
        "language": LANGUAGE_NAMES,
    },
    ["id"],
)
_KEPT = ("id", "prediction", "question", "language", "category", "model_generated", SPAN)
# A Chinese corpus has a few lines that are all English, and they belong in its figure.
_ONE_LANGUAGE_SHARE = 0.9


def read_references(
    path: Path, language: str | None, hints: Hints = NO_HINTS, *, corpus: str = ""
) -> Dataset:
    texts = TextFile(path, COLUMNS, str(path), hints, language).read()
    if texts.layout == CTM.name:
        raise InputError(
            f"{path} has one word on each line, as a recogniser writes. Name the references first."
        )
    rows = list(_rows(path, texts))
    while not texts.has_ids and rows and not rows[-1].values["reference"]:
        rows.pop()
    if not rows:
        return Dataset([])
    if not any(values["reference"] for _, values in rows):
        raise InputError(
            f"{path} has ids and no text. Name the file of references first, or give --columns text if each "
            "line is a text with no id."
        )
    dataset = plain_dataset(rows, path, language)
    items = dataset.items
    if not language and not any(values.get("language") for _, values in rows):
        _put_in_one_language(items)
    groups = {"corpus": corpus or path.resolve().stem, "category": "all"}
    for item, (line, values) in zip(items, rows, strict=True):
        item.groups, item.facts = {**groups, **item.groups}, _facts(texts, item, path, line)
        item.span, item.was_embedded = tuple(values[SPAN]) if SPAN in values else None, values["was_embedded"]
    column = "reference" if "reference" in texts.fields else "text"
    said = texts.describe(column, items[0].key, items[0].reference)
    return replace(dataset, read_as=[said, *dataset.read_as])


def _rows(path: Path, texts: Texts) -> Iterator[Row]:
    """As the rows of our own table of items."""
    root = None
    for line, values in texts.rows:
        if "reference" not in values and "text" not in values:
            found = ", ".join(name for name in values if name not in (RECORDING, SPAN))
            with at_line(path, line):
                if "prediction" in values and not texts.has_header:
                    raise InputError("has a hypothesis and no reference. Name the file of references first.")
                raise InputError(
                    f"has no column named 'text' (found: {found}). Rename one, or {NAME_THE_FIELDS}."
                )
        audio = values.get(RECORDING, values.get("audio"))
        kept = {name: values[name] for name in _KEPT if name in values}
        kept["was_embedded"] = isinstance(audio, Embedded)
        if isinstance(audio, Embedded):
            audio = _unpacked(audio)
        elif audio := cell_text(audio).replace("\\", "/"):
            root = root or audio_root(path, audio)
            audio = root / audio
        text = values.get("reference", values.get("text"))
        text = text.replace(WORD_START, " ") if isinstance(text, str) else text
        yield Row(line, kept | {"reference": text, "audio": str(audio)})


def _unpacked(audio: Embedded) -> Path:
    """Models and studies take audio from files, so it gets one in the data folder."""
    folder = home_folder() / "unpacked" / hashlib.sha256(audio.data).hexdigest()[:32]
    stem = "".join(filter(str.isprintable, audio.replace("\\", "/").rpartition("/")[2].rpartition(".")[0]))
    path = folder / f"{stem[:60] or 'audio'}{audio.suffix}"
    if not path.is_file() or path.stat().st_size != len(audio.data):
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(audio.data)
    return path


def _put_in_one_language(items: Sequence[BenchItem]) -> None:
    [(commonest, count)] = Counter(item.language for item in items).most_common(1)
    for item in items if count >= _ONE_LANGUAGE_SHARE * len(items) else ():
        item.language = commonest


def _facts(texts: Texts, item: BenchItem, path: Path, line: int) -> Mapping[str, Any]:
    if not texts.has_alternations or "{" not in item.reference:
        return item.facts
    with at_line(path, line):
        parse_alternations(item.reference)
    return {**item.facts, "alternations": True}
