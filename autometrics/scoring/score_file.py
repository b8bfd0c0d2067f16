"""Scores as one JSON file, to carry them from the machine that computed them to a study."""

import json
import math
from collections.abc import Collection
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from autometrics.errors import InputError
from autometrics.reading.own_files import checked
from autometrics.recipes import Recipe, fingerprint
from autometrics.samples import Failure, Measurement, Outcome, Sample

_VERSION = 1
FORMAT = {"format": "earwitness-scores", "format_version": _VERSION, "whole_audio": True}
# A file holds these only for items that have such inputs, and older files never do.
OPTIONAL_HASHES = ("speaker_prompts", "instruction")
MOST_SHARDS = 1000
_CURE = "Write it again with `earwitness score --out`."


class _Part(BaseModel):
    """A field's default is what an older file means by not having it."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)


class MetricFacts(_Part):
    label: str
    unit: str
    lower_is_better: bool | None


class WrittenRecipe(_Part):
    id: str
    description: str

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.model_extra or {}, self.description)

    @model_validator(mode="after")
    def _is_unchanged(self) -> Self:
        if self.recipe.as_dict()["id"] != self.id:
            raise ValueError("a recipe was edited")
        return self


class ScoredOutput(_Part):
    """It also has each metric's value, under the metric's key."""

    system: str
    item: str
    language: str
    hashes: dict[str, str | None]
    details: dict[str, dict[str, Any]]
    errors: dict[str, str]
    test_set: str = Field("", alias="set")
    take: str = ""

    def outcome(self, metric: str) -> Outcome:
        value, details = (self.model_extra or {}).get(metric), self.details.get(metric, {})
        if value is None and metric in self.errors:
            return Failure(self.errors[metric], details)
        if not (isinstance(value, int | float) and math.isfinite(value)):
            raise InputError(f"The {metric} of {self.system} for {self.item} is not a number. {_CURE}")
        return Measurement(float(value), details)


class Shard(_Part):
    """One of `count` shares of a batch. All the shards of one scoring have the same `run` and `sizes`."""

    index: int = Field(ge=1)
    count: int = Field(ge=1, le=MOST_SHARDS)
    run: str
    sizes: dict[str, dict[str, dict[str, int]]]
    """How many items the whole batch has, by metric, test set and language."""

    def absent(self, present: Collection[int]) -> str:
        """Words such as "Shards 2 and 5 of 8 are missing", or nothing."""
        numbers = [str(index) for index in range(1, self.count + 1) if index not in present]
        if len(numbers) < 2:
            return f"Shard {numbers[0]} of {self.count} is missing" if numbers else ""
        return f"Shards {', '.join(numbers[:-1])} and {numbers[-1]} of {self.count} are missing"


class ScoreFile(_Part):
    format_version: int
    whole_audio: bool = False
    """False if it is from a version that cut some audio short."""
    metrics: dict[str, MetricFacts]
    recipes: dict[str, dict[str, WrittenRecipe]]
    """By metric and language."""
    items: list[ScoredOutput]
    problems: frozenset[str]
    shard: Shard | None = None

    def outcomes(self, output: ScoredOutput) -> dict[str, Outcome]:
        """By metric. A model that could not be loaded says nothing about an output."""
        return {
            key: output.outcome(key)
            for key in self.metrics
            if output.language in self.recipes.get(key, {}) and output.errors.get(key) not in self.problems
            # A metric of dialogues passes over other items.
            if key in output.details
            or key in output.errors
            or (output.model_extra or {}).get(key) is not None
        }


def input_hashes(sample: Sample) -> dict[str, str | None]:
    """Two outputs with the same hashes get the same scores. Unreadable audio has none."""
    try:
        audio, prompt = (each.sha256 if each else None for each in (sample.audio, sample.prompt_audio))
        voices = [(each.speaker, each.audio.sha256) for each in sample.speaker_prompts]
    except InputError:
        audio, prompt, voices = None, None, []
    texts = (sample.language, sample.text, sample.question, sample.reference, sample.reply)
    hashes = {"audio": audio, "prompt_audio": prompt, "item": fingerprint(*texts, sample.prompt_embedding)}
    optional = zip(OPTIONAL_HASHES, (voices, sample.instruction), strict=True)
    return hashes | {name: fingerprint(value) for name, value in optional if value}


def is_score_file(path: Path) -> bool:
    """Also true of one that was since re-indented, or saved in UTF-16 by PowerShell."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(4096).replace(b"\0", b"")
    return start.lstrip(b"\xef\xbb\xbf\xff\xfe \r\n\t").startswith(b"{") and b'"earwitness-scores"' in start


def read_score_file(path: Path, name: str) -> ScoreFile:
    try:
        data = json.loads(path.read_bytes())
    except (OSError, UnicodeError) as error:
        raise InputError(f"{name} cannot be read ({error}). {_CURE}") from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {error.lineno}: is cut short or damaged ({error.msg}). {_CURE}"
        ) from None
    match data:
        case {"format_version": int(version)} if version > _VERSION:
            raise InputError(f"{name} was written by a newer Earwitness. Upgrade this one.")
    return checked(ScoreFile, data, name, _CURE)
