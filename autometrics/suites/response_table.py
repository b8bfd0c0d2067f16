"""Finding the responses in a table, which often has the right answers beside them."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from autometrics.errors import InputError
from autometrics.reading.layouts.reading import TextFile
from autometrics.reading.layouts.texts import ID_NAMES as ITEM_NAMES
from autometrics.reading.layouts.texts import PREDICTION_NAMES, RECORDING, SPAN
from autometrics.reading.tables.header import Columns
from autometrics.reading.tables.rows import Row
from autometrics.suites.cells import at_line
from autometrics.suites.messages import response_text

_COLUMNS: dict[str, Sequence[str]] = {
    "id": [
        *("key", "item", "item_id", "utt", "utt_id", "sid", "qid"),
        *("audio_id", "audio_filename", "audio_filepath", "file", "wav"),
        *ITEM_NAMES,
    ],
    "response": PREDICTION_NAMES,
    "reply_audio": ["response_audio", "output_audio"],
}
# Data sets keep their references under these names too.
_DOUBTFUL = ("transcript", "text", "output", "answer", "transcription", "sentence")
COLUMNS = Columns({**_COLUMNS, **dict.fromkeys(_DOUBTFUL, ())}, ["id"])
ID_NAMES = ("id", *_COLUMNS["id"])
RESPONSE_NAMES = ("response", *_COLUMNS["response"], *_DOUBTFUL, "reply_audio", *_COLUMNS["reply_audio"])


class Entry(NamedTuple):
    place: str
    name: str
    text: str
    audio: Path | None


def read_response_table(
    path: Path, reference_of: Callable[[str], str | None], warnings: list[str]
) -> Iterator[Entry]:
    return table_entries(path, list(TextFile(path, COLUMNS, str(path)).read().rows), reference_of, warnings)


def response_column(rows: Sequence[Row]) -> str:
    """One column serves the whole table, so that a row with no response cannot fall back on its answer."""
    return next((name for name in ("response", *_DOUBTFUL) if any(name in row.values for row in rows)), "")


def table_entries(
    path: Path, rows: list[Row], reference_of: Callable[[str], str | None], warnings: list[str]
) -> Iterator[Entry]:
    present = dict.fromkeys(name for row in rows for name in row.values if name not in (RECORDING, SPAN))
    column = response_column(rows)
    if rows and not column and "reply_audio" not in present:
        cure = "Add or rename one, or name the fields in their order, as in --columns id,_,text"
        raise InputError(f"{path} has no 'response' or 'reply_audio' column. {cure}.")
    texts = [_written(path, row, column) for row in rows]
    others = [name for name in present if name not in ("id", column)]
    if column in _DOUBTFUL and "reply_audio" not in present:
        cure = "Rename the column of the model's responses to 'response'."
        if _holds_references(rows, texts, reference_of):
            fault = f"In {path}, the column '{column}' is the same as the references."
            if others:
                raise InputError(f"{fault} {cure} The others are: {', '.join(others)}.")
            warnings.append(f"{fault} It was scored as the responses.")
        elif others:
            warnings.append(f"The responses were read from the column '{column}' of {path}.")
    for (line, values), text in zip(rows, texts, strict=True):
        audio = values.get("reply_audio")
        if values.get(column) is not None or audio:
            spoken = path.parent / str(audio) if audio else None
            yield Entry(f"{path}, line {line}", str(values["id"]), text, spoken)


def _holds_references(rows: list[Row], texts: list[str], reference_of: Callable[[str], str | None]) -> bool:
    pairs = zip((reference_of(str(values["id"])) for _, values in rows), texts, strict=True)
    return {_letters(text) == _letters(reference) for reference, text in pairs if reference} == {True}


def _letters(text: str) -> str:
    """A data set's own copy of its references often differs in case and punctuation."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(each for each in folded if unicodedata.category(each)[0] not in "PZC")


def _written(path: Path, row: Row, column: str) -> str:
    line, values = row
    with at_line(path, line):
        return response_text(values.get(column))
