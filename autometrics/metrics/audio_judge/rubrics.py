"""What an audio judge hears, and the questions that it is asked."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from importlib.resources import files
from typing import Any, Self

from pydantic import Field, JsonValue, model_validator

from autometrics.errors import InputError
from autometrics.judge.rubrics import Line, Rubric, RubricHead
from autometrics.reading.own_files import parse_toml
from autometrics.recipes import fingerprint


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


def parse_audio_rubric(text: str, *, source: str = "The audio judge's rubric") -> AudioRubric:
    written = parse_toml(_AudioRubricFile, text, source)
    return AudioRubric(
        questions={key: written.rubric(question) for key, question in written.questions.items()},
        headline=tuple(written.headline or written.questions),
        hears=written.hears,
        parameters=written.parameters,
    )


class _AudioRubricFile(RubricHead):
    questions: dict[str, Line] = Field(
        min_length=1,
        description='End the file with a [questions] heading, over lines such as naturalness = "How ...?".',
    )
    hears: Hears = Field(Hears.CLIP, strict=False, description=f"Choose from: {', '.join(Hears)}.")
    headline: list[str] | None = Field(None, min_length=1)
    parameters: dict[str, JsonValue] = Field(
        {}, description="Write them as in parameters = { temperature = 0 }, with no dates."
    )

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if misplaced := [key for key in self.questions if key in _AudioRubricFile.model_fields]:
            raise ValueError(
                f"has '{misplaced[0]}' among its questions. Move it above the [questions] heading"
            )
        if not self.scale:
            raise ValueError("needs its scale, such as scale = [1, 5]")
        if not set(self.headline or ()) <= self.questions.keys():
            raise ValueError(
                f"needs its headline as a list of some of its questions: {', '.join(self.questions)}"
            )
        if self.hears == Hears.PAIR and self.scale[0] != -self.scale[1]:
            raise ValueError("compares a pair, so it needs a scale such as [-3, 3], on which B is above 0")
        return self
