"""A paralinguistic set in StepEval's layout."""

import json
import os
import random
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from autometrics.audio.sound import decode
from autometrics.building import Built, OnProgress, count_labels
from autometrics.building.clip_table import PLACINGS, ClipRow, read_clips, refusal
from autometrics.building.mixing import LONGEST_SECONDS, Clip, make_clip
from autometrics.building.voices import Voices
from autometrics.errors import InputError
from autometrics.reading.tables.text import TableError
from autometrics.storing import whole_folder
from autometrics.suites.paralinguistic.tasks import TASKS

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
