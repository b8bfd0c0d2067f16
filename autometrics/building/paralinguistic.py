"""A paralinguistic set in StepEval's layout, from a table of labelled clips."""

import json
import os
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from autometrics.audio.sound import AudioError, decode
from autometrics.building import Built, OnProgress, count_labels
from autometrics.building.mixing import LONGEST_SECONDS, Clip, Placing, make_clip
from autometrics.building.voices import Voices
from autometrics.errors import InputError
from autometrics.reading.tables.rows import cell_text, parse_number, read_table
from autometrics.reading.tables.text import TableError
from autometrics.storing import whole_folder
from autometrics.suites.paralinguistic import TASKS, find_task
from autometrics.text.languages import language_code

PLACINGS: Mapping[str, Placing] = {"scene": "under", "event": "over", "vocalsound": "between"}
SNR_LIMIT = 30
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


@dataclass(frozen=True, kw_only=True)
class ClipRow:
    line: int
    task: str
    label: str
    answer: str
    language: str
    question: str
    question_audio: Path | None
    utterance: Path | None
    sound: Path | None
    snr: float | None


def refusal(problems: Sequence[TableError]) -> InputError:
    count = f"{len(problems)} problem{'s' * (len(problems) != 1)}"
    lines = (str(each) for each in sorted(problems, key=lambda each: each.line or 0))
    return InputError("\n  ".join([f"Nothing was built. The table has {count}:", *lines]))


def read_clips(
    path: Path, *, language: str | None = None, can_speak: Callable[[str], bool] = lambda _: True
) -> list[ClipRow]:
    """Decodes every file that is named. Raises one InputError with all of the problems."""
    problems: list[TableError] = []
    clips = []
    check_file = cache(_file_fault)
    default = language_code(language) if language else ""
    for line, values in read_table(
        path, columns=_COLUMNS, required=["task", "label"], language=default, on_error=problems.append
    ):
        cells = {name: cell_text(values.get(name)) for name in _COLUMNS}
        files = {name: _located(path.parent, cells[name]) for name in _FILES if cells[name]}
        faults = [
            f"{name} '{cells[name]}' {fault}."
            for name, file in files.items()
            if (fault := check_file(file, may_be_cut=name == "audio"))
        ]
        try:
            code = language_code(cells["language"]) if cells["language"] else default
            if not code:
                faults.append("has no language. Fill in the column 'language', or pass --language.")
        except InputError as error:
            code = ""
            faults.append(str(error))
        task = find_task(cells["task"]) or ""
        # The scene, event or vocal sound of a row with one file is in that file, which must stay whole.
        if task in PLACINGS and "sound" not in files and "audio" in files:
            files["sound"] = files.pop("audio")
        clip = ClipRow(
            line=line,
            task=task,
            label=cells["label"],
            answer=cells["answer"] or cells["label"],
            language=code,
            question=cells["question"],
            question_audio=files.get("question_audio"),
            utterance=files.get("audio"),
            sound=files.get("sound"),
            snr=parse_number(cells["snr"].lower().removesuffix("db")),
        )
        faults += _faults(clip, cells, can_speak)
        problems += [TableError(str(path), line, fault) for fault in faults]
        clips.append(clip)
    if problems:
        raise refusal(problems)
    if not clips:
        raise InputError(f"{path} has a header and no rows.")
    return clips


def _faults(clip: ClipRow, cells: Mapping[str, str], can_speak: Callable[[str], bool]) -> list[str]:
    needs_voice = clip.question and clip.language and not clip.question_audio
    is_mixed = clip.utterance and clip.sound and clip.task != "vocalsound"
    checks = {
        f"'{cells['task']}' is not a task. Choose from: {', '.join(TASKS)}.": not clip.task,
        "has no label.": not clip.label,
        "names no clip. Put the utterance's file under 'audio'.": not (clip.utterance or clip.sound),
        f"has a sound, which only these tasks take: {', '.join(PLACINGS)}.": (
            clip.sound and clip.task and clip.task not in PLACINGS
        ),
        "has no question. Fill in 'question' or 'question_audio'.": not (
            clip.question or clip.question_audio
        ),
        f"no voice speaks its question. Pass --voice {clip.language}=VOICE, or fill in 'question_audio'.": (
            needs_voice and not can_speak(clip.language)
        ),
        f"snr '{cells['snr']}' is not a number of decibels from -{SNR_LIMIT} to {SNR_LIMIT}.": (
            cells["snr"] and is_mixed and (clip.snr is None or abs(clip.snr) > SNR_LIMIT)
        ),
    }
    return [fault for fault, applies in checks.items() if applies]


def _located(folder: Path, written: str) -> Path:
    return folder / os.path.expanduser(written.replace("\\", "/"))  # noqa: PTH111 (Path's raises on ~nobody)


def _file_fault(file: Path, *, may_be_cut: bool) -> str:
    try:
        sound = decode(file, max_seconds=None if may_be_cut else LONGEST_SECONDS)
    except (AudioError, ValueError) as error:
        return str(error)
    return "is silent" if sound.is_silent else ""


_UNEVEN_RATIO = 2


def build_paralinguistic(
    table: Path,
    out: Path,
    voices: Voices,
    *,
    language: str | None = None,
    seed: int = 0,
    snr: float = 10,
    on_progress: OnProgress = lambda done, total: None,
) -> Built:
    """Nothing is synthesised until the whole table is sound. Raises InputError or ModelError."""
    with whole_folder(out) as draft:
        rows = read_clips(table, language=language, can_speak=lambda code: bool(voices.find(code)))
        records: dict[str, list[dict[str, Any]]] = {}
        sources, problems = [], []
        for done, (name, row) in enumerate(_named(rows, seed), 1):
            ratio = snr if row.snr is None else row.snr
            try:
                clip = _clip(row, voices, ratio, random.Random(f"{seed}/{row.task}/{name}"))
            except InputError as error:
                problems.append(TableError(str(table), row.line, str(error)))
                continue
            (draft / row.task / "audio").mkdir(parents=True, exist_ok=True)
            (draft / row.task / name).write_bytes(clip.sound.to_wav())
            records.setdefault(row.task, []).append(_record(name, row))
            sources.append({"clip": f"{row.task}/{name}", **_source(row, clip, ratio, table, voices)})
            on_progress(done, len(rows))
        if problems:
            raise refusal(problems)
        for task, listed in records.items():
            _write_json(draft / task / f"{task}.json", listed)
        balance = count_labels((row.task, row.label) for row in rows)
        _write_json(draft / "build.json", {"seed": seed, "balance": balance, "clips": sources})
    warnings = list(_imbalances(balance))
    if trimmed := sorted(source["line"] for source in sources if source["trimmed_seconds"]):
        warnings.append(
            f"Utterances were cut short to fit {LONGEST_SECONDS} s. Lines: {', '.join(map(str, trimmed))}."
        )
    return Built(len(rows), balance, warnings)


def _named(rows: Sequence[ClipRow], seed: int) -> Iterator[tuple[str, ClipRow]]:
    """Shuffled, because tables are often sorted by label, which numbers in order would give away."""
    for task in TASKS:
        chance = random.Random(f"{seed}/{task}")
        # Only random() is promised to give the same numbers in every version of Python.
        shuffled = sorted((row for row in rows if row.task == task), key=lambda _: chance.random())
        for number, row in enumerate(shuffled, 1):
            yield f"audio/{number:04}_input.wav", row


def _clip(row: ClipRow, voices: Voices, snr: float, chance: random.Random) -> Clip:
    if row.question_audio:
        question = decode(row.question_audio)
    else:
        question = voices.speaking(row.language).say(row.question)
    return make_clip(
        utterance=decode(row.utterance) if row.utterance else None,
        labelled=decode(row.sound) if row.sound else None,
        placing=PLACINGS.get(row.task),
        question=question,
        snr=snr,
        chance=chance,
    )


def _record(name: str, row: ClipRow) -> dict[str, Any]:
    task = {"name": row.question or row.task, "label": row.label, "answer": row.answer}
    return {"audio": name, "language": row.language, "question": row.question, "task": task}


def _source(row: ClipRow, clip: Clip, snr: float, table: Path, voices: Voices) -> dict[str, Any]:
    files = {"audio": row.utterance, "sound": row.sound, "question_audio": row.question_audio}
    return {
        "line": row.line,
        **{column: os.path.relpath(file, table.parent) for column, file in files.items() if file},
        "voice": None if row.question_audio else voices.speaking(row.language).name,
        "snr": snr if row.utterance and row.sound and PLACINGS[row.task] != "between" else None,
        "question_first": clip.question_first,
        "question_seconds": clip.question_seconds,
        "trimmed_seconds": clip.trimmed_seconds,
        "seconds": clip.sound.seconds,
    }


def _imbalances(balance: Mapping[str, Mapping[str, int]]) -> Iterator[str]:
    for task, counts in balance.items():
        (label, most), *others = counts.items()
        if not others or most > _UNEVEN_RATIO * others[-1][1]:
            share = most / sum(counts.values())
            yield f"The labels of {task} are uneven: always answering '{label}' would score {share:.0%}."
        if len({each.casefold() for each in counts}) < len(counts):
            yield f"Some labels of {task} differ only in their capitals, and are counted apart."


def _write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False, indent=2) + "\n", "utf-8", errors="replace")
