"""Which of a batch's files are tables of items, and which of a study's test sets they list."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from itertools import combinations, groupby
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from autometrics.audio.sound import AUDIO_SUFFIXES, file_hash
from autometrics.errors import InputError
from autometrics.reading.batches.contents import Batch, some_of
from autometrics.reading.batches.files import suffix_of
from autometrics.reading.layouts import kaldi
from autometrics.reading.layouts.reading import TextFile
from autometrics.reading.layouts.scripts import ONE_SCRIPT, read_items
from autometrics.reading.layouts.sets import TABLE_STEMS, id_in_set
from autometrics.reading.layouts.texts import ID_NAMES, LANGUAGE_NAMES, RECORDING, TEXT_NAMES, Hints, Texts
from autometrics.reading.tables.header import Columns
from autometrics.reading.tables.rows import Row, cell_text
from autometrics.reading.tables.text import LimitError, TableError

MOST_ROWS = 1_000_000
COLUMNS = {
    "id": ID_NAMES,
    "text": TEXT_NAMES,
    "language": LANGUAGE_NAMES,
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

    def is_one_script(self, path: Path) -> bool:
        texts = self._peek(path)[0]
        return texts is not None and texts.layout in ONE_SCRIPT

    def has_own_audio(self, path: Path) -> bool:
        return bool(self._peek(path)[1].get("ground_truth"))

    def texts_of(self, path: Path) -> dict[str, str]:
        with suppress(InputError):
            return {key_of(values["id"]): cell_text(values.get("text")) for _, values in self.open(path).rows}
        return {}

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
        file = TextFile(
            path,
            _KNOWN,
            self._batch.name_of(path),
            self._hints,
            self._language,
            knows=self._stems.__contains__,
            on_error=on_error,
            most_rows=MOST_ROWS,
        )
        return read_items(file)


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
    batch: Batch, others: Mapping[str, Path], tables: ItemTables, *, is_needed: bool, sets: Collection[str]
) -> list[str]:
    """The shallowest files that hold items. Among equals, a customary name wins.

    `is_needed` says that no items are known without one, so that less likely files are tried too.
    `sets` are the test sets that the audio's paths name, and tables named after them come first.
    """
    holds_items = tables.holds_items
    of_sets = {file: path for file, path in others.items() if _set_name(file) in sets and holds_items(path)}
    others, is_needed = of_sets or others, is_needed or bool(of_sets)

    def distinct(chosen: list[str]) -> list[str]:
        return chosen if of_sets else _distinct(batch, chosen, others, tables)

    files = sorted((file for file in others if not _is_companion(file)), key=_rank)
    for _, equals in groupby(files, key=_rank):
        if chosen := [file for file in equals if _is_table(file, others[file], holds_items)]:
            return distinct(chosen)
    loose = [
        file
        for file in files
        if suffix_of(file) in _LOOSE_SUFFIXES and file.count("/") == files[0].count("/")
    ]
    if (
        is_needed
        and (len(loose) <= _MOST_TRIED or tables.is_one_script(others[loose[len(loose) // 2]]))
        and (chosen := [file for file in loose if holds_items(others[file])])
    ):
        return distinct(chosen)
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


def _set_name(file: str) -> str:
    path = PurePosixPath(file)
    return path.parent.name if path.stem.lower() in (*TABLE_STEMS, "text") else path.stem


def _distinct(batch: Batch, chosen: list[str], others: Mapping[str, Path], tables: ItemTables) -> list[str]:
    """Lists, folders and shards come in several. Of other tables with the same items, one is an old copy."""
    by_content = {file_hash(others[file]): file for file in reversed(chosen)}
    chosen = [file for file in chosen if file in by_content.values()]
    if len(chosen) < 2 or {suffix_of(file) for file in chosen} in ({".lst"}, {".parquet"}, {""}):
        return chosen
    if all(tables.is_one_script(others[file]) for file in chosen):
        return chosen
    texts = {file: tables.texts_of(others[file]) for file in chosen}
    for one, other in combinations(chosen, 2):
        if _mostly_agree(texts[one], texts[other]):
            cure = "If one is an old copy, remove it. If both are test sets, put {set} in --pattern"
            batch.add_error(one, f"is one of several tables of the same items, as is {other}. {cure}.")
            return [one]
    return chosen


def _mostly_agree(ours: Mapping[str, str], theirs: Mapping[str, str]) -> bool:
    """Whether two lists of texts, by id, are one test set."""
    same = sum(theirs.get(item) == text for item, text in ours.items())
    return 2 * same > min(len(ours), len(theirs)) > 0


class Held(NamedTuple):
    test_set: str
    text: str


def sets_held_as(batch: Batch, held: Mapping[str, Held]) -> dict[str, str]:
    """The study's name for each of the batch's sets that it knows by another. One of the two is unnamed."""
    theirs: dict[str, dict[str, str]] = defaultdict(dict)
    for key, (test_set, text) in held.items():
        theirs[test_set][id_in_set(key, test_set)] = text
    ours: dict[str, dict[str, str]] = defaultdict(dict)
    for item in batch.items.values():
        ours[item.test_set][item.id_in_set] = item.text
    names, taken = {}, set(ours.get("", ()))
    for name, texts in ours.items():
        if (
            name
            and name not in theirs
            and taken.isdisjoint(texts)
            and _mostly_agree(texts, theirs.get("", {}))
        ):
            names[name] = ""
            taken.update(texts)
        elif not name and len(ours) == 1 and not _mostly_agree(texts, theirs.get("", {})):
            alike = sorted(other for other in theirs if _mostly_agree(texts, theirs[other]))
            if len(alike) > 1:
                raise InputError(
                    f"{batch.table} lists the items of several test sets ({some_of(alike)}). "
                    "Say which with --set."
                )
            if alike:
                names[""] = alike[0]
    return names
