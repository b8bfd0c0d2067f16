"""Spoken questions, judged from 1 to 10: AlpacaEval, LLaMA Questions, Web Questions and OpenAudioBench."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from autometrics.errors import InputError
from autometrics.reading.tables.rows import cell_text, read_table
from autometrics.suites.base import Prompt
from autometrics.suites.cells import at_line, cell_language, cell_list, cell_path, response_text
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.judged import TenPointSuite
from autometrics.suites.plain import PREDICTION_NAMES, is_plain, read_plain, with_languages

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
_AUDIO_FOLDERS = ("audios", "audio", "wavs")
_SYSTEM = "You are a helpful voice assistant. Answer the user's question, in the language it is asked in."


class _Questions(TenPointSuite):
    key = "qa"
    title = "Question answering"
    rubric_names = ("qa",)

    def read(self, path: Path, language: str | None) -> Dataset:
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
            # A broken row in a set that we know must stop the run, so only the first row is tried here.
            try:
                first = next(read_table(table, columns=_COLUMNS, required=["question"]), None)
            except InputError:
                first = None
            if first and first.values.keys() & {"answer", "answers"}:
                sets[table] = _read_file(table, language)
            else:
                warnings.append(f"Left out {table}: it is not a table of questions and answers.")
    if not sets:
        raise InputError(f"{folder} holds no table of questions and answers. Name the file itself.")
    if len(sets) == 1:
        return replace(sets.popitem()[1], warnings=warnings)
    stems_differ = len({table.stem for table in sets}) == len(sets)
    names = {table: table.stem if stems_differ else table.relative_to(folder).as_posix() for table in sets}
    items = [_in_set(item, names[table]) for table in sets for item in sets[table].items]
    return Dataset(items, warnings, read_as=[line for one in sets.values() for line in one.read_as])


def _in_set(item: BenchItem, name: str) -> BenchItem:
    """Ids and file names repeat from one set to the next."""
    file_name = item.file_name and f"{name}/{item.file_name}"
    return replace(item, key=f"{name}/{item.key}", file_name=file_name, groups={"category": name})


def _read_file(table: Path, language: str | None) -> Dataset:
    items: list[BenchItem] = []
    for line, values in read_table(table, columns=_COLUMNS, required=["question"], language=language):
        with at_line(table, line):
            items.append(_item(values, len(items) + 1, table, language))
    return with_languages(items, table)


def _item(values: Mapping[str, Any], number: int, table: Path, language: str | None) -> BenchItem:
    if not (question := cell_text(values["question"])):
        raise InputError("has no question. Write it in, or remove the row.")
    if not values.keys() & {"answer", "answers"}:
        raise InputError("has no 'answer', 'answers' or 'output' column. Add or rename one.")
    answers = cell_list(values.get("answers"), ";") or cell_list(values.get("answer"))
    audio, prediction = PurePosixPath(cell_path(values.get("audio"))), values.get("prediction")
    return BenchItem(
        key=cell_text(values.get("id")) or audio.stem or str(number),
        language=cell_language(values.get("language")) or language or "",
        question=question,
        reference="; ".join(answers),
        groups={"category": cell_text(values.get("category")) or table.stem},
        audio=_find_audio(table.parent, audio) if audio.name else None,
        file_name=audio.name,
        prediction=None if prediction is None else cell_text(response_text(prediction)),
    )


def _find_audio(folder: Path, written: PurePosixPath) -> Path:
    places = [folder / written, *(folder / name / written for name in _AUDIO_FOLDERS)]
    return next((place for place in places if place.is_file()), places[0])


SUITE = _Questions()
