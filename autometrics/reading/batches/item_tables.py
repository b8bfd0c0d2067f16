"""Which of a batch's files are tables of items, and the test set that each stands for."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from itertools import combinations, groupby
from pathlib import Path
from typing import Any

from autometrics.audio.sound import file_hash
from autometrics.errors import InputError
from autometrics.reading.batches.contents import Batch
from autometrics.reading.batches.files import is_synth_log, is_table_name, suffix_of
from autometrics.reading.batches.sources import Sources, key_of, matching
from autometrics.reading.embeddings import Embedding
from autometrics.reading.layouts import kaldi
from autometrics.reading.layouts.ids import Names
from autometrics.reading.layouts.reading import ONE_SCRIPT, TextFile
from autometrics.reading.layouts.sets import TABLE_STEMS, set_names
from autometrics.reading.layouts.texts import ID_NAMES, LANGUAGE_NAMES, RECORDING, TEXT_NAMES, Texts
from autometrics.reading.tables.header import Columns
from autometrics.reading.tables.rows import Row, cell_text
from autometrics.reading.tables.text import InputFile, LimitError, TableError

MOST_ROWS = 1_000_000
COLUMNS = {
    "id": ID_NAMES,
    "text": TEXT_NAMES,
    "language": LANGUAGE_NAMES,
    "speaker": ("speaker_id", "spk", "voice", "说话人"),
    "prompt_text": ("prompt_transcript", "prompt_transcription", "ref_text"),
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
_NO_TABLE = re.compile("readme|licen[cs]e|notes|config", re.IGNORECASE)
_MOST_TRIED = 20


class ItemTable:
    """A file that may list items."""

    def __init__(self, sources: Sources, path: Path) -> None:
        self.sources, self.path = sources, path
        self.name = unicodedata.normalize("NFC", sources.batch.name_of(path))
        self.suffix = suffix_of(self.name)
        self.test_set = ""
        self.missing: dict[str, list[tuple[int, str]]] = defaultdict(list)
        """By role, the line and path of each file that a row names in vain."""
        self.embeddings: dict[Path, Embedding] = {}
        self._past_limit: LimitError | None = None

    def open(self, on_error: Callable[[TableError], None] = lambda error: None) -> Texts:
        if self._past_limit:  # finding that out took seconds
            raise self._past_limit
        sources, options = self.sources, self.sources.options
        language = options.language or sources.usual_language
        file = InputFile(self.path, language, options.encoding, self.name, on_error, MOST_ROWS)
        return TextFile(file, _KNOWN, options.columns, sources.audio_stems.__contains__).read_items()

    def peek(self) -> tuple[Texts | None, dict[str, Any]]:
        """With its first row."""
        try:
            texts = self.open()
            return texts, next(texts.rows, Row(0, {})).values
        except LimitError as error:
            self._past_limit = error
        except TableError:
            pass
        return None, {}

    def holds_items(self) -> bool:
        """Whether a file that nobody pointed to is a table of items, and not of scores or transcripts."""
        texts, first = self.peek()
        if self._past_limit:
            return True  # so that reading it names the limit
        if texts and not texts.has_header and not self.sources.options.columns:
            has_words = bool(re.search(r"[^\W\d_]", first.get("text", "")))
            return has_words and (not texts.is_bare or not self.sources.held)
        return "text" in first or "question" in first or bool(system_of(first))

    def texts(self) -> dict[str, str]:
        with suppress(InputError):
            return {key_of(values["id"]): cell_text(values.get("text")) for _, values in self.open().rows}
        return {}

    def is_one_script(self) -> bool:
        texts = self.peek()[0]
        return texts is not None and texts.layout in ONE_SCRIPT


def system_of(values: Mapping[str, Any]) -> str:
    """For a row that names both a system and its audio."""
    return first_of(values, SYSTEM_NAMES) if RECORDING in values else ""


def first_of(values: Mapping[str, Any], columns: Collection[str]) -> str:
    return next(filter(None, map(cell_text, map(values.get, columns))), "")


def mostly_agree(ours: Mapping[str, str], theirs: Mapping[str, str]) -> bool:
    """Whether two lists of texts, by id, are one test set."""
    same = sum(theirs.get(item) == text for item, text in ours.items())
    return 2 * same > min(len(ours), len(theirs)) > 0


def tables_to_read(sources: Sources, given: list[Path]) -> list[ItemTable]:
    """A table that only lists outputs is no test set, and comes after the items that it answers.

    Nor is a file that holds one script."""
    tables = [ItemTable(sources, path) for path in dict.fromkeys(given)] or _found(sources)
    if len(tables) < 2:
        return tables
    of_outputs = [table for table in tables if system_of(first := table.peek()[1]) and "text" not in first]
    of_items = [table for table in tables if table not in of_outputs]
    lists = [table for table in of_items if not table.is_one_script()]
    for table, name in zip(lists, set_names([table.path for table in lists]), strict=True):
        table.test_set = name
    return of_items + of_outputs


def _found(sources: Sources) -> list[ItemTable]:
    """Tables that are named after the test sets in the audio's paths come before any other."""
    names = [name for name in sources.files if is_table_name(name) and not is_synth_log(name)]
    tables = [ItemTable(sources, sources.files[name]) for name in names]
    sets = set()
    if sources.pattern and "set" in sources.pattern.fields:
        sets = {file.fields["set"] for file in matching(sources.pattern, sources.audio)}
    if of_sets := [table for table in tables if _set_name(table) in sets and table.holds_items()]:
        chosen = _likeliest(of_sets, is_needed=True)
    else:
        chosen = _distinct(sources.batch, _likeliest(tables, is_needed=not sources.held))
    return chosen + _lists_beside(sources, chosen, tables)


def _set_name(table: ItemTable) -> str:
    path = Path(table.name)
    return path.parent.name if path.stem.lower() in (*TABLE_STEMS, "text") else path.stem


def _likeliest(tables: list[ItemTable], *, is_needed: bool) -> list[ItemTable]:
    """The shallowest files that hold items. Among equals, a customary name wins.

    `is_needed` says that no items are known without one, so that less likely files are tried too.
    """
    tables = sorted((table for table in tables if not kaldi.is_companion(table.name)), key=_rank)
    for _, equals in groupby(tables, key=_rank):
        if chosen := list(filter(_is_table, equals)):
            return chosen
    if not is_needed or not tables:
        return []
    depth = tables[0].name.count("/")
    loose = [table for table in tables if table.suffix in _LOOSE_SUFFIXES and table.name.count("/") == depth]
    is_worth_trying = len(loose) <= _MOST_TRIED or loose[len(loose) // 2].is_one_script()
    if is_worth_trying and (chosen := [table for table in loose if table.holds_items()]):
        return chosen
    # Reading the table that is probably meant explains what is wrong with it.
    likely = [table for table in tables if table.suffix not in _LOOSE_SUFFIXES]
    likely = likely or [one for one in loose if one.suffix != ".json" and not _NO_TABLE.search(one.name)]
    return likely if len(likely) == 1 else []


def _rank(table: ItemTable) -> tuple[int, bool, bool, bool]:
    base = posixpath.basename(table.name).lower()
    is_unusual = base.partition(".")[0] not in TABLE_STEMS
    # A workbook is often left beside the CSV that was saved from it.
    return table.name.count("/"), base != "meta.lst", is_unusual, table.suffix == ".xlsx"


def _is_table(table: ItemTable) -> bool:
    is_customary = not _rank(table)[2]
    is_sure = table.suffix == ".lst" or (is_customary and table.suffix in {".csv", ".tsv", ".jsonl"})
    if is_sure or kaldi.companions(table.path):
        return True
    return (is_customary or table.suffix not in _LOOSE_SUFFIXES) and table.holds_items()


def _distinct(batch: Batch, tables: list[ItemTable]) -> list[ItemTable]:
    """Lists, folders and shards come in several. Of other tables with the same items, one is an old copy."""
    by_content: dict[str, ItemTable] = {}
    for table in tables:
        by_content.setdefault(file_hash(table.path) if tables[1:] else "", table)
    tables = list(by_content.values())
    come_in_several = {table.suffix for table in tables} in ({".lst"}, {".parquet"}, {""})
    if len(tables) < 2 or come_in_several or all(table.is_one_script() for table in tables):
        return tables
    texts = {table: table.texts() for table in tables}
    for one, other in combinations(tables, 2):
        if mostly_agree(texts[one], texts[other]):
            fault = f"is one of several tables of the same items, as is {other.name}"
            cure = "If one is an old copy, remove it. If both are test sets, put {set} in --pattern"
            batch.add_error(one.name, f"{fault}. {cure}.")
            return [one]
    return tables


def _lists_beside(sources: Sources, chosen: list[ItemTable], tables: list[ItemTable]) -> list[ItemTable]:
    """Seed-TTS keeps further test sets, such as hardcase.lst, beside a meta.lst. Those with audio count."""
    batch, audio, held, answered = sources.batch, sources.audio, sources.held, []
    folders = {table.path.parent for table in chosen if table.suffix == ".lst"}
    beside = [
        one for one in tables if one.suffix == ".lst" and one.path.parent in folders and one not in chosen
    ]
    listed = {key for table in chosen for key in table.texts()} if beside else set()
    # Repeating an import adds nothing, also where the first read one list alone.
    is_repeat = bool(listed) and all(key in held and not held[key].test_set for key in listed)
    for table in beside:
        own = Names.of(table.texts().keys() - listed)
        is_answered = any(own.candidates(file.name) for file in audio)
        if is_repeat and Path(table.name).stem not in {item.test_set for item in held.values()}:
            cure = "To add it, import it as a batch of its own, or give it with --table and --set"
            batch.add_warning(table.name, f"is left out, as the study holds this batch without it. {cure}.")
        elif not audio or is_answered or table.peek()[1].get("ground_truth"):
            answered.append(table)
        else:
            cure = "To add it, import it as a batch of its own, or give it with --table"
            batch.add_warning(table.name, f"is left out, as no audio is named after its items. {cure}.")
    return answered
