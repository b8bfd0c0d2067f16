"""A model's responses, from `bench collect` or made elsewhere."""

import bisect
import itertools
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from autometrics.audio.sound import AUDIO_SUFFIXES, file_hash
from autometrics.errors import InputError
from autometrics.options import RunFiles
from autometrics.reading.layouts.ids import Names, stretch_of
from autometrics.reading.layouts.lines import UnknownLayoutError
from autometrics.reading.layouts.reading import TextFile
from autometrics.reading.layouts.texts import (
    ID_NAMES,
    NAME_THE_FIELDS,
    NO_HINTS,
    PREDICTION_NAMES,
    RECORDING,
    SPAN,
    Hints,
)
from autometrics.reading.tables.header import Columns
from autometrics.reading.tables.rows import Row
from autometrics.reading.tables.text import InputFile, TableError
from autometrics.recipes import fingerprint
from autometrics.storing import explaining_failure, read_log, storable
from autometrics.suites import corpora, find_suite
from autometrics.suites.cells import response_text
from autometrics.suites.data import BenchItem, files_under, left_out
from autometrics.text.markup import answer_in, spoken

# What each phase of a run leaves for the next, as logs with these fields.
# {"id", "text", "audio" (relative to the folder, or null), "error" (if the request failed), ...}
RESPONSES = "responses.jsonl"
# {"id", "audio_sha256", "transcript", "normalised", "recipe", "whole" (absent if the audio may be cut)}
TRANSCRIPTS = "transcripts.jsonl"
_NEARLY = 0.5  # seconds
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
_COLUMNS: dict[str, Sequence[str]] = {
    "id": [
        *("key", "item", "item_id", "utt", "utt_id", "sid", "qid"),
        *("audio_id", "audio_filename", "audio_filepath", "file", "wav"),
        *ID_NAMES,
    ],
    "response": PREDICTION_NAMES,
    "reply_audio": ["response_audio", "output_audio"],
}
# Data sets keep their references under these names too.
_DOUBTFUL = ("transcript", "text", "output", "answer", "transcription", "sentence")
COLUMNS = Columns({**_COLUMNS, **dict.fromkeys(_DOUBTFUL, ())}, ["id"])


class Response(NamedTuple):
    text: str = ""
    audio: Path | None = None


@dataclass
class Responses:
    """`by_item` lacks the items that have none."""

    by_item: dict[str, Response] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    read_as: list[str] = field(default_factory=list)
    transcripts: Path | None = None
    """The log that holds what was heard in the spoken ones, or is to hold it."""


def read_responses(
    path: Path | None, items: Sequence[BenchItem], hints: Hints = NO_HINTS, listed: Sequence[BenchItem] = ()
) -> Responses:
    """From a run's folder, a folder of audio, a file of texts or, with no path, the data.

    `listed` is the data's own, for responses that are paired by position.
    """
    reader = _Reader(items, listed)
    found, source = reader.responses, path or "The data"
    if path:
        reader.read(path, hints)
    else:
        found.by_item = {item.key: Response(item.prediction) for item in items if item.prediction is not None}
    if not (matched := len(found.by_item)):
        raise InputError("The data holds no predictions. Name the responses after it: a folder or a file.")
    if not any(response.text.strip() or response.audio for response in found.by_item.values()):
        found.warnings.append(f"{source} gives only empty responses: it has ids and no text.")
    if len(reader.unknown) > matched or 2 * matched < len(items):
        found.warnings.append(
            f"{source} is mostly unmatched: {matched:,} of {len(items):,} items have a response, and "
            f"{len(reader.unknown):,} responses have no item. Check that it belongs to this data, and that "
            "the ids agree."
        )
    if opening := _shared_opening(found.by_item, items):
        found.warnings.append(
            f"{source}: the replies open with the same words, “{opening}”, which the references lack. "
            "They count as errors. Remove them, or ask the model for the transcript alone."
        )
    return found


class _Reader:
    """Gives each response to the item that it names."""

    def __init__(self, items: Sequence[BenchItem], listed: Sequence[BenchItem]) -> None:
        self.responses, self.items = Responses(), {item.key: item for item in items}
        self.unknown: list[str] = []
        self._order, self._left_out = listed or items, {item.key for item in listed} - self.items.keys()
        self._names = Names((item.key, name) for item in items for name in (item.key, item.file_name))
        self._places: dict[str, str] = {}
        self._has_zero = False

    def read(self, path: Path, hints: Hints) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist. Name a folder of replies, or a file of responses.")
        if (path / RESPONSES).is_file():
            self._read_run(path)
        elif path.is_dir():
            for file in files_under(path, AUDIO_SUFFIXES):
                self._add(str(file), file.relative_to(path).as_posix(), Response(audio=file))
        else:
            self._read_file(path, hints)
        found, keys = self.responses, list(self.items)
        may_be_shifted = self._has_zero and keys[-1] not in found.by_item
        if may_be_shifted and keys == [str(n + 1) for n in range(len(keys))]:
            raise InputError(
                f"{path} numbers its responses from 0, and the items are numbered from 1, so each would meet "
                "the wrong question. Add 1 to every id."
            )
        if not found.by_item:
            has = ", ".join(self.unknown[:3]) or "none at all"
            raise InputError(f"{path} has no response to any item, such as '{keys[0]}'. It has {has}.")
        found.warnings += left_out("they name no item", self.unknown)
        found.transcripts = path / TRANSCRIPTS if path.is_dir() else path.with_suffix(f".{TRANSCRIPTS}")

    def _add(self, place: str, name: str, response: Response) -> None:
        self._has_zero |= name.strip() == "0"
        match self._names.candidates(name):
            case [key]:
                first = self._places.setdefault(key, place)
                if self.responses.by_item.setdefault(key, response) != response:
                    raise InputError(f"{place} gives a second response to {key}, after {first}. Keep one.")
            case [one, other]:
                raise InputError(f"{place}: '{name}' could be {one} or {other}. Give its folder too.")
            case [] if name not in self._left_out:
                self.unknown.append(f"'{name[:60]}' ({place})")

    def _read_run(self, folder: Path) -> None:
        log, hash_of = read_log(folder / RESPONSES), cache(file_hash)
        replies = {key: record for key, record in log.items() if not record.get("error")}
        if not log or not all("text" in record for record in replies.values()):
            self._read_file(folder / RESPONSES, NO_HINTS)  # it is another tool's file of the same name
            return
        for key, record in replies.items():
            sent = record["inputs"].get("audio") if isinstance(record.get("inputs"), dict) else None
            if sent and key in self.items and audio_fingerprint(self.items[key], hash_of) not in (sent, None):
                raise InputError(
                    f"The audio of {key} is not what the model was sent in {folder}. "
                    "Name the data that this run was collected on."
                )
            audio = folder / record["audio"] if record.get("audio") else None
            self._add(str(folder / RESPONSES), key, Response(response_text(record["text"]), audio))

    def _read_file(self, path: Path, hints: Hints) -> None:
        file = InputFile(path, next((item.language for item in self.items.values()), None), hints.encoding)
        texts = TextFile(file, COLUMNS, hints.columns, lambda name: bool(self._names.candidates(name))).read()
        rows = list(texts.rows)
        present = dict.fromkeys(name for row in rows for name in row.values if name not in (RECORDING, SPAN))
        # One column serves the whole table, so that a row with no response cannot fall back on its answer.
        column = next((name for name in ("response", "prediction", *_DOUBTFUL) if name in present), "")
        if rows and not column and "reply_audio" not in present:
            cure = f"Add or rename one, or {NAME_THE_FIELDS}"
            raise InputError(f"{path} has no 'response' or 'reply_audio' column. {cure}.")
        if not texts.has_ids:
            rows = self._by_position(path, rows, column)
        elif texts.sclite in ("stm", "ctm"):
            rows = _by_time(rows, self._order, by_word=texts.sclite == "ctm")
        for line, values in rows:
            if (audio := values.get("reply_audio")) or values.get(column) is not None:
                place, name = f"{file.name}, line {line}", str(values["id"])
                try:
                    text = response_text(values.get(column))
                except InputError as error:
                    raise InputError(f"{place}: {error}") from error
                self._add(place, name, Response(text, path.parent / str(audio) if audio else None))
                if column and not self.responses.read_as:
                    self.responses.read_as.append(texts.describe(column, name, text))
        if column in _DOUBTFUL and "reply_audio" not in present and (texts.has_header or column != "text"):
            others = [name for name in present if name not in ("id", column)]
            self.responses.warnings += self._doubt_column(path, column, others)

    def _doubt_column(self, path: Path, column: str, others: list[str]) -> list[str]:
        """A warning, or an error if the column repeats the references and another may hold the responses."""
        pairs = ((each.text, self.items[key].reference) for key, each in self.responses.by_item.items())
        if {_letters(text) == _letters(reference) for text, reference in pairs if reference} != {True}:
            return [f"The responses were read from the column '{column}' of {path}."] if others else []
        fault = f"In {path}, the column '{column}' is the same as the references."
        if others:
            cure = "Rename the column of the model's responses to 'response'."
            raise InputError(f"{fault} {cure} The others are: {', '.join(others)}.")
        return [f"{fault} It was scored as the responses."]

    def _by_position(self, path: Path, rows: list[Row], column: str) -> list[Row]:
        while len(rows) > len(self._order) and not rows[-1].values.get(column):
            rows.pop()
        if len(rows) != len(self._order):
            raise InputError(
                f"{path} has {len(rows):,} lines without ids for {len(self._order):,} items, so they cannot "
                "be paired by position. Give an empty response a blank line, or put an id on each line."
            )
        pairs = zip(self._order, rows, strict=True)
        return [Row(line, values | {"id": of.key}) for of, (line, values) in pairs if of.key in self.items]


def _by_time(rows: list[Row], order: Sequence[BenchItem], *, by_word: bool) -> list[Row]:
    """As in sclite, a word belongs to the first of the references' segments to end after its middle.

    So does a segment, unless one has nearly its times: it may lie inside another speaker's.
    """
    segments: dict[str, list[tuple[float, float, str]]] = defaultdict(list)
    for item in sorted(order, key=lambda item: stretch_of(item.key)):
        start, end = item.span or (stretch_of(item.key)[1], math.inf)
        segments[stretch_of(item.key)[0]].append((start, end, item.key))
    ends = {name: [*itertools.accumulate((one[1] for one in its), max)] for name, its in segments.items()}
    joined: dict[str, Row] = {}
    for line, values in sorted(rows, key=lambda row: stretch_of(row.values["id"])):
        key, (start, end) = values["id"], values[SPAN]
        if its := segments.get(recording := stretch_of(key)[0]):
            key = its[bisect.bisect(ends[recording], (start + end) / 2, hi=len(its) - 1)][2]
            near = its[bisect.bisect(its, (start - _NEARLY,)) : bisect.bisect(its, (start + _NEARLY,))]
            misses = [(abs(a - start) + abs(b - end), name in joined, name) for a, b, name in near]
            key = min(misses)[2] if misses and not by_word and min(misses)[0] < _NEARLY else key
        row = joined.setdefault(key, Row(line, {"id": key, "text": ""})).values
        row["text"] = f"{row['text']} {values['text']}".strip()
    if by_word:  # a segment in which nothing was heard has no line
        for recording in {stretch_of(key)[0] for key in joined}:
            for *_, key in segments[recording]:
                joined.setdefault(key, Row(0, {"id": key, "text": ""}))
    return list(joined.values())


def _shared_opening(by_item: Mapping[str, Response], items: Sequence[BenchItem]) -> str:
    """Of transcripts: words such as "The recording says", with which at least a third begin."""
    openings: dict[str, list[tuple[list[str], list[str]]]] = defaultdict(list)
    answered = [item for item in items if "corpus" in item.groups and item.key in by_item][:1000]
    for item in answered:
        heard = _WORD.findall(spoken(answer_in(by_item[item.key].text)).lower())
        said = _WORD.findall(spoken(item.reference).lower())
        if len(heard) > len(said) and heard[:2] != said[:2]:
            openings[heard[0]].append((heard, said))
    alike = max(openings.values(), key=len, default=[])
    columns = zip(*(heard for heard, _ in alike), strict=False)
    opening = [words[0] for words in itertools.takewhile(lambda words: len(set(words)) == 1, columns)]
    unsaid = sum(said[: len(opening)] != opening for _, said in alike)
    shown = re.sub(r"(?<=[\u3400-\u9fff]) ", "", " ".join(opening))
    return shown[:100] if unsaid >= max(2, len(answered) / 3) else ""


def _letters(text: str) -> str:
    """A data set's own copy of its references often differs in case and punctuation."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(each for each in folded if unicodedata.category(each)[0] not in "PZC")


def audio_fingerprint(item: BenchItem, hash_of: Callable[[Path], str]) -> str | None:
    """What a reply records of its input, if that is here. Cache `hash_of`: many items can share one file."""
    if not (item.audio and item.audio.is_file()):
        return None
    with explaining_failure(item.audio, "read"):
        return fingerprint(hash_of(item.audio), list(item.span or ()))


def reply_name(item: BenchItem) -> str:
    """Where in the folder an item's spoken reply goes: under the input's file name, as WAV."""
    written = PurePosixPath((item.file_name or f"{item.key}.wav").replace("\\", "/"))
    parts = [storable(part, "") for part in written.parts if part not in ("/", "..")]
    return str(PurePosixPath("audio", *parts).with_suffix(".wav"))


def share_hints(files: RunFiles) -> tuple[Hints, Hints]:
    """For the data and for the responses. An option that is given once goes to whichever needs it most."""
    data = files.data if find_suite(files.suite).takes_hints else None
    data = data / "text" if data and data.is_dir() else data
    paths = [path if path and path.is_file() else None for path in (data, files.responses)]

    def needs_encoding(side: int, path: Path, _: str) -> int:
        file = InputFile(path, files.language)
        try:
            return not (file.binary_form or file.encoding.startswith("UTF"))
        except TableError:
            return True

    codes = _shared("--encoding", files.encodings or (), paths, needs_encoding)

    def needs_columns(side: int, path: Path, written: str) -> int:
        file = TextFile(InputFile(path, files.language, codes[side]), (corpora.COLUMNS, COLUMNS)[side])
        try:
            file.read()
        except UnknownLayoutError:
            return 2 + file.has_width(written.count(",") + 1)
        return int(file.has_width(written.count(",") + 1))

    names = _shared("--columns", files.columns or (), paths, needs_columns)
    return Hints(names[0], codes[0] or None), Hints(names[1], codes[1] or None)


def _shared(
    option: str, values: Sequence[str], paths: Sequence[Path | None], need: Callable[[int, Path, str], int]
) -> Sequence[str]:
    if not values:
        return "", ""
    if len(values) > sum(map(bool, paths)):
        raise InputError(
            f"{option} is for a file of responses, or of references for `asr`. Give it once for each."
        )
    if len(values) == 2:
        return values
    needs = [need(side, path, values[0]) if path else -1 for side, path in enumerate(paths)]
    return [values[0] if each == max(needs) else "" for each in needs]
