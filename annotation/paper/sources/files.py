"""Telling which command wrote some JSON, and reading it."""

import json
import math
from pathlib import Path
from typing import Any

from annotation.paper.columns import Results
from annotation.paper.sources.listening import from_analysis
from annotation.paper.sources.metrics import from_scores
from annotation.paper.sources.suites import from_suite
from autometrics.errors import InputError
from autometrics.reading.tables.text import open_text

_CURE = "Give a study, or the JSON that `earwitness score`, `analyze` or `bench` wrote."
_NEWEST_SCORES = 2


def from_file(path: Path) -> Results:
    with open_text(path, name=str(path)) as file:
        return from_json(file.read(), str(path))


def from_json(written: str, source: str) -> Results:
    try:
        return _read(json.loads(written, parse_float=_finite, parse_constant=_finite), source)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        cause = f"{source}, line {error.lineno}: is not JSON, or is cut short ({error.msg})."
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        cause = f"{source} is not as Earwitness writes it ({type(error).__name__}: {error})."
    raise InputError(f"{cause} {_CURE}")


def _finite(written: str) -> float:
    if not math.isfinite(value := float(written)):
        raise ValueError(f"{written} is no figure")
    return value


def _read(data: Any, source: str) -> Results:
    keys = set(data) if isinstance(data, dict) else set()
    if "format" in keys and data["format"] == "earwitness-scores":
        if data["format_version"] > _NEWEST_SCORES:
            raise InputError(f"{source} was written by a newer Earwitness. Upgrade this one.")
        return from_scores(data, source)
    if {"suite", "system", "items"} <= keys:
        return from_suite(data, source)
    if {"ratings", "differences", "test"} <= keys:
        return from_analysis(data, source)
    raise InputError(f"{source} holds no results that can be compared. {_CURE}")
