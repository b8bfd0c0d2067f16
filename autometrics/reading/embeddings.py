"""A voice as a vector, and the JSON file that keeps one."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

import numpy as np

from autometrics.errors import InputError

_MAX_FILE_BYTES = 1 << 20
_CURE = "Make it with earwitness embed."


class Embedding(TypedDict):
    model: str
    revision: str
    vector: list[float]


def cosine(first: Sequence[float], second: Sequence[float]) -> float:
    return float(np.clip(np.dot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second)), -1, 1))


def mean_direction(vectors: Sequence[Sequence[float]]) -> list[float]:
    """The mean of the vectors at unit length, so that each clip counts equally."""
    rows = np.array(vectors)
    return [float(number) for number in (rows / np.linalg.norm(rows, axis=1, keepdims=True)).mean(axis=0)]


def read_embedding(path: Path, name: str) -> Embedding:
    """`name` is what to call the file in a message."""
    what = f"the prompt embedding '{name}'"
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InputError(f"{what} is too large to be one. {_CURE}")
        return checked_embedding(json.loads(path.read_bytes()), what)
    except OSError as error:
        raise InputError(f"{what} cannot be read ({error.strerror}).") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{what} is not JSON. {_CURE}") from error


def checked_embedding(value: object, what: str) -> Embedding:
    fields = value if isinstance(value, dict) else {}
    model, revision, vector = (fields.get(key) for key in ("model", "revision", "vector"))
    if not (isinstance(model, str) and isinstance(revision, str) and revision and isinstance(vector, list)):
        raise InputError(f"{what} needs a 'model', a 'revision' and a 'vector'. {_CURE}")
    if not (model + revision).isprintable():
        raise InputError(f"{what} has control characters in its model or revision. {_CURE}")
    are_numbers = all(type(number) in (int, float) and abs(number) < 1e30 for number in vector)
    if not are_numbers or not np.linalg.norm(np.array(vector, dtype=float)):
        raise InputError(f"{what} needs a vector of finite numbers, not all zero. {_CURE}")
    return Embedding(model=model, revision=revision, vector=[float(number) for number in vector])
