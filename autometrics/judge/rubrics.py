"""Rubric files: what a judge is told, and which verdicts it may give."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StringConstraints, field_validator, model_validator

from autometrics.reading.own_files import Written, parse_toml
from autometrics.reading.tables.text import open_text
from autometrics.recipes import fingerprint

# Reasoning counts against this limit, and a model that runs out replies with nothing.
_MAX_TOKENS = 4096
_SCALE = "Give the lowest and the highest score, such as scale = [1, 10]."

Line = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1),
    Field(description="Write it as text in quotes, above any [heading]."),
]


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
    written = parse_toml(_RubricFile, text, source)
    chosen = written.model_dump(include={"labels", "temperature", "max_tokens"}, exclude_none=True)
    return written.rubric(written.instructions, **chosen)


class RubricHead(Written):
    """What the text judge's files and the audio judge's have in common."""

    name: Line
    version: Annotated[
        Line, BeforeValidator(lambda given: str(given) if type(given) in (int, float) else given)
    ]
    scale: list[float] | None = Field(None, min_length=2, max_length=2, description=_SCALE)

    @field_validator("scale")
    @classmethod
    def _rises(cls, scale: list[float]) -> list[float]:
        if scale[0] >= scale[1]:
            raise ValueError("needs its scale as the lowest and the highest score, in that order")
        return scale

    def rubric(self, instructions: str, **chosen: Any) -> Rubric:
        ends = self.scale or chosen["labels"].values()
        return Rubric(
            name=self.name,
            version=self.version,
            instructions=instructions,
            lowest=min(ends),
            highest=max(ends),
            **chosen,
        )


class _RubricFile(RubricHead):
    instructions: Line
    labels: dict[str, float] | None = Field(
        None, description="Give a number for each label, such as labels = { yes = 1, no = 0 }."
    )
    temperature: float = Field(0.0, ge=0, le=2)
    max_tokens: int = Field(_MAX_TOKENS, gt=0)

    @model_validator(mode="after")
    def _has_verdicts(self) -> Self:
        if (self.scale is None) == (self.labels is None):
            raise ValueError("needs one of scale = [1, 10] and labels = { yes = 1, no = 0 }, and only one")
        if self.labels is not None and len(set(self.labels.values())) < 2:
            raise ValueError("needs at least two labels that are worth different numbers")
        if self.labels and len({label_key(label) for label in self.labels} - {""}) < len(self.labels):
            raise ValueError("has a blank label, or two that differ only in case or spacing")
        return self
