"""Which of a batch's files are its tables of items, as their names and first rows tell."""

import posixpath
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from autometrics.audio.sound import AUDIO_SUFFIXES, file_hash
from autometrics.reading.batches.contents import Batch, some_of
from autometrics.reading.batches.files import suffix_of
from autometrics.reading.layouts import kaldi
from autometrics.reading.layouts.reading import TextFile
from autometrics.reading.layouts.sets import TABLE_STEMS
from autometrics.reading.layouts.texts import ID_NAMES, RECORDING, TEXT_NAMES, Hints, Texts
from autometrics.reading.tables.header import Columns
from autometrics.reading.tables.rows import Row, cell_text
from autometrics.reading.tables.text import LimitError, TableError

MOST_ROWS = 1_000_000
COLUMNS = {
    "id": ID_NAMES,
    "text": TEXT_NAMES,
    "language": ("lang", "locale", "语言"),
    "speaker": ("speaker_id", "spk", "voice", "说话人"),
    "prompt_text": ("prompt_transcript", "ref_text"),
    "prompt_audio": ("prompt_wav", "prompt_path", "prompt_speech", "ref_audio", "ref_wav"),
    "prompt_embedding": ("speaker_embedding",),
    "base_path": (),
    "instruction": ("instruct", "instructions", "指令"),
    "ground_truth": ("ground_truth_audio", "gt_wav", "gt_audio"),
    "context": ("turns", "history", "上下文"),
    "question": (),
    "reference": ("reference_answer", "answer"),
    "tags": ("tag", "标签"),
}
_KNOWN = Columns(COLUMNS, ["id"])
SYSTEM_NAMES = ("system", "system_name")
_LOOSE_SUFFIXES = {".json", ".txt", ".list", ""}
_MOST_TRIED = 20


class ItemTables:
    def __init__(
        self, batch: Batch, files: Collection[str], language: str | None, hints: Hints, *, knows_items: bool
    ) -> None:
        self._batch, self._language, self._hints, self._knows_items = batch, language, hints, knows_items
        self._stems = {
            key_of(posixpath.basename(name)) for name in files if suffix_of(name) in AUDIO_SUFFIXES
        }
        self._past_limits: dict[Path, LimitError] = {}

    def holds_items(self, path: Path) -> bool:
        """Whether a file that nobody pointed to is a table of items, and not of scores or transcripts."""
        texts, first = self._peek(path)
        if path in self._past_limits:
            return True  # so that reading it names the limit
        if texts and not texts.has_header and not self._hints.columns:
            has_words = bool(re.search(r"[^\W\d_]", first.get("text", "")))
            return has_words and (not texts.is_bare or not self._knows_items)
        return "text" in first or "question" in first or bool(system_of(first))

    def lists_only_outputs(self, path: Path) -> bool:
        first = self._peek(path)[1]
        return bool(system_of(first)) and "text" not in first

    def has_own_audio(self, path: Path) -> bool:
        return bool(self._peek(path)[1].get("ground_truth"))

    def keys_of(self, path: Path) -> set[str]:
        with suppress(TableError):
            return {key_of(values["id"]) for _, values in self.open(path).rows}
        return set()

    def _peek(self, path: Path) -> tuple[Texts | None, dict[str, Any]]:
        try:
            texts = self.open(path)
            return texts, next(texts.rows, Row(0, {})).values
        except LimitError as error:
            self._past_limits[path] = error
        except TableError:
            pass
        return None, {}

    def open(self, path: Path, on_error: Callable[[TableError], None] = lambda error: None) -> Texts:
        if path in self._past_limits:  # finding that out took seconds
            raise self._past_limits[path]
        return TextFile(
            path,
            _KNOWN,
            self._batch.name_of(path),
            self._hints,
            self._language,
            knows=self._stems.__contains__,
            on_error=on_error,
            most_rows=MOST_ROWS,
        ).read()


def without_audio_suffix(name: str) -> str:
    suffix = suffix_of(name)
    return name[: -len(suffix)] if suffix in AUDIO_SUFFIXES else name


def key_of(value: object) -> str:
    return without_audio_suffix(cell_text(value).replace("\\", "/"))


def system_of(values: Mapping[str, Any]) -> str:
    """For a row that names both a system and its audio."""
    return first_of(values, SYSTEM_NAMES) if RECORDING in values else ""


def first_of(values: Mapping[str, Any], columns: Collection[str]) -> str:
    return next(filter(None, (cell_text(values.get(name)) for name in columns)), "")


def choose_tables(
    batch: Batch, others: Mapping[str, Path], *, holds_items: Callable[[Path], bool], is_needed: bool
) -> list[str]:
    """The shallowest files that hold items. Among equals, a customary name wins.

    `is_needed` says that no items are known without one, so that less likely files are tried too.
    """
    files = sorted((file for file in others if not _is_companion(file)), key=_rank)
    for _, equals in groupby(files, key=_rank):
        if chosen := [file for file in equals if _is_table(file, others[file], holds_items)]:
            return _distinct(batch, chosen, others)
    loose = [
        file
        for file in files
        if suffix_of(file) in _LOOSE_SUFFIXES and file.count("/") == files[0].count("/")
    ]
    if (
        is_needed
        and len(loose) <= _MOST_TRIED
        and (chosen := [file for file in loose if holds_items(others[file])])
    ):
        return _distinct(batch, chosen, others)
    # Reading the table that is probably meant explains what is wrong with it.
    likely = [file for file in files if suffix_of(file) not in _LOOSE_SUFFIXES] or [
        file
        for file in loose
        if not re.search("readme|licen[cs]e|notes|config", file, re.IGNORECASE) and suffix_of(file) != ".json"
    ]
    return likely if is_needed and len(likely) == 1 else []


def lists_beside(tables: Collection[str], others: Collection[str]) -> list[str]:
    """Seed-TTS keeps further test sets, such as hardcase.lst, beside a meta.lst."""
    folders = {posixpath.dirname(table) for table in tables if suffix_of(table) == ".lst"}
    beside = (file for file in others if suffix_of(file) == ".lst" and posixpath.dirname(file) in folders)
    return [file for file in beside if file not in tables]


def _rank(file: str) -> tuple[int, bool, bool, bool]:
    base = posixpath.basename(file).lower()
    is_unusual = base.partition(".")[0] not in TABLE_STEMS
    # A workbook is often left beside the CSV that was saved from it.
    return file.count("/"), base != "meta.lst", is_unusual, base.endswith(".xlsx")


def _is_companion(file: str) -> bool:
    return suffix_of(file) == ".scp" or posixpath.basename(file) in kaldi.FILE_NAMES[1:]


def _is_table(file: str, path: Path, holds_items: Callable[[Path], bool]) -> bool:
    suffix, is_customary = suffix_of(file), not _rank(file)[2]
    if suffix == ".lst" or (is_customary and suffix in {".csv", ".tsv", ".jsonl"}) or kaldi.companions(path):
        return True
    return (is_customary or suffix not in _LOOSE_SUFFIXES) and holds_items(path)


def _distinct(batch: Batch, chosen: list[str], others: Mapping[str, Path]) -> list[str]:
    """Lists, folders and shards come in several. Of other tables, one is probably an old copy."""
    by_content = {file_hash(others[file]): file for file in reversed(chosen)}
    chosen = [file for file in chosen if file in by_content.values()]
    kinds = {suffix_of(file) for file in chosen}
    if len(chosen) > 1 and kinds not in ({".lst"}, {".parquet"}, {""}):
        cure = "Name those to read with --table, keep one at the top of the batch, or call it items.csv"
        batch.add_error(chosen[0], f"is one of several tables of items ({some_of(chosen)}). {cure}.")
        return chosen[:1]
    return chosen
