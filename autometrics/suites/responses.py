"""A model's responses, from `bench collect` or made elsewhere."""

import bisect
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from autometrics.audio.sound import AUDIO_SUFFIXES, file_hash
from autometrics.errors import InputError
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
from autometrics.storing import read_log, storable
from autometrics.suites import corpora
from autometrics.suites.base import Suite
from autometrics.suites.data import BenchItem, files_under, response_text, warning_of
from autometrics.text.markup import answer_in, spoken

# What each phase of a run leaves for the next, as logs with these fields.
# {"id", "text", "audio" (relative to the folder, or null), "error" (if the request failed), ...}
RESPONSES = "responses.jsonl"
# {"id", "audio_sha256", "transcript", "normalised", "recipe", "whole" (absent if the audio may be cut)}
TRANSCRIPTS = "transcripts.jsonl"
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


_Found = tuple[str, str, Response]  # where it is, the name that it goes by, and the response


def read_responses(
    path: Path | None, items: Sequence[BenchItem], hints: Hints = NO_HINTS, listed: Sequence[str] = ()
) -> Responses:
    """From a run's folder, a folder of audio, a file of texts or, with no path, the data.

    `listed` is the data's own, for responses that are paired by position.
    """
    if path is None:
        inside = {item.key: Response(item.prediction) for item in items if item.prediction is not None}
        if not inside:
            raise InputError(
                "The data holds no predictions. Name the responses after it: a folder or a file."
            )
        return _with_doubts(Responses(inside), "The data", items, unknown=0)
    if not path.exists():
        raise InputError(f"{path} does not exist. Name a folder of replies, or a file of responses.")
    log = path / TRANSCRIPTS if path.is_dir() else path.with_suffix(f".{TRANSCRIPTS}")
    names, responses, unknown = _Names(items, listed), Responses(transcripts=log), []
    first_seen: dict[str, str] = {}
    has_zero = False
    for place, name, response in _read(path, names, hints, responses):
        has_zero |= name.strip() == "0"
        if (key := names.find(name, place)) is None:
            unknown += [] if name in names.left_out else [f"'{name[:60]}' ({place})"]
        elif responses.by_item.setdefault(key, response) != response:
            raise InputError(f"{place} gives a second response to {key}, after {first_seen[key]}. Keep one.")
        else:
            first_seen.setdefault(key, place)
    numbered = all(item.key == str(number) for number, item in enumerate(items, 1))
    if numbered and has_zero and items[-1].key not in responses.by_item:
        raise InputError(
            f"{path} numbers its responses from 0, and the items are numbered from 1, so each would meet "
            "the wrong question. Add 1 to every id."
        )
    if not responses.by_item:
        found = f"It has {', '.join(unknown[:3])}" if unknown else "It has none at all"
        raise InputError(f"{path} has no response to any item, such as '{items[0].key}'. {found}.")
    responses.warnings += warning_of("Left out, because they name no item", unknown)
    return _with_doubts(responses, str(path), items, unknown=len(unknown))


def _with_doubts(responses: Responses, source: str, items: Sequence[BenchItem], *, unknown: int) -> Responses:
    found = responses.by_item.values()
    if not any(response.text.strip() or response.audio for response in found):
        responses.warnings.append(f"{source} gives only empty responses: it has ids and no text.")
    if unknown > len(found) or 2 * len(found) < len(items):
        responses.warnings.append(
            f"{source} is mostly unmatched: {len(found):,} of {len(items):,} items have a response, and "
            f"{unknown:,} responses have no item. Check that it belongs to this data, and that the ids agree."
        )
    if opening := _shared_opening(responses, items):
        responses.warnings.append(
            f"{source}: the replies open with the same words, “{opening}”, which the references lack. "
            "They count as errors. Remove them, or ask the model for the transcript alone."
        )
    return responses


def _shared_opening(responses: Responses, items: Sequence[BenchItem]) -> str:
    """Of transcripts: words such as "The recording says", with which at least a third begin."""
    openings: dict[str, list[tuple[list[str], list[str]]]] = defaultdict(list)
    answered = [item for item in items if "corpus" in item.groups and item.key in responses.by_item][:1000]
    for item in answered:
        heard, said = (
            _WORD.findall(spoken(text).lower())
            for text in (answer_in(responses.by_item[item.key].text), item.reference)
        )
        if len(heard) > len(said) and heard[:2] != said[:2]:
            openings[heard[0]].append((heard, said))
    alike = max(openings.values(), key=len, default=[])
    columns = zip(*(heard for heard, _ in alike), strict=False)
    opening = [words[0] for words in itertools.takewhile(lambda words: len(set(words)) == 1, columns)]
    unsaid = sum(said[: len(opening)] != opening for _, said in alike)
    return " ".join(opening)[:100] if unsaid >= max(2, len(answered) / 3) else ""


class _Names:
    def __init__(self, items: Sequence[BenchItem], listed: Sequence[str]) -> None:
        self.items = {item.key: item for item in items}
        self.order = listed or list(self.items)
        self.left_out = set(listed) - self.items.keys()
        self._names = Names((item.key, name) for item in items for name in (item.key, item.file_name))

    def knows(self, name: str) -> bool:
        return bool(self._names.candidates(name))

    def find(self, name: str, place: str) -> str | None:
        keys = self._names.candidates(name)
        if len(keys) > 1:
            raise InputError(f"{place}: '{name}' could be {keys[0]} or {keys[1]}. Give its folder too.")
        return next(iter(keys), None)


def _read(path: Path, names: _Names, hints: Hints, responses: Responses) -> Iterator[_Found]:
    if (path / RESPONSES).is_file():
        yield from _run_folder(path, names, responses)
    elif path.is_dir():
        for file in files_under(path, AUDIO_SUFFIXES):
            yield str(file), file.relative_to(path).as_posix(), Response(audio=file)
    else:
        yield from _file(path, names, hints, responses)


def _run_folder(folder: Path, names: _Names, responses: Responses) -> Iterator[_Found]:
    log = read_log(folder / RESPONSES)
    if not log or not all("text" in record or record.get("error") for record in log.values()):
        # It is another tool's file of the same name.
        yield from _file(folder / RESPONSES, names, NO_HINTS, responses)
        return
    fingerprints = AudioFingerprints()
    for key, record in log.items():
        if not record.get("error"):
            sent = record["inputs"].get("audio") if isinstance(record.get("inputs"), dict) else None
            if sent and key in names.items and fingerprints.of(names.items[key]) not in (sent, None):
                raise InputError(
                    f"The audio of {key} is not what the model was sent in {folder}. "
                    "Name the data that this run was collected on."
                )
            audio = folder / record["audio"] if record.get("audio") else None
            yield str(folder / RESPONSES), key, Response(response_text(record["text"]), audio)


def _file(path: Path, names: _Names, hints: Hints, responses: Responses) -> list[_Found]:
    language = next((item.language for item in names.items.values()), None)
    texts = TextFile(InputFile(path, language, hints.encoding), COLUMNS, hints.columns, names.knows).read()
    rows = list(texts.rows)
    present = dict.fromkeys(name for row in rows for name in row.values if name not in (RECORDING, SPAN))
    # One column serves the whole table, so that a row with no response cannot fall back on its answer.
    column = next((name for name in ("response", "prediction", *_DOUBTFUL) if name in present), "")
    if rows and not column and "reply_audio" not in present:
        cure = f"Add or rename one, or {NAME_THE_FIELDS}"
        raise InputError(f"{path} has no 'response' or 'reply_audio' column. {cure}.")
    if not texts.has_ids:
        rows = _by_position(path, rows, column, names)
    elif texts.is_timed:
        rows = _by_time(rows, names, by_word=texts.is_by_word)
    found = []
    for line, values in rows:
        if (audio := values.get("reply_audio")) or values.get(column) is not None:
            place = f"{path}, line {line}"
            try:
                text = response_text(values.get(column))
            except InputError as error:
                raise InputError(f"{place}: {error}") from error
            found.append(
                (place, str(values["id"]), Response(text, path.parent / str(audio) if audio else None))
            )
    if column in _DOUBTFUL and "reply_audio" not in present and (texts.has_header or column != "text"):
        others = [name for name in present if name not in ("id", column)]
        responses.warnings += _doubt_column(path, column, others, found, names)
    if found and column:
        responses.read_as.append(texts.describe(column, found[0][1], found[0][2].text))
    return found


def _doubt_column(
    path: Path, column: str, others: list[str], found: list[_Found], names: _Names
) -> list[str]:
    """A warning, or an error if the column only repeats the references and another may hold the responses."""
    pairs = ((names.items.get(names.find(name, place) or ""), response) for place, name, response in found)
    same = {_letters(one.text) == _letters(item.reference) for item, one in pairs if item and item.reference}
    if same != {True}:
        return [f"The responses were read from the column '{column}' of {path}."] if others else []
    fault = f"In {path}, the column '{column}' is the same as the references."
    if others:
        cure = "Rename the column of the model's responses to 'response'."
        raise InputError(f"{fault} {cure} The others are: {', '.join(others)}.")
    return [f"{fault} It was scored as the responses."]


def _by_time(rows: list[Row], names: _Names, *, by_word: bool) -> list[Row]:
    """As in sclite, each word or segment belongs to the reference's segment in which its middle lies."""
    segments: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for key in sorted(names.order, key=stretch_of):
        segments[stretch_of(key)[0]].append((stretch_of(key)[1], key))
    joined: dict[str, Row] = {}
    for line, values in sorted(rows, key=lambda row: stretch_of(row.values["id"])):
        key, middle = values["id"], sum(values[SPAN]) / 2
        if key not in names.items and (its := segments.get(stretch_of(key)[0])):
            key = its[max(bisect.bisect(its, (middle, "")) - 1, 0)][1]
        row = joined.setdefault(key, Row(line, {"id": key, "text": ""})).values
        row["text"] = f"{row['text']} {values['text']}".strip()
    if by_word:  # a segment in which nothing was heard has no line
        for recording in {stretch_of(key)[0] for key in joined}:
            joined |= {
                key: Row(0, {"id": key, "text": ""}) for _, key in segments[recording] if key not in joined
            }
    return list(joined.values())


def _by_position(path: Path, rows: list[Row], column: str, names: _Names) -> list[Row]:
    while len(rows) > len(names.order) and not rows[-1].values.get(column):
        rows.pop()
    if len(rows) != len(names.order):
        raise InputError(
            f"{path} has {len(rows):,} lines without ids for {len(names.order):,} items, so they cannot be "
            "paired by position. Give an empty response a blank line, or put an id on each line."
        )
    pairs = zip(names.order, rows, strict=True)
    return [Row(line, values | {"id": key}) for key, (line, values) in pairs if key in names.items]


def _letters(text: str) -> str:
    """A data set's own copy of its references often differs in case and punctuation."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(each for each in folded if unicodedata.category(each)[0] not in "PZC")


class AudioFingerprints:
    """What a reply records of the audio that was sent. Many items can be spans of one long file."""

    def __init__(self) -> None:
        self._hashes: dict[Path, str] = {}

    def of(self, item: BenchItem) -> str | None:
        """None if the audio is not here."""
        if not (item.audio and item.audio.is_file()):
            return None
        if item.audio not in self._hashes:
            try:
                self._hashes[item.audio] = file_hash(item.audio)
            except OSError as error:
                raise InputError(f"Cannot read {item.audio}: {error.strerror}.") from None
        return fingerprint(self._hashes[item.audio], list(item.span or ()))


def reply_name(item: BenchItem) -> str:
    """Where in the folder an item's spoken reply goes: under the input's file name, as WAV."""
    written = PurePosixPath((item.file_name or f"{item.key}.wav").replace("\\", "/"))
    parts = [storable(part, "") for part in written.parts if part not in ("/", "..")]
    return str(PurePosixPath("audio", *parts).with_suffix(".wav"))


def share_hints(
    suite: Suite,
    data: Path | None,
    responses: Path | None,
    *,
    columns: Sequence[str] = (),
    encodings: Sequence[str] = (),
    language: str | None = None,
) -> tuple[Hints, Hints]:
    """For the data and for the responses. An option that is given once goes to whichever needs it most."""
    data = data / "text" if data and data.is_dir() else data
    paths = [
        path if path and path.is_file() else None for path in (data if suite.takes_hints else None, responses)
    ]

    def needs_encoding(side: int, path: Path, _: str) -> int:
        file = InputFile(path, language)
        try:
            return not (file.binary_form or file.encoding.startswith("UTF"))
        except TableError:
            return True

    codes = _shared("--encoding", encodings, paths, needs_encoding)

    def needs_columns(side: int, path: Path, written: str) -> int:
        file = TextFile(InputFile(path, language, codes[side]), (corpora.COLUMNS, COLUMNS)[side])
        try:
            file.read()
        except UnknownLayoutError:
            return 2 + file.has_width(written.count(",") + 1)
        return int(file.has_width(written.count(",") + 1))

    names = _shared("--columns", columns, paths, needs_columns)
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
