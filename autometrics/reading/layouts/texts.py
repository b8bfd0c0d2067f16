"""What the reader is told, and what it gives back."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from autometrics.reading.layouts.ids import is_audio_path
from autometrics.reading.tables.rows import Row
from autometrics.reading.tables.text import InputFile

ID_NAMES = (
    *("key", "item", "item_id", "utt", "utt_id", "utterance_id", "uid", "编号", "文件名"),
    *("file_name", "file", "audio", "audio_path", "audio_filepath", "wav", "path", "name"),
    *("audio_file", "audio_filename", "wav_path", "wav_filename", "wav_name", "file_path"),
)
TEXT_NAMES = (
    *("target_text", "gen_text", "infer_text", "sentence", "transcript", "transcription", "文本"),
    *("tgt_text", "target", "txt", "normalized_text", "text_normalized", "wrd"),
)
LANGUAGE_NAMES = ("lang", "locale", "language_id", "language_code", "language_name", "语言")
PREDICTION_NAMES = (
    *("model_output", "model_prediction", "model_response", "model_answer"),
    *("prediction", "pred", "pred_text", "predicted", "hypothesis", "hyp", "reply"),
    *("generated", "generated_text", "generation", "completion"),
)
AUDIO_NAMES = (
    *("audio", "audio_filepath", "audio_path", "audio_file", "audio_filename", "source_audio"),
    *("wav", "wav_path", "wav_filename", "file_path", "path", "file_name", "file", "source"),
)
# No header can give these names, as a column's name never holds a space.
RECORDING, SPAN = "own audio", "own span"
# As a span's end. It is past the end of any recording, and unlike infinity it can be stored in JSON.
TO_THE_END = 1e7
# With no example, since one that put the text in the wrong field would be copied.
NAME_THE_FIELDS = (
    "name each field in order with --columns, with commas between: id, text, or _ for one to skip"
)
# What sclite and Kaldi put in place of a segment's text.
IGNORED = "ignore_time_segment_in_scoring"
_SHOWN = 60


@dataclass(frozen=True)
class Hints:
    """What the user says of a file, where its content does not settle it."""

    columns: str = ""
    encoding: str | None = None


NO_HINTS = Hints()


class Embedded(str):
    """Audio that is inside a table. As text, it is the name that the table gives it."""

    data: bytes

    def __new__(cls, name: str, data: bytes) -> Self:
        cell = super().__new__(cls, name)
        cell.data = data
        return cell

    @property
    def suffix(self) -> str:
        return self[self.rfind(".") :].lower() if is_audio_path(self) else ".wav"


@dataclass
class Texts:
    """Each row has an `id`, the columns that the caller knows, and RECORDING if it names its own audio."""

    file: InputFile
    layout: str
    fields: Mapping[str, str]
    """Where each column came from, in words."""
    rows: Iterator[Row]
    has_header: bool = False
    has_ids: bool = True
    """If not, rows are numbered from 1."""
    sclite: str = ""
    """As in Layout. The ids of stm and ctm are a recording's and a time, as `stretch_id` writes them."""
    is_bare: bool = False
    """Whether its lines are no more than an id and a text, as a recogniser's transcripts are too."""

    def describe(self, column: str, key: str, text: str) -> str:
        """One line that lets a person see whether the file was read as they meant."""
        how = ", ".join(filter(None, [self.layout, self.file.encoding]))
        field = self.fields.get(column, f"the column '{column}'")
        if "prediction" in self.fields:
            field += f"; predictions are in {self.fields['prediction']}"
        first = f"{_shown(key)}, {_shown(text)}"
        said = f"Read {self.file.name} as {how}; the text is {field}; first item: {first}"
        return f"{said}.{self.file.doubt}" if self.file.doubt else said


def _shown(text: str) -> str:
    return json.dumps(text[:_SHOWN] + "…" * (len(text) > _SHOWN), ensure_ascii=False)
