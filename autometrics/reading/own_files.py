"""Checking the files that Earwitness defines, such as rubrics and plans, with errors that name the cause."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from autometrics.errors import InputError

_Shape = TypeVar("_Shape", bound=BaseModel)


class Written(BaseModel):
    """For a file that people type. A field's description is the advice for getting it right.

    A validator raises ValueError with the rest of a sentence about the file.
    """

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False)


def parse_toml(shape: type[_Shape], text: str, source: str) -> _Shape:
    try:
        return checked(shape, tomllib.loads(re.sub(r"\r\n?", "\n", text).lstrip("\ufeff")), source)
    except tomllib.TOMLDecodeError as error:
        needed = ", ".join(name for name, field in shape.model_fields.items() if field.is_required())
        raise InputError(f"{source} is not valid TOML: {error}. It needs at least: {needed}.") from None


def checked(shape: type[_Shape], data: object, source: str, cure: str = "") -> _Shape:
    """`source` names the file, and `cure` follows any error."""
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        # A misspelt setting is also a missing one, and its spelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise InputError(f"{_in_words(first, shape, source).strip()} {cure}".strip()) from None


def _in_words(error: ErrorDetails, shape: type[BaseModel], place: str) -> str:
    steps, name, advice = list(error["loc"]), "", ""
    while steps and (field := shape.model_fields.get(str(steps[0]))):
        name, advice = str(steps.pop(0)), field.description or ""
        if not (inner := next(_shapes_in(field.annotation), None)):
            break
        if get_args(field.annotation) and steps:  # one of a list or a table of them
            key = steps.pop(0)
            place += f", {name.removesuffix('s')} {key + 1 if isinstance(key, int) else repr(key)}"
        elif steps:
            place += f", [{name}]"
        shape = inner
    match error["type"]:
        case "extra_forbidden":
            return f"{place}: there is no setting '{steps[0]}'. There are: {', '.join(shape.model_fields)}."
        case "missing":
            return f"{place}: has no '{name}'. {advice}"
        case "model_type":
            advice = advice or "It must hold names, each with its value."
        case "value_error":
            return f"{place}: {error['ctx']['error']}."
    what = f"'{name}' cannot be" if name else "cannot hold"
    return f"{place}: {what} {error['input']!r:.60}. {advice or error['msg'] + '.'}"


def _shapes_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if inner := get_args(annotation):
        yield from (shape for each in inner for shape in _shapes_in(each))
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
