"""EmoBox's folds: JSON Lines, or the twin that is one JSON object by key."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from autometrics.errors import InputError
from autometrics.reading.tables.header import column_key
from autometrics.reading.tables.rows import read_table
from autometrics.reading.tables.text import TableError, read_text
from autometrics.suites.cells import unwrapped
from autometrics.suites.data import BenchItem, Dataset, audio_root, files_under, left_out, reply_name
from autometrics.suites.mentions import words_of
from autometrics.suites.plain import PREDICTION_NAMES

_LANGUAGES = {
    dataset: language
    for language, datasets in {
        "en": "cremad emovdb enterface iemocap jlcorpus mead meld msppodcast ravdess savee tess",
        "zh": "casia m3ed mer2023",
    }.items()
    for dataset in datasets.split()
}
_REQUIRED = ("key", "wav", "emo")
# As in some of EmoDB's folds.
_OTHER_NAMES = {"wav": "audio", "emo": "label"}


def read_emobox(path: Path, language: str | None) -> Dataset:
    """A fold's file, or every test fold under a folder."""
    items: dict[str, BenchItem] = {}
    unmapped: list[str] = []
    unknown: set[str] = set()
    for file in _test_folds(path) if path.is_dir() else [path]:
        records = list(_records(file))
        written = _label_map(file) or {record["emo"]: record["emo"] for record in records}
        names = [*((label, label) for label in written.values()), *written.items()]
        label_map = {words_of(name): label for name, label in names}
        facts = {"choices": sorted(set(label_map.values()))}
        root = audio_root(file, records[0]["wav"]) if records else file.parent
        for record in records:
            if words_of(record["emo"]) not in label_map:
                unmapped.append(f"{record['key']} ({record['emo']})")
                continue
            dataset, label = str(record.get("dataset") or file.stem), label_map[words_of(record["emo"])]
            spoken = language or _LANGUAGES.get(re.sub(r"[\W_]", "", column_key(dataset)))
            unknown |= set() if spoken else {dataset}
            item = BenchItem(
                key=record["key"],
                language=spoken or "en",
                reference=label,
                facts=facts,
                groups={"category": label, "dataset": dataset},
                audio=root / record["wav"],
                span=record["span"],
                file_name="" if record["span"] else reply_name(record["wav"]),
                prediction=_prediction(record, file),
            )
            if items.setdefault(item.key, item).reference != label:
                raise InputError(f"{file} gives '{item.key}' a second emotion, {label}. Keep one.")
    guesses = [
        f"{name} is taken to be in English. If it is not, give --language." for name in sorted(unknown)
    ]
    return Dataset(
        list(items.values()), [*left_out("label_map.json lacks their emotion", unmapped), *guesses]
    )


def _prediction(record: dict[str, Any], file: Path) -> str | None:
    cell = next((record[name] for name in PREDICTION_NAMES if record.get(name) is not None), None)
    try:
        return None if cell is None else str(unwrapped(cell))
    except InputError as error:
        raise InputError(f"In {file}, '{record['key']}' {error}") from error


def _test_folds(folder: Path) -> list[Path]:
    found = {file for file in files_under(folder) if re.search(r"(^|_)test(_.*)?\.jsonl?$", file.name)}
    if not found:
        raise InputError(f"{folder} holds no EmoBox test fold, such as ravdess_test_fold_1.jsonl. Name one.")
    return sorted(
        file for file in found if file.suffix == ".jsonl" or file.with_suffix(".jsonl") not in found
    )


def _records(file: Path) -> Iterator[dict[str, Any]]:
    by_key = re.match(r'\s*\{\s*"[^"]*"\s*:\s*\{', read_text(file))
    rows: Iterator[tuple[int | None, dict[str, Any]]]
    if by_key:
        rows = ((None, {**(v if isinstance(v, dict) else {}), "key": k}) for k, v in _object(file).items())
    else:
        rows = read_table(file, required=["key"])
    for line, written in rows:
        values = {name: written.get(other) for name, other in _OTHER_NAMES.items()} | dict(written)
        if lacking := next((name for name in _REQUIRED if values.get(name) in (None, "")), None):
            reason = f"'{values.get('key', '')}' has no '{lacking}'. An EmoBox record has key, wav and emo."
            raise TableError(str(file), line, reason)
        try:
            span = _span(values.get("start_time"), values.get("end_time"))
        except (TypeError, ValueError):
            reason = f"'{values['key']}' needs a start_time and a later end_time, in seconds, or neither."
            raise TableError(str(file), line, reason) from None
        yield {**values, **{name: str(values[name]).strip() for name in _REQUIRED}, "span": span}


def _span(start: Any, end: Any) -> tuple[float, float] | None:
    """PAVOQUE's clips are parts of a few long recordings."""
    if start in (None, "") and end in (None, ""):
        return None
    if not 0 <= float(start) < float(end) < math.inf:
        raise ValueError
    return float(start), float(end)


def _label_map(fold: Path) -> dict[str, str]:
    beside = (folder / "label_map.json" for folder in fold.absolute().parents[:2])
    file = next((file for file in beside if file.is_file()), None)
    labels = _object(file) if file else {}
    if blank := [
        written for written, label in labels.items() if not isinstance(label, str) or not label.strip()
    ]:
        raise TableError(str(file), None, f"gives '{blank[0]}' no name. Name its label, or remove it.")
    return {written: label.strip() for written, label in labels.items()}


def _object(file: Path) -> dict[str, Any]:
    try:
        found = json.loads(read_text(file))
    except json.JSONDecodeError as error:
        raise TableError(str(file), error.lineno, f"is not JSON ({error.msg}).") from error
    if not isinstance(found, dict):
        raise TableError(str(file), None, 'must be one JSON object, such as {"Fearful": "Fear"}.')
    return found
