"""An item's cells as text, earlier turns and tags."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from autometrics.errors import InputError
from autometrics.reading.layouts.texts import RECORDING, SPAN, Embedded
from autometrics.reading.tables.header import column_key
from autometrics.reading.tables.rows import cell_text

_TURN_COLUMN = re.compile(r"(?:context|turn)_?(\d+)(?:_?(speaker|text|audio))?")
_PROMPT_COLUMN = re.compile(r"prompt_?(audio|wav|text)_?(?:speaker|spk|s)?_?(\d+)")
_TURN_KEYS = {"role": "speaker", "content": "text", "wav": "audio", "audio_path": "audio"}
_SPOKEN_BY = re.compile(r"(\w+(?: \w+)?)(?:: +|：)(.+)", re.DOTALL)


def _as_list(value: object, separator: str) -> list[object]:
    if isinstance(value, str) and re.match(r'\s*\[\s*["{\]]', value):
        try:
            value = json.loads(value)
        except ValueError as error:
            raise InputError(f"a cell starts as a JSON list but is not one ({error}).") from error
    if isinstance(value, list):
        return value
    if isinstance(value, dict):
        return [value]
    return [part for part in re.split(separator, cell_text(value)) if part.strip()]


def turn_fields(written: object) -> dict[str, object]:
    if isinstance(written, dict):
        fields = {_TURN_KEYS.get(column_key(key), column_key(key)): value for key, value in written.items()}
        if not fields.keys() & {"speaker", "text", "audio"}:
            raise InputError("an earlier turn has neither 'text' nor 'audio'. Give it one or both.")
        return fields
    spoken = _SPOKEN_BY.fullmatch(cell_text(written))
    return {"speaker": spoken[1], "text": spoken[2]} if spoken and len(spoken[1]) <= 20 else {"text": written}


def turns_written(values: Mapping[str, Any]) -> list[object]:
    """Those in the `context` cell, and then those in numbered columns."""
    numbered: dict[int, dict[str, object]] = {}
    for column, value in values.items():
        if match := _TURN_COLUMN.fullmatch(column):
            numbered.setdefault(int(match[1]), {})[match[2] or "text"] = value
    return [*_as_list(values.get("context"), r"\n|\|\|"), *(numbered[n] for n in sorted(numbered))]


def speaker_prompts_written(values: Mapping[str, Any]) -> dict[int, dict[str, object]]:
    """The `audio` and `text` of each speaker, from columns such as `prompt_audio_speaker1`."""
    prompts: dict[int, dict[str, object]] = {}
    for column, value in values.items():
        if (match := _PROMPT_COLUMN.fullmatch(column)) and (isinstance(value, Embedded) or cell_text(value)):
            prompts.setdefault(int(match[2]), {})["text" if match[1] == "text" else "audio"] = value
    return dict(sorted(prompts.items()))


def cell_tags(values: Mapping[str, Any], known: Collection[str]) -> list[str]:
    """Those in the `tags` cell, and one for each column that is not `known`."""
    tags = [cell_text(tag) for tag in _as_list(values.get("tags"), "[,;|，；、]")]
    for column, value in values.items():
        is_taken = column in known or column in (RECORDING, SPAN) or _TURN_COLUMN.fullmatch(column)
        if is_taken or _PROMPT_COLUMN.fullmatch(column) or isinstance(value, Embedded):
            continue
        if text := cell_text(value):
            tags.append(f"{column}={text}")
    return list(dict.fromkeys(filter(None, tags)))
