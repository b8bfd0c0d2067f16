"""Scores as one JSON file, to carry them from the machine that computed them to a study."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from autometrics.errors import InputError
from autometrics.reading.tables.text import open_text
from autometrics.recipes import Recipe, fingerprint
from autometrics.samples import Failure, Measurement, Outcome, Sample

FORMAT = {"format": "earwitness-scores", "format_version": 1, "whole_audio": True}
# A file holds these only for items that have such inputs, and older files never do.
OPTIONAL_HASHES = ("speaker_prompts", "instruction")


@dataclass(frozen=True)
class ScoredOutput:
    system: str
    item: str
    language: str
    hashes: dict[str, str | None]
    outcomes: dict[str, Outcome]
    test_set: str = ""
    take: str = ""


@dataclass(frozen=True)
class ScoreFile:
    """`metrics` holds each one's label, unit and direction. `recipes` is by metric and language."""

    metrics: dict[str, tuple[str, str, bool | None]]
    recipes: dict[tuple[str, str], Recipe]
    outputs: list[ScoredOutput]
    checkpoints: dict[str, tuple[str, int]] = field(default_factory=dict)
    """The run and step of each system that has them."""
    whole_audio: bool = True
    """False if it is from a version that cut some audio short."""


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
        with open_text(path, name=name) as file:
            data = json.loads(file.read(), parse_constant=float)
        if data["format_version"] > FORMAT["format_version"]:
            raise InputError(f"{name} was written by a newer Earwitness. Upgrade this one.")
        return _parse(data)
    except json.JSONDecodeError as error:
        cause = f"{name}, line {error.lineno}: is cut short or damaged ({error.msg})."
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"{name} is not as `earwitness score` writes it ({type(error).__name__}: {error})."
    raise InputError(f"{cause} Write it again with `earwitness score --out`.")


def _parse(data: dict[str, Any]) -> ScoreFile:
    metrics = {
        key: (
            str(facts["label"]),
            str(facts["unit"]),
            {True: True, False: False}.get(facts["lower_is_better"]),
        )
        for key, facts in data["metrics"].items()
    }
    recipes = {
        (key, language): _recipe(written)
        for key in metrics
        for language, written in data["recipes"].get(key, {}).items()
    }
    problems = set(data["problems"])
    outputs = []
    for row in data["items"]:
        # A model that could not be loaded says nothing about an output.
        tried = [key for key in metrics if row["errors"].get(key) not in problems]
        outcomes = {key: _outcome(row, key) for key in tried if (key, row["language"]) in recipes}
        hashes = {name: value and str(value) for name, value in row["hashes"].items()}
        place = str(row.get("set", "")), str(row.get("take", ""))
        outputs.append(
            ScoredOutput(row["system"], str(row["item"]), row["language"], hashes, outcomes, *place)
        )
    checkpoints = {
        name: (str(one["run"]), int(one["step"])) for name, one in data.get("checkpoints", {}).items()
    }
    return ScoreFile(metrics, recipes, outputs, checkpoints, bool(data.get("whole_audio")))


def _recipe(written: dict[str, Any]) -> Recipe:
    settings = {name: value for name, value in written.items() if name not in ("id", "description")}
    recipe = Recipe(settings, str(written["description"]))
    if recipe.as_dict()["id"] != written["id"]:
        raise ValueError("a recipe was edited")
    return recipe


def _outcome(row: dict[str, Any], key: str) -> Outcome:
    details = dict(row["details"].get(key, {}))
    if row[key] is None:
        return Failure(str(row["errors"][key]), details)
    if not math.isfinite(row[key]):
        raise ValueError(f"{key} of {row['item']} is not finite")
    return Measurement(float(row[key]), details)
