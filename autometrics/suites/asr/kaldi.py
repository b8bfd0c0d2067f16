"""A Kaldi data folder, whose recordings may be cut into segments."""

import math
import re
from dataclasses import replace
from pathlib import Path

from autometrics.reading.layouts.lines import unquoted
from autometrics.reading.layouts.texts import NO_HINTS, Hints
from autometrics.reading.tables.text import ASIDES, TableError, read_lines
from autometrics.suites.asr.references import read_references
from autometrics.suites.data import Dataset
from autometrics.suites.layout import audio_root


def id_lines(path: Path, language: str | None = None) -> dict[str, tuple[int, str]]:
    """Each id, with its line's number and the rest of that line: for a file that is known to be such."""
    lines = [(n, line.strip()) for n, line in read_lines(path, language=language)]
    lines = [(n, line) for n, line in lines if not line.startswith(ASIDES) and line.strip(",;|")]
    separator = next(
        (mark for mark in "\t|,;" if all(re.match(rf"[^\s{mark}]+ *[{mark}]", line) for _, line in lines)),
        None,
    )
    found: dict[str, tuple[int, str]] = {}
    for number, line in lines:
        key, *rest = (unquoted(cell) for cell in line.split(separator, 1))
        if key in found:
            raise TableError(str(path), number, f"repeats the id '{key}' of line {found[key][0]}. Keep one.")
        found[key] = number, "".join(rest)
    return found


def read_id_lines(path: Path, language: str | None, *, corpus: str = "") -> Dataset:
    return read_references(path, language, corpus=corpus)


def read_kaldi(folder: Path, language: str | None, hints: Hints = NO_HINTS) -> Dataset:
    dataset = read_references(folder / "text", language, hints, corpus=folder.resolve().name)
    if not (folder / "wav.scp").exists():
        return dataset
    recordings = _recordings(folder / "wav.scp")
    segments = _segments(folder / "segments") if (folder / "segments").exists() else {}
    placed = []
    for item in dataset.items:
        recording, span = segments.get(item.key, (item.key, None))
        placed.append(replace(item, audio=recordings.get(recording), span=span, file_name=""))
    silent = [item.key for item in placed if item.audio is None]
    warnings = [f"wav.scp has no audio for {len(silent):,}, such as {silent[0]}."] if silent else []
    return replace(dataset, items=placed, warnings=warnings)


def _recordings(path: Path) -> dict[str, Path]:
    entries = id_lines(path)
    for number, written in entries.values():
        if "|" in (written[:1], written[-1:]) or written == "-":
            reason = "is a command, and Earwitness runs none. Convert the audio, and give each file's path."
            raise TableError(str(path), number, reason)
        if not written or re.search(r"\.ark:\d+$", written):
            raise TableError(str(path), number, "names no audio file. Give an id, then one file's path.")
    # Kaldi's paths are relative to the recipe's folder, which is above the data's.
    relative = next((written for _, written in entries.values() if not Path(written).is_absolute()), ".")
    root = audio_root(path, relative)
    return {key: root / written for key, (_, written) in entries.items()}


def _segments(path: Path) -> dict[str, tuple[str, tuple[float, float] | None]]:
    found: dict[str, tuple[str, tuple[float, float] | None]] = {}
    for key, (number, rest) in id_lines(path).items():
        try:
            recording, first, last, *_ = rest.split()
            start, end = float(first), float(last)
        except ValueError:
            recording, start, end = "", math.nan, math.nan
        whole = (start, end) == (0, -1)
        if not whole and not 0 <= start < end < math.inf:
            reason = "needs an id, a recording, a start and a later end in seconds, such as 'a1 a 0.5 2.0'."
            raise TableError(str(path), number, reason)
        found[key] = recording, None if whole else (start, end)
    return found
