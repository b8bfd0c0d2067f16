"""Lists of dialogues and of instructions, as their own tools write them, put into our table's columns."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from autometrics.reading.layouts.reading import TextFile, is_json
from autometrics.reading.layouts.texts import RECORDING, Texts
from autometrics.reading.tables.header import Columns
from autometrics.reading.tables.rows import Row
from autometrics.reading.tables.text import InputFile, TableError
from autometrics.text.dialogue import script_turns

_VIBEVOICE, _SOULX = "a VibeVoice script", "a SoulX-Podcast script"
ONE_SCRIPT = (_VIBEVOICE, _SOULX)
"""The layouts in which a whole file is one item, named after the file."""
_INSTRUCTION_SETS = ("APS", "DSD", "RP")


def read_items(reader: TextFile) -> Texts:
    """As `reader.read`, which knows the layouts that a benchmark's files have too."""
    if reader.columns:
        return reader.read()
    file = reader.file
    opening = "" if file.binary_form else "\n".join(line.strip() for line in reader.sample)
    if opening.startswith("Speaker ") and script_turns(opening):
        return _one_script(file, _VIBEVOICE, {"text": _whole(file)})
    if re.match(r'\{\s*"', opening) and re.search(r'"speakers"\s*:\s*\{\s*"S\d', opening):
        return _one_script(file, _SOULX, _soulx(file))
    if is_json(opening) and re.search(r'"prompt_audio_speaker\d"|"text"\s*:\s*"\[S\d\]', opening):
        texts = reader.read_headed(Columns(reader.known.spellings, ()))
        return replace(texts, layout="a MOSS-TTSD list", rows=_with_ids(texts.rows))
    texts = reader.read()
    if {name.lower() for name in _INSTRUCTION_SETS} <= texts.fields.keys():
        return replace(texts, layout="an InstructTTSEval list", rows=_by_instruction(texts.rows))
    return texts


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
            values |= {
                f"{name}_{speaker.lower()}": prompt.get(name) for name in ("prompt_audio", "prompt_text")
            }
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
