"""The options of autometrics/options.py as commands' flags and functions' keywords."""

import functools
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from autometrics.errors import InputError
from autometrics.options import BatchOptions, ModelOptions, Option, Options, RatingsOptions, declared

_Result = TypeVar("_Result")
_KINDS = (Options, BatchOptions, ModelOptions)
# Not those of ratings, which use some of the same keywords.
_OPTIONS = {each.keyword: each for kind in _KINDS for each in declared(kind).values()}
_PANELS = {
    **dict.fromkeys(["", "study"], "Reading the files"),
    **dict.fromkeys(["model", "chat", "speech"], "The model under test"),
    "audio_judge": "The audio judge",
    "column": "Columns, if their names are not the usual ones",
    "layout": "If no column names the system",
}


def of_parts(*parts: str) -> tuple[str, ...]:
    return tuple(keyword for keyword, option in _OPTIONS.items() if option.part in parts)


DEFAULTS, AS_LAID_OUT, NO_MODEL = Options(), BatchOptions(), ModelOptions()
ALL = tuple(option.keyword for option in declared(Options).values())
FOR_TRANSCRIPTS = of_parts("recogniser", "normaliser", "markup")
FOR_SUITES = (*FOR_TRANSCRIPTS, *of_parts("judge"))
FOR_COLLECTING, FOR_SYNTH = of_parts("model", "chat"), of_parts("model", "speech")
FOR_IMPORT = tuple(declared(BatchOptions))
FOR_READING = tuple(name for name in FOR_IMPORT if name not in of_parts("study"))
FOR_RATINGS, AS_WRITTEN = tuple(declared(RatingsOptions)), RatingsOptions()
FOR_A_LIST = ("system", "run", "step", "language", "test_set", "columns", "encoding")

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
BatchPath = Annotated[
    Path | None,
    typer.Argument(help="A folder or zip: a table of items and a folder per system.", show_default=False),
]


def takes(*keywords: str) -> Callable[[Callable[..., _Result]], Callable[..., _Result]]:
    """Offers these options in place of a function's parameters that have one of their types."""

    def decorate(function: Callable[..., _Result]) -> Callable[..., _Result]:
        own = inspect.signature(function)
        kinds = {name: each.annotation for name, each in own.parameters.items()}
        gathered = {name: kind for name, kind in kinds.items() if kind in (*_KINDS, RatingsOptions)}
        kept = [each for name, each in own.parameters.items() if name not in gathered]
        known = declared(RatingsOptions) if RatingsOptions in gathered.values() else _OPTIONS
        offered = own.replace(parameters=[*kept, *(_parameter(known[keyword]) for keyword in keywords)])

        @functools.wraps(function)
        def with_options(*args: Any, **kwargs: Any) -> _Result:
            try:
                given = offered.bind(*args, **kwargs).arguments
            except TypeError as error:
                raise InputError(f"{function.__name__}(): {error}.") from None
            chosen = {keyword: given.pop(keyword) for keyword in keywords if keyword in given}
            return function(
                **given, **{name: kind(**_fields(kind, chosen)) for name, kind in gathered.items()}
            )

        # Typer reads both.
        with_options.__signature__ = offered  # type: ignore[attr-defined]
        with_options.__annotations__ = {name: each.annotation for name, each in offered.parameters.items()}
        return with_options

    return decorate


def options_from(**chosen: object) -> Options:
    """Takes the options' keywords, with a file's path for a rubric."""
    return Options(**_fields(Options, chosen))


def _fields(kind: type, chosen: Mapping[str, object]) -> dict[str, Any]:
    fields = {}
    for name, option in declared(kind).items():
        value = option.checked(chosen.get(option.keyword))
        fields[name] = (
            _rubric_text(option, Path(value).expanduser()) if option.is_file_text and value else value
        )
    return fields


def _rubric_text(option: Option, path: Path) -> str:
    """A file in any common encoding, checked here so that an error can name it."""
    from autometrics.judge.rubrics import parse_rubric
    from autometrics.metrics.audio_judge.rubrics import parse_audio_rubric
    from autometrics.reading.tables.text import read_text

    text = read_text(path)
    (parse_audio_rubric if option.part == "audio_judge" else parse_rubric)(text, source=str(path))
    return text


def _parameter(option: Option) -> inspect.Parameter:
    kind: Any = type(option.default)
    default, settings = option.default, {"metavar": option.metavar}
    if option.is_file_text:
        kind, default, settings = Path | None, None, {"metavar": "FILE"}
    elif kind is tuple:
        kind, default = list[str] | None, None
    elif kind is bool:
        settings = {}
    elif option.is_text:
        kind = str | None
    else:
        kind, settings = (float if option.takes_decimals else int) | None, {"metavar": "N"}
    annotation = Annotated[kind, _flag(option, option.help, **settings)]
    return inspect.Parameter(
        option.keyword, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _flag(option: Option, text: str, **settings: Any) -> Any:
    return typer.Option(
        *option.flags,
        help=text.replace("[", r"\["),  # Rich would take it for a style
        rich_help_panel=_PANELS.get(option.part, "Models"),
        show_default=bool(option.default),
        **settings,
    )


def _of_each(name: str) -> Any:
    option = _OPTIONS[name]
    text = f"{option.help} Given twice, it is for the data and then for the responses."
    return _flag(option, text, metavar=option.metavar)


ColumnsOfEach = Annotated[list[str] | None, _of_each("columns")]
EncodingOfEach = Annotated[list[str] | None, _of_each("encoding")]
