"""Spoken questions, judged from 1 to 10: AlpacaEval, LLaMA Questions, Web Questions and OpenAudioBench."""

import itertools
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from autometrics.errors import InputError
from autometrics.reading.layouts.texts import PREDICTION_NAMES, Hints
from autometrics.reading.tables.rows import cell_text, read_table
from autometrics.suites.base import Prompt
from autometrics.suites.cells import cell_language, cell_list, cell_path
from autometrics.suites.data import BenchItem, Dataset, first_row, items_of
from autometrics.suites.judged import JudgedSuite
from autometrics.suites.plain import is_plain, read_plain, with_languages

_COLUMNS = {
    "question": ("questions", "q_text", "instruction"),
    "answers": (),
    "answer": ("output",),
    "id": ("q_id",),
    "audio": ("audio_filename", "wav_filename"),
    "category": ("dataset",),
    "language": (),
    "prediction": PREDICTION_NAMES,
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".xlsx")
_AUDIO_FOLDERS = ("", "audios", "audio", "wavs")
_SYSTEM = "You are a helpful voice assistant. Answer the user's question, in the language it is asked in."


class Qa(JudgedSuite):
    title = "Question answering"
    metric, worst, best = "score", 1, 10

    def read(self, path: Path, language: str | None, hints: Hints) -> Dataset:
        if not is_plain(path):
            return _read_folder(path, language) if path.is_dir() else _read_file(path, language)
        dataset = read_plain(path, language)
        if bare := next((item for item in dataset.items if not (item.question or item.reference)), None):
            raise InputError(f"{path} has no question or reference to judge '{bare.key}' by. Give it one.")
        return dataset

    def prompt(self, item: BenchItem) -> Prompt:
        # With the text beside it, a model could answer without listening.
        return Prompt(_SYSTEM, "" if item.audio else item.question)

    def context(self, item: BenchItem) -> Mapping[str, str]:
        return {"question": item.question, "reference": item.reference}


def _read_folder(folder: Path, language: str | None) -> Dataset:
    sets, warnings = {}, []
    for table in sorted(folder.rglob("*")):
        relative = table.relative_to(folder)
        if table.suffix.lower() in _TABLE_SUFFIXES and not any(p[0] in "._~" for p in relative.parts):
            if first_row(table, _COLUMNS, "question").keys() & {"answer", "answers"}:
                sets[table] = _read_file(table, language)
            else:
                warnings.append(f"Left out {table}: it is not a table of questions and answers.")
    if not sets:
        raise InputError(f"{folder} holds no table of questions and answers. Name the file itself.")
    stems_differ = len({table.stem for table in sets}) == len(sets)
    dataset = Dataset([item for one in sets.values() for item in one.items], warnings)
    for table, one in sets.items():
        dataset.read_as += one.read_as
        name = table.stem if stems_differ else table.relative_to(folder).as_posix()
        for item in one.items if len(sets) > 1 else ():  # ids and file names repeat from set to set
            item.key, item.groups = f"{name}/{item.key}", {"category": name}
            item.file_name = item.file_name and f"{name}/{item.file_name}"
    return dataset


def _read_file(table: Path, language: str | None) -> Dataset:
    rows = read_table(table, columns=_COLUMNS, required=["question"], language=language)
    numbers = itertools.count(1)
    items = items_of(rows, table, lambda row: _item(row, next(numbers), table, language))
    return with_languages(items, table)


def _item(values: Mapping[str, Any], number: int, table: Path, language: str | None) -> BenchItem:
    if not (question := cell_text(values["question"])):
        raise InputError("has no question. Write it in, or remove the row.")
    if not values.keys() & {"answer", "answers"}:
        raise InputError("has no 'answer', 'answers' or 'output' column. Add or rename one.")
    answers = cell_list(values.get("answers"), ";") or cell_list(values.get("answer"))
    audio = PurePosixPath(cell_path(values.get("audio")))
    places = (table.parent / folder / audio for folder in _AUDIO_FOLDERS)
    return BenchItem(
        key=cell_text(values.get("id")) or audio.stem or str(number),
        language=cell_language(values.get("language")) or language or "",
        question=question,
        reference="; ".join(answers),
        groups={"category": cell_text(values.get("category")) or table.stem},
        audio=next(filter(Path.is_file, places), table.parent / audio) if audio.name else None,
        file_name=audio.name,
    )
