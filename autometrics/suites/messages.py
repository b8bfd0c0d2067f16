"""A response's text, from a cell that may hold it inside an API's message."""

import json

from autometrics.errors import InputError
from autometrics.storing import storable

# In order of preference.
_HOLDERS = (
    *("content", "text", "output_text", "transcript", "response", "answer"),
    *("message", "messages", "parts"),
)
_ALTERNATIVES = ("choices", "candidates")
_MODEL_ROLES = ("assistant", "model")
_NOT_SAID = ("thinking", "redacted_thinking", "reasoning")


def response_text(cell: object) -> str:
    """Numbers and lists of labels stay as JSON. Raises InputError, worded to follow a file and a line."""
    if (said := unwrapped(cell)) is None:
        return ""
    # Fixed-width exports pad with NULs, which would count as wrong characters.
    return storable(said, "") if isinstance(said, str) else json.dumps(said, ensure_ascii=False)


def unwrapped(cell: object) -> object:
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
