"""What an audio judge hears, and the questions that it is asked."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from importlib.resources import files
from pathlib import Path
from typing import Any

from autometrics.errors import InputError
from autometrics.judge.rubrics import Rubric, rubric_from
from autometrics.reading.tables.text import open_text
from autometrics.recipes import fingerprint

_KEYS = ("name", "version", "scale", "hears", "headline", "questions", "parameters")


class Hears(StrEnum):
    """The clip alone; after the speaker prompt; after another system's; or as one of a pair with that."""

    CLIP = "clip"
    PROMPT = "prompt"
    REFERENCE = "reference"
    PAIR = "pair"


@dataclass(frozen=True, kw_only=True)
class AudioRubric:
    """The score is the mean of the `headline` questions. `parameters` go with each request."""

    questions: Mapping[str, Rubric]
    headline: tuple[str, ...]
    hears: Hears
    parameters: Mapping[str, Any]

    @property
    def first(self) -> Rubric:
        """All the questions have its name, version and scale."""
        return self.questions[self.headline[0]]

    @property
    def needs_another_system(self) -> bool:
        return self.hears in (Hears.REFERENCE, Hears.PAIR)

    @property
    def identity(self) -> dict[str, str]:
        return self.first.identity | {"sha256": fingerprint(asdict(self))}


def choose_rubric(text: str, against: str) -> AudioRubric:
    """The user's, or else a built-in one. Raises InputError."""
    built_in = files(__package__).joinpath("data", "pair.toml" if against else "clip.toml")
    rubric = parse_audio_rubric(text.strip() or built_in.read_text(encoding="utf-8"))
    if rubric.needs_another_system and not against:
        raise InputError(
            f"The audio judge's rubric, {rubric.first}, plays another system's clip. Name that system with "
            "--audio-judge-against, or in the study's scoring settings."
        )
    if against and not rubric.needs_another_system:
        raise InputError(
            f"The audio judge's rubric, {rubric.first}, plays no other system, so it cannot judge against "
            f"'{against}'. Leave out one of the two, or write hears = \"pair\" in the rubric."
        )
    return rubric


def read_audio_rubric_text(path: Path) -> str:
    with open_text(path, name=str(path)) as file:
        text = file.read()
    parse_audio_rubric(text, source=str(path))
    return text


def parse_audio_rubric(text: str, *, source: str = "The audio judge's rubric") -> AudioRubric:
    try:
        return _rubric(tomllib.loads(text.replace("\r\n", "\n").lstrip("\ufeff")))
    except tomllib.TOMLDecodeError as error:
        needs = "It needs name, version, scale and [questions]"
        raise InputError(f"{source} is not valid TOML: {error}. {needs}.") from error
    except ValueError as error:
        raise InputError(f"{source} {error}.") from error


def _rubric(table: dict[str, Any]) -> AudioRubric:
    if unknown := [key for key in table if key not in _KEYS]:
        raise ValueError(f"has an unknown key, '{unknown[0]}'. The keys are: {', '.join(_KEYS)}")
    asked, hears = table.get("questions"), table.get("hears", Hears.CLIP)
    if not (
        isinstance(asked, dict) and asked and all(isinstance(q, str) and q.strip() for q in asked.values())
    ):
        raise ValueError(
            'needs a [questions] heading at its end, over lines such as naturalness = "How ...?"'
        )
    if misplaced := [key for key in asked if key in _KEYS]:
        raise ValueError(f"has '{misplaced[0]}' among its questions. Move it above the [questions] heading")
    if hears not in list(Hears):
        raise ValueError(f"needs one of these for hears: {', '.join(Hears)}")
    headline, parameters = table.get("headline", list(asked)), table.get("parameters", {})
    if not (isinstance(headline, list) and headline and all(key in list(asked) for key in headline)):
        raise ValueError(f"needs its headline as a list of some of its questions: {', '.join(asked)}")
    try:
        fingerprint(dict(**parameters))
    except TypeError:
        raise ValueError(
            "needs its parameters as in parameters = { temperature = 0 }, with no dates"
        ) from None
    shared = {key: table.get(key) for key in ("name", "version", "scale")}
    questions = {key: rubric_from(shared | {"instructions": text}) for key, text in asked.items()}
    rubric = AudioRubric(
        questions=questions, headline=tuple(headline), hears=Hears(hears), parameters=parameters
    )
    if rubric.hears == Hears.PAIR and rubric.first.lowest != -rubric.first.highest:
        raise ValueError("compares a pair, so it needs a scale such as [-3, 3], on which B is above 0")
    return rubric
