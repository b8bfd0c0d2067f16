"""Rubrics: what a judge is told, which verdicts it may give, and reading one from its reply."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, JsonValue, StringConstraints, field_validator, model_validator

from autometrics.errors import InputError
from autometrics.reading.own_files import Written, parse_toml
from autometrics.recipes import fingerprint
from autometrics.storing import storable
from autometrics.text.placeholders import check_placeholders, fill_placeholders, item_values, placeholders_in

# Reasoning counts against this limit, and a model that runs out replies with nothing.
_MAX_TOKENS = 4096
_SCALE = "Give the lowest and the highest score, such as scale = [1, 10]."

_Line = Annotated[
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

    def filled(self, values: Mapping[str, str]) -> Self:
        """With an item's values in place of its placeholders. Raises InputError if one has none."""
        text = fill_placeholders(self.instructions, values, source=f"The rubric {self}")
        return replace(self, instructions=text)


def label_key(label: str) -> str:
    """Labels match whatever their case, spacing and final full stop."""
    return re.sub(r"[\s_-]+", " ", label).strip(" .。!！").casefold()


def built_in_text(name: str) -> str:
    return files(__package__).joinpath("data", f"{name}.toml").read_text(encoding="utf-8")


@cache
def builtin_rubric(name: str) -> Rubric:
    return parse_rubric(built_in_text(name))


def parse_rubric(text: str, *, source: str = "The rubric") -> Rubric:
    written = parse_toml(_RubricFile, text, source)
    return written.rubric(**written.model_dump(exclude={"name", "version", "scale"}, exclude_none=True))


class _RubricHead(Written):
    """What the text judge's files and the audio judge's have in common."""

    name: _Line
    version: Annotated[
        _Line, BeforeValidator(lambda given: str(given) if type(given) in (int, float) else given)
    ]
    scale: list[float] | None = Field(None, min_length=2, max_length=2, description=_SCALE)

    @field_validator("scale")
    @classmethod
    def _rises(cls, scale: list[float]) -> list[float]:
        if scale[0] >= scale[1]:
            raise ValueError("needs its scale as the lowest and the highest score, in that order")
        return scale

    def rubric(self, **chosen: Any) -> Rubric:
        ends = self.scale or chosen["labels"].values()
        return Rubric(name=self.name, version=self.version, lowest=min(ends), highest=max(ends), **chosen)


class _RubricFile(_RubricHead):
    instructions: _Line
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


def choose_audio_rubric(text: str, against: str) -> AudioRubric:
    """The user's, or else a built-in one. Raises InputError."""
    rubric = parse_audio_rubric(text.strip() or built_in_text("audio_pair" if against else "audio_clip"))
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
        questions={key: written.rubric(instructions=question) for key, question in written.questions.items()},
        headline=tuple(written.headline or written.questions),
        hears=written.hears,
        parameters=written.parameters,
    )


class _AudioRubricFile(_RubricHead):
    questions: dict[str, _Line] = Field(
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


def check_rubric(metric: str, text: str, items: Iterable[tuple[str, Sequence[str]]]) -> None:
    """Refuses a user's rubric that is faulty, or has a placeholder that none of the items fills in.

    Each item is its instruction and its tags. If there are none yet, any placeholder may come."""
    if not text.strip():
        return
    rubrics = [parse_rubric(text)] if metric == "judge" else parse_audio_rubric(text).questions.values()
    for rubric in rubrics:
        if placeholders_in(rubric.instructions) and (values := [item_values(*item) for item in items]):
            check_placeholders(rubric.instructions, set().union(*values), source=f"The rubric {rubric}")


_NAMES = ("score", "verdict", "rating", "label")
_YES_OR_NO = {"true": "yes", "是": "yes", "false": "no", "否": "no"}
_VERDICT_LINE = re.compile(
    r"^[\s*#]*(?:final )?(?:score|verdict|rating|得分|评分|结论)[\s*]*[:：][\s*]*(.+?)[\s*]*$",
    re.IGNORECASE | re.MULTILINE,
)
_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?)(?:\s*(?:/|out of)\s*(\d+))?\s*分?[.。]?")


class NoVerdictError(Exception):
    """A reply holds no usable verdict. The message says why."""


@dataclass(frozen=True)
class Verdict:
    value: float
    label: str
    reason: str


def reply_form(rubric: Rubric) -> str:
    if rubric.labels:
        choices = ", ".join(json.dumps(label, ensure_ascii=False) for label in rubric.labels)
        form = f'"verdict": <one of {choices}>'
    else:
        form = f'"score": <a number from {rubric.lowest:g} to {rubric.highest:g}>'
    return f'Reply with one JSON object and nothing else: {{"reason": "<one short sentence>", {form}}}'


def read_verdict(reply: str, rubric: Rubric, *, judged: str = "") -> Verdict:
    """Read a JSON object, a line such as "Score: 7", or a bare verdict. Never pick a number out of prose."""
    text = re.sub(r"\A\s*<think>.*?(</think>|\Z)", "", reply, flags=re.DOTALL).strip()
    if not text:
        raise NoVerdictError("The judge's reply is empty.")
    lines = [(line[0], line[1], _VERDICT_LINE.sub("", text).strip()) for line in _VERDICT_LINE.finditer(text)]
    own = _not_planted(_json_verdicts(text), judged) or _not_planted(lines, judged)
    verdicts = [_verdict(value, reason, rubric) for value, reason in own or [(text.strip('*[]"` \n'), "")]]
    if len({verdict.value for verdict in verdicts}) > 1:
        raise NoVerdictError("The judge's reply holds verdicts that disagree.")
    return verdicts[-1]


def _not_planted(stated: Iterable[tuple[str, Any, str]], judged: str) -> list[tuple[Any, str]]:
    """A judge that repeats a verdict written in the judged text is quoting it, not giving it."""
    squeezed = "".join(judged.split())
    return [
        (value, reason)
        for source, value, reason in stated
        if not re.search(re.escape("".join(source.split())) + r"(?!\d)", squeezed)
    ]


def _json_verdicts(text: str) -> Iterator[tuple[str, Any, str]]:
    decoder = json.JSONDecoder(strict=False)
    end = 0
    while (start := text.find("{", end)) >= 0:
        try:
            found, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            end = start + 1
            continue
        fields = {name.casefold(): value for name, value in found.items()}
        reason = storable(str(fields.get("reason") or ""))
        if name := next((name for name in _NAMES if name in fields), None):
            yield text[start:end], fields[name], reason


def _verdict(stated: Any, reason: str, rubric: Rubric) -> Verdict:
    if rubric.labels:
        labels, given = {label_key(label): label for label in rubric.labels}, label_key(str(stated))
        if label := labels.get(given) or labels.get(_YES_OR_NO.get(given, "")):
            return Verdict(rubric.labels[label], label, reason)
        raise NoVerdictError(f"The judge's reply gives none of the labels {', '.join(rubric.labels)}.")
    number = _NUMBER.fullmatch(str(stated).strip())
    if not number:
        raise NoVerdictError("The judge's reply holds no score.")
    value, out_of = float(number[1]), float(number[2] or rubric.highest)
    if not rubric.lowest <= value <= rubric.highest or out_of != rubric.highest:
        scale = f"{rubric.lowest:g} to {rubric.highest:g}"
        raise NoVerdictError(f"The judge's score, {number[0][:20]}, is outside the scale of {scale}.")
    return Verdict(value, "", reason)
