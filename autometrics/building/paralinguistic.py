"""A paralinguistic set in StepEval's layout, from a table of labelled clips."""

import os
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from autometrics.audio.containers import AudioError
from autometrics.audio.sound import decode
from autometrics.building import NewSet
from autometrics.building.mixing import LONGEST_SECONDS, Placing, make_clip
from autometrics.building.voices import Voices
from autometrics.errors import InputError
from autometrics.reading.tables.rows import cell_text, parse_number, read_table
from autometrics.reading.tables.text import TableError
from autometrics.suites.cells import cell_language
from autometrics.suites.paralinguistic import TASKS, find_task
from autometrics.text.languages import language_code

_PLACINGS: Mapping[str, Placing] = {"scene": "under", "event": "over", "vocalsound": "between"}
_SNR_LIMIT = 30
_SNR_RANGE = f"from -{_SNR_LIMIT} to {_SNR_LIMIT}"
_UNEVEN_RATIO = 2
_COLUMNS = {
    "task": ("task_type",),
    "label": (),
    "answer": ("reference", "reference_answer"),
    "audio": ("utterance", "speech", "clip", "audio_path", "wav", "file", "filename", "path"),
    "sound": ("labelled_sound", "background", "noise"),
    "question": ("question_text",),
    "question_audio": ("question_file", "question_wav"),
    "language": ("lang",),
    "snr": ("snr_db", "snr (db)"),
}
_FILES = ("audio", "sound", "question_audio")


class _Row(NamedTuple):
    """`cells` and `files` are by column. `snr` is None if nothing is mixed."""

    line: int
    cells: dict[str, str]
    task: str
    language: str
    files: dict[str, Path]
    snr: float | None


def build_paralinguistic(new: NewSet, table: Path, language: str | None, *, seed: int, snr: float) -> None:
    """Nothing is synthesised until the whole table is sound."""
    if not abs(snr) <= _SNR_LIMIT:
        raise InputError(f"--snr must be {_SNR_RANGE} decibels.")
    rows = _read_rows(table, language_code(language) if language else "", snr, new.voices)
    records, sources, problems = defaultdict(list), [], []
    for row in rows:
        new.count({row.task: row.cells["label"]})
    for done, (name, row) in enumerate(_named(rows, seed), 1):
        try:
            made = _add_clip(new, row, name, seed)
        except InputError as error:
            problems.append(TableError(str(table), row.line, str(error)))
            continue
        question, label = row.cells["question"], row.cells["label"]
        task = {"name": question or row.task, "label": label, "answer": row.cells["answer"] or label}
        record = {"audio": name, "language": row.language, "question": question, "task": task}
        records[row.task].append(record)
        files = {column: os.path.relpath(file, table.parent) for column, file in row.files.items()}
        sources.append({"clip": f"{row.task}/{name}", "line": row.line, **files, **made})
        new.on_progress(done, len(rows))
    _refuse_if_any(problems)
    for name, listed in records.items():
        new.write_json(f"{name}/{name}.json", [listed], indent=2)
    new.write_json("build.json", [{"seed": seed, "balance": new.balance, "clips": sources}], indent=2)
    new.warnings += _imbalances(new.balance)
    if trimmed := sorted(source["line"] for source in sources if source["trimmed_seconds"]):
        lines = ", ".join(map(str, trimmed))
        new.warnings.append(f"Utterances were cut short to fit {LONGEST_SECONDS} s. Lines: {lines}.")


def _refuse_if_any(problems: Sequence[TableError]) -> None:
    if problems:
        count = f"{len(problems)} problem{'s' * (len(problems) != 1)}"
        lines = (str(each) for each in sorted(problems, key=lambda each: each.line or 0))
        raise InputError("\n  ".join([f"Nothing was built. The table has {count}:", *lines]))


def _read_rows(path: Path, language: str, snr: float, voices: Voices) -> list[_Row]:
    """Decodes every file that is named. Raises one InputError with all of the problems."""
    problems: list[TableError] = []
    rows, check_file = [], cache(_file_fault)
    for line, values in read_table(
        path, columns=_COLUMNS, required=["task", "label"], language=language, on_error=problems.append
    ):
        cells = {name: cell_text(values.get(name)) for name in _COLUMNS}
        files = {name: _located(path.parent, cells[name]) for name in _FILES if cells[name]}
        faults = [
            f"{name} '{cells[name]}' {fault}."
            for name, file in files.items()
            if (fault := check_file(file, may_be_cut=name == "audio"))
        ]
        try:
            if not (code := cell_language(cells["language"]) or language):
                faults.append("has no language. Fill in the column 'language', or pass --language.")
        except InputError as error:
            code = ""
            faults.append(str(error))
        task = find_task(cells["task"]) or ""
        # The scene, event or vocal sound of a row with one file is in that file, which must stay whole.
        if task in _PLACINGS and "sound" not in files and "audio" in files:
            files = {"sound": files.pop("audio"), **files}
        is_mixed = files.keys() >= {"audio", "sound"} and task != "vocalsound"
        ratio = parse_number(cells["snr"].lower().removesuffix("db")) if cells["snr"] else snr
        if is_mixed and (ratio is None or abs(ratio) > _SNR_LIMIT):
            faults.append(f"snr '{cells['snr']}' is not a number of decibels {_SNR_RANGE}.")
        rows.append(row := _Row(line, cells, task, code, files, ratio if is_mixed else None))
        problems += [TableError(str(path), line, each) for each in (*faults, *_faults(row, voices))]
    _refuse_if_any(problems)
    if not rows:
        raise InputError(f"{path} has a header and no rows.")
    return rows


def _faults(row: _Row, voices: Voices) -> Iterator[str]:
    if not row.task:
        yield f"'{row.cells['task']}' is not a task. Choose from: {', '.join(TASKS)}."
    if not row.cells["label"]:
        yield "has no label."
    if not row.files.keys() & {"audio", "sound"}:
        yield "names no clip. Put the utterance's file under 'audio'."
    if "sound" in row.files and row.task and row.task not in _PLACINGS:
        yield f"has a sound, which only these tasks take: {', '.join(_PLACINGS)}."
    if "question_audio" not in row.files and not row.cells["question"]:
        yield "has no question. Fill in 'question' or 'question_audio'."
    elif "question_audio" not in row.files and row.language and not voices.find(row.language):
        yield f"no voice speaks its question. Pass --voice {row.language}=VOICE, or fill in 'question_audio'."


def _located(folder: Path, written: str) -> Path:
    return folder / os.path.expanduser(written.replace("\\", "/"))  # noqa: PTH111 (Path's raises on ~nobody)


def _file_fault(file: Path, *, may_be_cut: bool) -> str:
    try:
        sound = decode(file, max_seconds=None if may_be_cut else LONGEST_SECONDS)
    except (AudioError, ValueError) as error:
        return str(error)
    return "is silent" if sound.is_silent else ""


def _add_clip(new: NewSet, row: _Row, name: str, seed: int) -> dict[str, Any]:
    """Says how it was made."""
    voice = None if "question_audio" in row.files else new.voices.find(row.language)
    sounds = {column: decode(file) for column, file in row.files.items()}
    clip, made = make_clip(
        utterance=sounds.get("audio"),
        labelled=sounds.get("sound"),
        placing=_PLACINGS.get(row.task),
        question=voice.say(row.cells["question"]) if voice else sounds["question_audio"],
        snr=row.snr or 0,
        chance=random.Random(f"{seed}/{row.task}/{name}"),
    )
    new.write_audio(f"{row.task}/{name}", clip)
    return {"voice": voice.name if voice else None, "snr": row.snr, **made, "seconds": clip.seconds}


def _named(rows: Sequence[_Row], seed: int) -> Iterator[tuple[str, _Row]]:
    """Shuffled, because tables are often sorted by label, which numbers in order would give away."""
    for task in TASKS:
        chance = random.Random(f"{seed}/{task}")
        # Only random() is promised to give the same numbers in every version of Python.
        shuffled = sorted((row for row in rows if row.task == task), key=lambda _: chance.random())
        for number, row in enumerate(shuffled, 1):
            yield f"audio/{number:04}_input.wav", row


def _imbalances(balance: Mapping[str, Mapping[str, int]]) -> Iterator[str]:
    for task, counts in balance.items():
        (label, most), *others = counts.items()
        if not others or most > _UNEVEN_RATIO * others[-1][1]:
            share = most / sum(counts.values())
            yield f"The labels of {task} are uneven: always answering '{label}' would score {share:.0%}."
        if len({each.casefold() for each in counts}) < len(counts):
            yield f"Some labels of {task} differ only in their capitals, and are counted apart."
