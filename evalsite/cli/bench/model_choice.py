"""The flags that name the model under test, shared by `bench collect` and `bench run`."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from autometrics.errors import InputError

if TYPE_CHECKING:
    from autometrics.calling.model import Model


def _option(text: str, *names: str, **details: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="The model under test", **details)


Run = Annotated[Path, typer.Option("--out", metavar="RUN", help="The run's folder. Name it again to resume.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Only the first so many items.")]
Name = Annotated[str, _option("Its name at the endpoint, or a name for the function.", metavar="NAME")]
Url = Annotated[str, _option("Its endpoint. The key is read from EARWITNESS_MODEL_KEY.", "--url")]
Dialect = Annotated[str, _option("openai, qwen-omni or step-audio.")]
Function = Annotated[str, _option("In place of an endpoint: module:function or file.py:function.")]
Speech = Annotated[bool | None, _option("Ask for spoken replies. Default: as the suite's protocol does.")]
Voice = Annotated[str, _option("For spoken replies. Each dialect has a default.")]
Parameters = Annotated[
    list[str] | None,
    _option("Sent with each request, such as temperature=0.", "--param", metavar="NAME=VALUE"),
]
Concurrency = Annotated[int | None, _option("Requests at a time: 4, or 1 for a function.", min=1, max=256)]
PerMinute = Annotated[float | None, _option("The most requests a minute, retries included.", min=0.01)]
Tries = Annotated[int, _option("The most tries for one item.", min=1, max=10)]
Timeout = Annotated[float, _option("Seconds to wait on a silent endpoint.", min=0.01, max=86_400)]


@contextmanager
def chosen_model(
    *,
    name: str,
    url: str,
    dialect: str,
    function: str,
    voice: str,
    parameters: Sequence[str] | None,
    tries: int,
    timeout: float,
    key_variable: str = "",
) -> Iterator["Model"]:
    """Within the block, what a user's function prints goes to standard error, clear of any JSON."""
    from autometrics.calling.api import api_model
    from autometrics.calling.function import FunctionModel

    values = dict(map(_parameter, parameters or ()))
    if function and (url or voice or dialect != "openai"):
        raise InputError("--function takes the place of --url, --dialect and --voice. Give one or the other.")
    if function:
        with redirect_stdout(sys.stderr):
            yield FunctionModel(function, name=name, parameters=values, tries=tries)
        return
    if not (name and url):
        raise InputError("Name the model under test with --model and --url, or with --function.")
    with api_model(
        name=name,
        url=url,
        dialect=dialect,
        voice=voice,
        parameters=values,
        timeout=timeout,
        tries=tries,
        key_variable=key_variable,
    ) as model:
        yield model


def _parameter(written: str) -> tuple[str, Any]:
    name, equals, value = written.partition("=")
    if not (name and equals):
        raise InputError("Write each --param as NAME=VALUE, such as temperature=0.")
    with suppress(ValueError):
        return name, json.loads(value, parse_constant=str)
    return name, value
