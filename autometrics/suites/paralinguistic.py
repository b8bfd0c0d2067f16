"""StepEval-Audio-Paralinguistic: whether a model hears how something was said."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from autometrics.errors import InputError
from autometrics.reading.layouts.texts import PREDICTION_NAMES, Hints
from autometrics.reading.tables.header import column_key
from autometrics.reading.tables.rows import cell_text, read_table
from autometrics.suites.base import Prompt
from autometrics.suites.cells import cell_language, cell_path
from autometrics.suites.data import BenchItem, Dataset, first_row, items_of
from autometrics.suites.judged import JudgedSuite
from autometrics.suites.plain import is_plain, read_plain

# Each task's folder, and its column in the paper's order.
TASKS = {
    "gender": "Gender",
    "age": "Age",
    "voice_tone": "Timbre",
    "scene": "Scenario",
    "event": "Event",
    "emotions": "Emotion",
    "pitch": "Pitch",
    "rhythm": "Rhythm",
    "speed": "Speed",
    "voice_styles": "Style",
    "vocalsound": "Vocal",
}
_THE_TASKS = f"The tasks are: {', '.join(TASKS)}."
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


class Paralinguistic(JudgedSuite):
    title = "Paralinguistic understanding"
    metric = "accuracy, partial credit"
    tasks = TASKS
    wants_speech = True

    def read(self, path: Path, language: str | None, hints: Hints) -> Dataset:
        """An item's `facts` are its `task` and `label`. Only its key and its paths hold the file's name."""
        language = language or "zh"
        table = path / _METADATA if (path / _METADATA).is_file() else path
        if is_plain(table) and not (table.is_file() and first_row(table, {}, "task_type")):
            dataset = read_plain(path, language, needs_references=True)
            for item in dataset.items:
                if not (task := find_task(written := item.groups.get("category", ""))):
                    fault = f"{path}: the category of '{item.key}' must name its task"
                    raise InputError(f"{fault}. '{written[:40]}' is not a task. {_THE_TASKS}")
                item.facts, item.groups = {"task": task, "label": ""}, {"category": task}
            return dataset
        if table.is_file():
            return Dataset(_read_table(table, language))
        found = [folder / f"{folder.name}.json" for folder in (path.resolve(), *sorted(path.iterdir()))]
        tables = [table for table in found if table.is_file()]
        if not (known := [table for table in tables if find_task(table.stem)]):
            fault = f"{path} holds neither {_METADATA} nor a task's folder, such as gender/gender.json"
            raise InputError(f"{fault}. {_THE_TASKS}")
        warnings = [f"Left out {each}: it is none of the 11 tasks." for each in tables if each not in known]
        warnings += [
            f"Left out {table.parent}: it has no {table.name}."
            for table in found[1:]
            if table.parent.is_dir() and find_task(table.stem) and table not in tables
        ]
        return Dataset([item for table in known for item in _read_table(table, language)], warnings)

    def prompt(self, item: BenchItem) -> Prompt:
        return Prompt(_SYSTEM_IN_MANDARIN if item.language == "zh" else _SYSTEM)

    def context(self, item: BenchItem) -> Mapping[str, str]:
        return {
            "task": TASKS[item.facts["task"]],
            "question": item.question,
            "label": item.facts.get("label", ""),
            "reference": item.reference,
        }


def _read_table(table: Path, language: str) -> list[BenchItem]:
    rows = read_table(table, columns=_COLUMNS, required=["audio"], language=language)
    return items_of(rows, table, lambda values: _item(values, table, language))


def _item(values: Mapping[str, Any], table: Path, language: str) -> BenchItem:
    nested = values["task"] if isinstance(values.get("task"), dict) else {}
    if not (task := find_task(written := cell_text(values.get("task_type", table.stem)))):
        raise InputError(f"'{written[:40]}' is not a task. {_THE_TASKS}")
    label = cell_text(nested.get("label", values.get("label")))
    answer = cell_text(nested.get("answer", values.get("reference_answer")))
    audio = PurePosixPath(cell_path(values["audio"]))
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
    )


def find_task(written: str) -> str | None:
    """The task's folder name, from that or its column, singular or plural."""
    wanted = _stem(written)
    return next((task for task, column in TASKS.items() if wanted in (_stem(task), _stem(column))), None)


def _stem(name: str) -> str:
    return column_key(name).replace("_", "").removesuffix("s")
