"""What a cell of a suite's table holds: a list, a flag, a language, a path or a model's response."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from autometrics.errors import InputError
from autometrics.reading.tables.rows import cell_text
from autometrics.storing import storable
from autometrics.text.languages import language_code

PREDICTION_NAMES = ("model_output", "model_prediction")
_TRUE = ("true", "yes", "y", "t", "x", "1", "1.0", "是")
_FALSE = ("", "false", "no", "n", "f", "0", "0.0", "否", "-", "n/a", "na", "null", "none")
# In order of preference.
_HOLDERS = (
    *("content", "text", "output_text", "transcript", "response", "answer"),
    *("message", "messages", "parts"),
)
_ALTERNATIVES = ("choices", "candidates")
_MODEL_ROLES = ("assistant", "model")
_NOT_SAID = ("thinking", "redacted_thinking", "reasoning")


def cell_list(cell: object, separators: str = "") -> list[str]:
    """A JSON list, even inside a CSV cell, or text cut at any of `separators`."""
    if cell is None:
        return []
    if isinstance(cell, str) and "[" in cell and re.match(r'\s*\[\s*["\]]', cell):
        with suppress(ValueError):
            cell = json.loads(cell)
    if not isinstance(cell, list):
        text = cell_text(cell)
        if not separators:
            return [text] if text else []
        cell = re.split(f"[{re.escape(separators)}]", text)
    return list(dict.fromkeys(filter(None, map(cell_text, cell))))


def cell_flag(cell: object, column: str) -> bool:
    text = cell_text(cell).casefold()
    if text not in _TRUE and text not in _FALSE:
        raise InputError(f"'{column}' is '{text[:40]}'. Write true or false.")
    return text in _TRUE


def cell_language(cell: object) -> str:
    """Empty for an empty cell."""
    text = cell_text(cell)
    return language_code(text) if text else ""


def cell_path(cell: object) -> str:
    return cell_text(cell).replace("\\", "/")


def response_text(cell: object) -> str:
    """Numbers and lists of labels stay as JSON. Raises InputError, worded to follow a file and a line."""
    if (said := _unwrapped(cell)) is None:
        return ""
    # Fixed-width exports pad with NULs, which would count as wrong characters.
    return storable(said, "") if isinstance(said, str) else json.dumps(said, ensure_ascii=False)


def prediction_in(record: Mapping[str, Any]) -> object:
    """The response that a data set's record holds, if any. A list or a number stays as it is."""
    return _unwrapped(next((record[name] for name in PREDICTION_NAMES if record.get(name) is not None), None))


def _unwrapped(cell: object) -> object:
    """A message's text, or else the cell as it is. Raises as `response_text` does."""
    if isinstance(cell, dict):
        return _of_object(cell)
    if isinstance(cell, list) and any(isinstance(each, dict) for each in cell):
        turns = [each for each in cell if isinstance(each, dict) and "role" in each]
        return _of_object(turns[-1]) if turns else " ".join(filter(None, map(response_text, cell)))
    return cell


def _of_object(message: dict[str, object]) -> str:
    if (role := message.get("role", "assistant")) not in _MODEL_ROLES:
        raise InputError(f"has a response whose role is '{role}'. Give the assistant's message or its text.")
    if message.get("type") in _NOT_SAID or message.get("thought") is True:
        return ""
    held = [message[key] for key in _HOLDERS if key in message]
    # A spoken chat message has no content.
    if isinstance(audio := message.get("audio"), dict) and "transcript" in audio:
        held.append(audio["transcript"])
    for key in _ALTERNATIVES:
        if isinstance(offered := message.get(key), list) and offered and isinstance(offered[0], dict):
            held.append(offered[0])
    if not held:
        raise InputError(
            f"has a response that is a JSON object with no text in it (its keys: {', '.join(message)[:80]}). "
            "Give the response as a string, or put it under 'text'."
        )
    return next(filter(None, map(response_text, held)), "")
