"""Which of a batch's files are its tables of items, and which test set each one is."""

import posixpath
import re
from collections.abc import Callable, Collection, Mapping
from itertools import groupby
from pathlib import Path

from autometrics.audio.sound import file_hash
from autometrics.reading.batches.contents import Batch, some_of
from autometrics.reading.batches.files import suffix_of
from autometrics.reading.layouts import kaldi
from autometrics.reading.layouts.sets import TABLE_STEMS

_LOOSE_SUFFIXES = {".json", ".txt", ".list", ""}
_MOST_TRIED = 20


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
