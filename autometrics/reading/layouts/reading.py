"""Reading a file of texts in whichever layout it has, or with the fields that --columns names."""

import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from autometrics.errors import InputError
from autometrics.reading.layouts import kaldi, lines
from autometrics.reading.layouts.ids import is_audio_path, is_code, stretch_id
from autometrics.reading.layouts.lines import Knows, UnknownLayoutError
from autometrics.reading.layouts.texts import (
    AUDIO_NAMES,
    ID_NAMES,
    NAME_THE_FIELDS,
    RECORDING,
    SPAN,
    TEXT_NAMES,
    TO_THE_END,
    Embedded,
    Texts,
)
from autometrics.reading.tables.binary import Records, read_sheet
from autometrics.reading.tables.header import HEADER_WITHIN_LINES, Columns
from autometrics.reading.tables.quoting import split_records
from autometrics.reading.tables.rows import Row, Table, parse_number
from autometrics.reading.tables.text import (
    ASIDES,
    JSON_OPENING,
    LONGEST_CELL,
    HeaderError,
    InputFile,
    TableError,
)
from autometrics.text.dialogue import script_turns

_SAMPLE = 200
_ANY_COLUMNS = Columns({}, ())
_TITLES = Columns({"id": ID_NAMES, "text": TEXT_NAMES}, ["id"])
_VIBEVOICE, _SOULX = "a VibeVoice script", "a SoulX-Podcast script"
ONE_SCRIPT = (_VIBEVOICE, _SOULX)
"""The layouts in which a whole file is one item, named after the file."""
_INSTRUCTION_SETS = ("APS", "DSD", "RP")


@dataclass
class TextFile:
    """`known` names the columns that a header may have, and `knows` the ids that are expected.

    A file in no known layout raises UnknownLayoutError, unless `columns` names its fields.
    """

    file: InputFile
    known: Columns
    columns: str = ""
    knows: Knows = lambda key: False

    def read(self) -> Texts:
        if self.columns:
            return self._read_named()
        if self._is_typed or self._has_header():
            return self._read_headed(self.known)
        is_kaldi = bool(kaldi.companions(self.file.path))
        knows = (lambda key: " " not in key) if is_kaldi else self.knows
        layout = lines.recognise(self.sample, name=self.file.name, knows=knows)
        rows, fields = self._by_layout(layout, knows), {"text": layout.text_field}
        if layout is lines.recogs:
            rows, fields["prediction"] = _joined(rows), "the hyp= lines"
        return Texts(
            self.file,
            "a Kaldi folder's text" if is_kaldi else layout.name,
            fields,
            kaldi.with_companions(rows, self.file) if is_kaldi else rows,
            sclite=layout.sclite,
            is_bare=bool(layout.separator),
        )

    def read_items(self) -> Texts:
        """As `read`, and also lists of dialogues and of instructions, as their own tools write them."""
        if self.columns:
            return self.read()
        file = self.file
        opening = "" if file.binary_form else "\n".join(line.strip() for line in self.sample)
        if opening.startswith("Speaker ") and script_turns(opening):
            return _one_script(file, _VIBEVOICE, {"text": _whole(file)})
        if re.match(r'\{\s*"', opening) and re.search(r'"speakers"\s*:\s*\{\s*"S\d', opening):
            return _one_script(file, _SOULX, _soulx(file))
        if is_json(opening) and re.search(r'"prompt_audio_speaker\d"|"text"\s*:\s*"\[S\d\]', opening):
            texts = self._read_headed(Columns(self.known.spellings, ()))
            return replace(texts, layout="a MOSS-TTSD list", rows=_with_ids(texts.rows))
        texts = self.read()
        if {name.lower() for name in _INSTRUCTION_SETS} <= texts.fields.keys():
            return replace(texts, layout="an InstructTTSEval list", rows=_by_instruction(texts.rows))
        return texts

    @cached_property
    def sample(self) -> list[str]:
        """The first lines that hold anything."""
        long_line = self.file.text.long_line
        with self.file.open() as text:
            pieces = iter(lambda: text.readline(LONGEST_CELL), "")
            stripped = (line.lstrip("\ufeff").rstrip("\n\x1a") for line in pieces)
            sample = list(itertools.islice(filter(_is_content, stripped), 1 if long_line else _SAMPLE))
        if not sample:
            raise TableError(self.file.name, None, "is empty.")
        if long_line and not is_json(sample[0]):  # only JSON may be all one line
            self.file.check_lines()
        return sample

    @property
    def _is_typed(self) -> bool:
        return bool(self.file.binary_form) or is_json(self.sample[0])

    def _lines(self) -> Iterator[tuple[int, str]]:
        return ((number, line) for number, line in self.file.lines() if _is_content(line))

    def _has_header(self) -> bool:
        for number, line in enumerate(self.sample[:HEADER_WITHIN_LINES]):
            cells = re.split(r"[\t,;|]", line)
            if self.knows(line.split()[0]) or self.knows(cells[0].strip('"')):
                return False
            ids, named = self.known.header(cells).recognised
            first_word = cells[0].strip('" ').partition(" ")[0]
            opens_with_title = not number and len(cells) > 1 and not is_code(first_word)
            if (ids and named > 1) or (named and opens_with_title):
                return True
        return False

    def _read_headed(self, known: Columns) -> Texts:
        try:
            table = Table(self.file, known)
        except HeaderError as error:
            raise UnknownLayoutError(
                error.file, error.line, f"{error.reason} Or {NAME_THE_FIELDS}."
            ) from error
        rows = table.rows()
        if table.form == "Parquet":
            rows = (Row(line, {name: _plain(cell) for name, cell in values.items()}) for line, values in rows)
        first = list(itertools.islice(rows, 1))  # it names JSON's columns
        fields = {column: f"the column '{written.strip()}'" for column, written in table.written.items()}
        layout, keys = f"a table ({table.form})", set() if table.has_header else set(table.written.values())
        if "audio_filepath" in keys:
            layout = "a NeMo manifest"
        elif {"key", "source", "target"} <= keys:
            layout = "a FunASR manifest"
        # NeMo lets the first stretch of a recording go without its offset.
        usual = {"offset": None} if not table.has_header and '"offset":' in "".join(self.sample) else {}
        rows = (Row(line, _with_recording(usual | row, line)) for line, row in itertools.chain(first, rows))
        return Texts(self.file, layout, fields, rows, has_header=True)

    def _by_layout(self, layout: lines.Layout, knows: Knows) -> Iterator[Row]:
        ids = [values["id"] for line in self.sample if (values := layout.parse(line))]
        # Among such ids, any other first word is a title's, or the rest of a text that was wrapped.
        are_codes = layout.separator == " " and 2 * sum(map(is_code, ids)) > len(ids)
        for number, line in self._lines():
            values = layout.parse(line)
            if values is None or (are_codes and not (is_code(values["id"]) or knows(values["id"]))):
                self.file.report(
                    number, f"is not {layout.form}. Correct it, or name the fields with --columns."
                )
            else:
                yield Row(
                    number, {RECORDING: values["id"], **values} if is_audio_path(values["id"]) else values
                )

    def has_width(self, width: int) -> bool:
        """Whether --columns with this many names would fit the file as it is cut."""
        return self._is_typed or width == 1 or bool(self._separator_for(width))

    def _read_named(self) -> Texts:
        cells = [cell.strip() for cell in re.split("[,，]", self.columns)]
        names = self.known.names(cells)  # a skipped field's is empty
        kept = [name for name in names if name]
        if not all(cells) or len(set(kept)) < len(kept) or set(kept) <= {"id"}:
            raise InputError(f"--columns '{self.columns}' must name each field once, such as id,_,text.")
        layout = "a file with the fields that you named"
        fields = {name: f"field {place}" for place, name in enumerate(names, 1)}
        if self._is_typed:
            records = self._typed_records()
        elif len(names) == 1:
            layout, fields, records = "lines without ids", {names[0]: "the whole line"}, self._every_line()
        else:
            records = self._cut_records(names)
        return Texts(self.file, layout, fields, self._named_rows(records, names), has_ids="id" in names)

    def _named_rows(self, records: Records, names: Sequence[str]) -> Iterator[Row]:
        count, width = itertools.count(1), len(names)
        for place, (line, cells) in enumerate(records):
            if place == 0 and _is_header(cells, names):
                continue
            if any(str(cell).strip() for cell in cells[width:]) or len(cells) < width - 1:
                fault = f"has {len(cells)} fields, but --columns names {width}"
                self.file.report(line, f"{fault}. Write _ for one to skip.")
                continue
            values = dict(itertools.zip_longest(names, cells[:width], fillvalue=""))
            values.pop("", None)
            yield Row(line, _with_recording({"id": str(next(count)), **values}, line))

    def _every_line(self) -> Records:
        """A blank line is an empty text, and dropping it would shift every pair after it."""
        self.file.check_lines()
        for number, line in enumerate(self.file.raw_lines(), 1):
            yield number, [line.strip().strip("\ufeff\x1a")]

    def _typed_records(self) -> Records:
        if self.file.binary_form == "Excel":
            header, records, _ = read_sheet(self.file, _ANY_COLUMNS)
            yield header.line, list(header.cells)
            yield from ((line, cells) for line, cells in records if any(cells))
        else:
            for line, values in Table(self.file, _ANY_COLUMNS).rows():
                yield line, [_plain(cell) for cell in values.values()]

    def _cut_records(self, names: Sequence[str]) -> Records:
        width, sample = len(names), self.sample
        # A file that is plainly cut by tabs or bars is never cut by spaces, even if the count is wrong.
        plain = (mark for mark in "\t|" if all(re.match(rf"\S+ *[{mark}]", line) for line in sample))
        if mark := self._separator_for(width) or next(plain, ""):
            return _cut(self._lines(), mark, width, self.file.report)
        commas = (mark for mark in ",;" if all(re.match(rf"[^\s{mark}]+ *{mark}", line) for line in sample))
        comma = next(commas, None)
        place = next((place for place, name in enumerate(names) if name in ("text", "response")), width - 1)
        return ((number, _around_text(line, comma, place, width)) for number, line in self._lines())

    def _separator_for(self, width: int) -> str:
        """The mark that cuts most lines into this many fields, or nothing."""
        for mark in "\t|,;":
            records = _cut(enumerate(self.sample), mark, width, lambda *_: None)
            fitting = sum(len(cells) >= width and not any(cells[width:]) for _, cells in records)
            is_in_text = mark in ",;" and width < 3 and re.search(rf"\s.*{mark}", self.sample[0])
            if 2 * fitting > len(self.sample) and not is_in_text:
                return mark
        return ""


def _is_content(line: str) -> bool:
    text = line.strip()
    is_remark = text.startswith((*ASIDES, ";;", "sep=", '"sep=')) and not re.match(r"#\d", text)
    return bool(text.strip(",;|\t ")) and not is_remark


def _joined(rows: Iterator[Row]) -> Iterator[Row]:
    """Neighbouring lines with one id make one row, until a column comes a second time."""
    last, shared = None, {"id", RECORDING}
    for line, values in rows:
        if last and last.values["id"] == values["id"] and not last.values.keys() & values.keys() - shared:
            last.values.update(values)
            continue
        if last:
            yield last
        last = Row(line, values)
    if last:
        yield last


def is_json(first_line: str) -> bool:
    return bool(JSON_OPENING.match(first_line.lstrip()))


def _is_header(cells: Sequence[Any], names: Sequence[str]) -> bool:
    named = [str(cell) for cell, name in zip(cells, names, strict=False) if name in ("id", "text")]
    return len(names) > 1 and bool(_TITLES.header(named[:1] if "id" in names else named).recognised[1])


def _cut(
    rows: Iterable[tuple[int, str]], mark: str, width: int, report: Callable[[int, str], None]
) -> Records:
    if mark == "|":
        return ((number, lines.piped(line)) for number, line in rows)
    records = split_records(((number, f"{line}\n") for number, line in rows), mark, width, report)
    return ((number, [cell.strip() for cell in cells]) for number, cells in records)


def _around_text(line: str, mark: str | None, place: int, width: int) -> list[str]:
    """The text is what is left when the fields before and after it are taken off."""
    *before, rest = line.strip().split(mark, place)
    return [lines.unquoted(cell) for cell in (*before, *rest.rsplit(mark, width - place - 1))]


def _plain(value: Any) -> Any:
    """A Parquet value as JSON would hold it. Hugging Face keeps audio as its bytes and its former path."""
    if isinstance(value, dict) and value.keys() & {"bytes", "array"}:
        path = str(value.get("path") or "")
        return Embedded(path, value["bytes"]) if value.get("bytes") else path
    if isinstance(value, bytes):
        return Embedded("", value)
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_plain(inner) for inner in value]
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _with_recording(values: dict[str, Any], line: int) -> dict[str, Any]:
    cells = [values.get(column) for column in (*AUDIO_NAMES, "id")]
    inside = (cell for cell in cells if isinstance(cell, Embedded))
    named = (cell for cell in cells if isinstance(cell, str) and is_audio_path(cell))
    if (recording := next(itertools.chain(inside, named), None)) is None:
        return values
    values[RECORDING] = recording
    if "raw_transcription" in values:  # FLEURS' id names the sentence, which several people read
        name = (recording or str(values.get("path") or "")).rpartition("/")[2]
        values["id"] = name.rpartition(".")[0] or str(line)
    elif values.get("id") is recording and not recording:
        values["id"] = str(line)
    # NeMo names one long recording on several lines, each with its own stretch.
    if "offset" in values and (start := parse_number(values["offset"] or 0)) is not None and start >= 0:
        seconds = parse_number(values.get("duration"))
        values[SPAN] = [start, start + seconds if seconds and seconds > 0 else TO_THE_END]
        if start and values.get("id") is recording:
            values["id"] = stretch_id(str(recording).rpartition(".")[0], start)
    return values


def _whole(file: InputFile) -> str:
    return "\n".join(line.strip() for _, line in file.lines())


def _one_script(file: InputFile, layout: str, values: dict[str, Any]) -> Texts:
    rows = iter([Row(1, {"id": file.path.stem, **values})])
    return Texts(file, layout, {"text": "all of its turns"}, rows, has_header=True)


def _soulx(file: InputFile) -> dict[str, Any]:
    try:
        script = json.loads(_whole(file), strict=False)
        values = {"text": "".join(f"[{speaker}]{text}" for speaker, text in script["text"])}
        for speaker, prompt in script["speakers"].items():
            for name in ("prompt_audio", "prompt_text"):
                values[f"{name}_{speaker.lower()}"] = prompt.get(name)
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        cause = (
            f"is not JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else "is no whole script"
        )
        form = '{"speakers": {"S1": {"prompt_audio": "a.wav"}}, "text": [["S1", "Hello."]]}'
        raise TableError(file.name, None, f"{cause}. Write one script in each file, as {form}.") from error
    return values


def _with_ids(rows: Iterator[Row]) -> Iterator[Row]:
    """A row with no id is named after its output, which MOSS-TTSD numbers from 0."""
    for number, (line, values) in enumerate(rows):
        if output := values.pop("output_audio", None):
            values[RECORDING] = str(output)
        name = PurePosixPath(str(output or f"output_{number}").replace("\\", "/")).name
        yield Row(line, {"id": name, **values})


def _by_instruction(rows: Iterator[Row]) -> Iterator[Row]:
    """Each kind of instruction is a test set. A cell is the instruction, or an object that holds it."""
    for line, values in rows:
        cells = {name: values.pop(name.lower(), None) for name in _INSTRUCTION_SETS}
        for name, cell in cells.items():
            own = cell if isinstance(cell, dict) else {"instruction": cell}
            if own.get("instruction"):
                output = {RECORDING: str(own["gen_path"])} if own.get("gen_path") else {}
                yield Row(line, {**values, "set": name, "instruction": own["instruction"], **output})
