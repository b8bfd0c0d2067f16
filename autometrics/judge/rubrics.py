"""Rubric files: what a judge is told, and which verdicts it may give."""

import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from autometrics.errors import InputError
from autometrics.reading.tables.text import open_text
from autometrics.recipes import fingerprint

_KEYS = ("name", "version", "instructions", "scale", "labels", "temperature", "max_tokens")
# Reasoning counts against this limit, and a model that runs out replies with nothing.
_MAX_TOKENS = 4096


@dataclass(frozen=True, kw_only=True)
class Rubric:
    """A verdict is a number from `lowest` to `highest`, or one of `labels`, each worth its number."""

    name: str
    version: str
    instructions: str
    lowest: float
    highest: float
    labels: Mapping[str, float] = field(default_factory=dict)
    temperature: float = 0.0
    max_tokens: int = _MAX_TOKENS

    def __str__(self) -> str:
        return f"{self.name} v{self.version}"

    @property
    def identity(self) -> dict[str, str]:
        """The hash tells apart two files that claim one version."""
        return {"name": self.name, "version": self.version, "sha256": fingerprint(asdict(self))}


def label_key(label: str) -> str:
    """Labels match whatever their case, spacing and final full stop."""
    return re.sub(r"[\s_-]+", " ", label).strip(" .。!！").casefold()


@cache
def builtin_rubric(name: str) -> Rubric:
    return parse_rubric(files(__package__).joinpath("data", f"{name}.toml").read_text(encoding="utf-8"))


def read_rubric_text(path: Path) -> str:
    """The checked text of a rubric file in any common encoding, for `Options.judge_rubric`."""
    with open_text(path, name=str(path)) as file:
        text = file.read()
    parse_rubric(text, source=str(path))
    return text


def parse_rubric(text: str, *, source: str = "The rubric") -> Rubric:
    try:
        return rubric_from(tomllib.loads(re.sub(r"\r\n?", "\n", text).lstrip("\ufeff")))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{source} is not valid TOML: {error}. It needs name, version, instructions, and scale or labels."
        ) from error
    except ValueError as error:
        raise InputError(f"{source} {error}.") from error


def rubric_from(table: dict[str, Any]) -> Rubric:
    """Raises ValueError with the rest of a sentence about the rubric."""
    if unknown := [key for key in table if key not in _KEYS]:
        raise ValueError(f"has an unknown key, '{unknown[0]}'. The keys are: {', '.join(_KEYS)}")
    if ("scale" in table) == ("labels" in table):
        raise ValueError("needs one of scale = [1, 10] and labels = { yes = 1, no = 0 }, and only one")
    labels = _labels(table["labels"]) if "labels" in table else {}
    lowest, highest = (min(labels.values()), max(labels.values())) if labels else _scale(table["scale"])
    temperature, max_tokens = table.get("temperature", 0), table.get("max_tokens", _MAX_TOKENS)
    if not _is_number(temperature) or not 0 <= temperature <= 2:
        raise ValueError("needs a temperature from 0 to 2, or none")
    if type(max_tokens) is not int or max_tokens < 1:
        raise ValueError("needs a whole number above 0 for max_tokens, or none")
    if _is_number(table.get("version")):
        table["version"] = str(table["version"])
    return Rubric(
        name=_text(table, "name"),
        version=_text(table, "version"),
        instructions=_text(table, "instructions"),
        lowest=lowest,
        highest=highest,
        labels=labels,
        temperature=float(temperature),
        max_tokens=max_tokens,
    )


def _text(table: dict[str, Any], key: str) -> str:
    value = table.get(key)
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f'needs a line such as {key} = "...", above any [labels] heading')
    return value.strip()


def _scale(scale: Any) -> tuple[float, float]:
    if isinstance(scale, list) and len(scale) == 2 and all(map(_is_number, scale)) and scale[0] < scale[1]:
        return float(scale[0]), float(scale[1])
    raise ValueError("needs its scale as the lowest and the highest score, such as scale = [1, 10]")


def _labels(labels: Any) -> dict[str, float]:
    if not isinstance(labels, dict) or not all(map(_is_number, labels.values())):
        raise ValueError("needs a number for each label, such as labels = { yes = 1, no = 0 }")
    if len(set(labels.values())) < 2:
        raise ValueError("needs at least two labels that are worth different numbers")
    if len({label_key(label) for label in labels} - {""}) < len(labels):
        raise ValueError("has a blank label, or two that differ only in case or spacing")
    return {label: float(worth) for label, worth in labels.items()}


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)
