"""StepEval-Audio-Paralinguistic: whether a model hears how something was said."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from autometrics.errors import InputError
from autometrics.intervals import Interval
from autometrics.reading.tables.rows import cell_text, read_table
from autometrics.reading.tables.text import TableError
from autometrics.scoring.tables import Table
from autometrics.suites.base import Extras, Graded, Prompt
from autometrics.suites.cells import at_line, cell_language, cell_path, response_text
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.judged import JudgedSuite
from autometrics.suites.paralinguistic.accuracy import (
    accuracies,
    average,
    average_interval,
    credits_by_task,
    paper_tables,
)
from autometrics.suites.paralinguistic.tasks import TASKS, find_task
from autometrics.suites.plain import PREDICTION_NAMES, is_plain, read_plain, require_references

_FIGURES = "stepeval"
_SYSTEM_IN_MANDARIN = (
    "你是一个语音助手。录音里有一个问题，问的是说话人的声音或周围的声音。请仔细听，用中文简短、明确地回答。"
)
_SYSTEM = (
    "You are a voice assistant. The recording holds a question about the speaker's voice or the sounds "
    "around it. Listen closely, and give a short, definite answer in the language of the question."
)
_METADATA = "metadata.jsonl"
_COLUMNS = {
    "audio": ("audio_path",),
    "task_type": (),
    "task_name": (),
    "reference_answer": (),
    "prediction": PREDICTION_NAMES,
}


class _Paralinguistic(JudgedSuite):
    key = "paralinguistic"
    title = "Paralinguistic understanding"
    wants_speech = True
    rubric_names = tuple(f"paralinguistic/{task}" for task in TASKS)

    def read(self, path: Path, language: str | None) -> Dataset:
        return read_stepeval(path, language or "zh")

    def prompt(self, item: BenchItem) -> Prompt:
        return Prompt(_SYSTEM_IN_MANDARIN if item.language == "zh" else _SYSTEM)

    def rubric_name(self, item: BenchItem) -> str:
        return f"paralinguistic/{item.facts['task']}"

    def context(self, item: BenchItem) -> Mapping[str, str]:
        facts = item.facts
        return {
            "task": TASKS[facts["task"]],
            "question": item.question,
            "label": facts.get("label", ""),
            "reference": item.reference,
        }

    def metric_name(self, items: Sequence[BenchItem]) -> str:
        return "accuracy, partial credit"

    def group_label(self, field: str, name: str) -> str:
        return TASKS.get(name, name) if field == "category" else name

    def stratum(self, item: BenchItem) -> str:
        return str(item.facts["task"])

    def value(self, graded: Sequence[Graded]) -> float:
        return average(credits_by_task(graded))

    def interval(self, graded: Sequence[Graded]) -> Interval:
        return average_interval(credits_by_task(graded))

    def extras(self, graded: Sequence[Graded]) -> Extras:
        return Extras({_FIGURES: accuracies(graded)})

    def joint_tables(self, figures: Mapping[str, Mapping[str, Any]]) -> list[Table]:
        graded = {system: own[_FIGURES] for system, own in figures.items() if own}
        return paper_tables(graded) if graded else []


SUITE = _Paralinguistic()


def read_stepeval(path: Path, language: str) -> Dataset:
    """An item's `facts` are its `task` and its `label`. Only its key and its paths hold the file's name."""
    table = path / _METADATA if (path / _METADATA).is_file() else path
    if is_plain(table) and not _has_task_column(table):
        dataset = require_references(read_plain(path, language), path)
        return replace(dataset, items=[_from_plain(item, path) for item in dataset.items])
    if table.is_file():
        return Dataset(list(_read_table(table, language)))
    found = [folder / f"{folder.name}.json" for folder in (path.resolve(), *sorted(path.iterdir()))]
    tables = [table for table in found if table.is_file()]
    if not (known := [table for table in tables if find_task(table.stem)]):
        raise InputError(
            f"{path} holds neither {_METADATA} nor a task's folder, such as gender/gender.json. "
            f"The tasks are: {', '.join(TASKS)}."
        )
    warnings = [f"Left out {table}: it is none of the 11 tasks." for table in tables if table not in known]
    warnings += [
        f"Left out {table.parent}: it has no {table.name}."
        for table in found[1:]
        if table.parent.is_dir() and find_task(table.stem) and table not in tables
    ]
    return Dataset([item for table in known for item in _read_table(table, language)], warnings)


def _has_task_column(table: Path) -> bool:
    try:
        return table.is_file() and any(read_table(table, required=["task_type"], on_error=lambda error: None))
    except TableError:
        return False


def _task(written: str) -> str:
    if task := find_task(written):
        return task
    raise InputError(f"'{written[:40]}' is not a task. The tasks are: {', '.join(TASKS)}.")


def _from_plain(item: BenchItem, path: Path) -> BenchItem:
    try:
        task = _task(item.groups.get("category", ""))
    except InputError as error:
        raise InputError(f"{path}: the category of '{item.key}' must name its task. {error}") from error
    return replace(item, facts={"task": task, "label": ""}, groups={"category": task})


def _read_table(table: Path, language: str) -> Iterator[BenchItem]:
    for line, values in read_table(table, columns=_COLUMNS, required=["audio"], language=language):
        with at_line(table, line):
            item = _item(values, table, language)
        yield item


def _item(values: Mapping[str, Any], table: Path, language: str) -> BenchItem:
    nested = values["task"] if isinstance(values.get("task"), dict) else {}
    task = _task(cell_text(values.get("task_type", table.stem)))
    label = cell_text(nested.get("label", values.get("label")))
    answer = cell_text(nested.get("answer", values.get("reference_answer")))
    audio, prediction = PurePosixPath(cell_path(values["audio"])), values.get("prediction")
    if not audio.name:
        raise InputError("names no audio file. Give its path, from this file's folder.")
    if not (answer or label):
        raise InputError("has neither an answer nor a label to judge by. Give it one.")
    return BenchItem(
        key=f"{task}/{audio.stem}",
        language=cell_language(values.get("language")) or language,
        question=cell_text(values.get("question") or nested.get("name") or values.get("task_name")),
        reference=answer or label,
        facts={"task": task, "label": label},
        groups={"category": task},
        audio=table.parent / audio,
        file_name=f"{task}/{audio.name}",
        prediction=None if prediction is None else cell_text(response_text(prediction)),
    )
