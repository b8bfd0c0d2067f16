"""The options of autometrics/options.py as commands' flags and functions' keywords."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

import typer

from autometrics.errors import InputError
from autometrics.options import BatchOptions, ModelOptions, Option, Options, declared

_Result = TypeVar("_Result")
_SHARED = (Options, BatchOptions, ModelOptions)
_OPTIONS = {each.keyword: each for kind in _SHARED for each in declared(kind).values()}
_OF_FILES = list(declared(BatchOptions).values())
# NumPy's numbers count too.
_PLAIN: dict[type, tuple[type, str]] = {
    str: (str, "text"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
}
_PANELS = {
    "": "Options",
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
FOR_A_LIST = ("system", "run", "step", "language", "test_set", "columns", "encoding")

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
StudyName = Annotated[str, typer.Argument(help="The study's name, as `earwitness studies` lists it.")]
BatchPath = Annotated[
    Path | None,
    typer.Argument(help="A folder or zip: a table of items and a folder per system.", show_default=False),
]


def takes(*keywords: str) -> Callable[[Callable[..., _Result]], Callable[..., _Result]]:
    """Offers options in place of each parameter that is a class of them, and checks every call's arguments.

    Of the classes that several commands share, it offers only the `keywords`.
    """

    def decorate(function: Callable[..., _Result]) -> Callable[..., _Result]:
        own = inspect.signature(function)
        kinds: dict[str, Any] = {
            name: each.annotation for name, each in own.parameters.items() if is_dataclass(each.annotation)
        }
        options = [_OPTIONS[keyword] for keyword in keywords]
        options += [
            each for kind in kinds.values() if kind not in _SHARED for each in declared(kind).values()
        ]
        kept = [each for name, each in own.parameters.items() if name not in kinds]
        offered = own.replace(parameters=[*kept, *map(_parameter, options)])

        @functools.wraps(function)
        def with_options(*args: Any, **kwargs: Any) -> _Result:
            # None stands for the default.
            kwargs = {name: value for name, value in kwargs.items() if value is not None}
            try:
                given = offered.bind(*args, **kwargs).arguments
            except TypeError as error:
                raise InputError(f"{function.__name__}(): {error}.") from None
            for name in given.keys() & own.parameters.keys():
                _check_plain(own.parameters[name], given[name])
            chosen = {option.keyword: kwargs.pop(option.keyword, None) for option in options}
            return function(*args, **kwargs, **{name: options_from(kinds[name], chosen) for name in kinds})

        # Typer reads both.
        with_options.__signature__ = offered  # type: ignore[attr-defined]
        with_options.__annotations__ = {name: each.annotation for name, each in offered.parameters.items()}
        return with_options

    return decorate


def _check_plain(parameter: inspect.Parameter, value: object) -> None:
    """Refuses a wrong value where only text or a number is wanted."""
    for plain, (kind, wanted) in _PLAIN.items():
        if parameter.annotation in (plain, plain | None) and not isinstance(value, kind):
            raise InputError(f"{parameter.name} must be {wanted}, not {value!r:.60}.")


def options_from(kind: type[_Result], chosen: Mapping[str, object]) -> _Result:
    """Takes the options' keywords, with a file's path for a rubric."""
    fields = {}
    for name, option in declared(cast(type, kind)).items():
        value = option.checked(chosen.get(option.keyword))
        fields[name] = (
            _rubric_text(option, Path(value).expanduser()) if option.is_file_text and value else value
        )
    return kind(**fields)


def _rubric_text(option: Option, path: Path) -> str:
    """A file in any common encoding, checked here so that an error can name it."""
    from autometrics.judge.rubrics import parse_audio_rubric, parse_rubric
    from autometrics.reading.tables.text import read_text

    text = read_text(path)
    (parse_audio_rubric if option.part == "audio_judge" else parse_rubric)(text, source=str(path))
    return text


def _parameter(option: Option) -> inspect.Parameter:
    kind: Any = type(option.default)
    default, settings = option.default, {"metavar": option.metavar}
    if option.is_file_text:
        kind, default, settings = Path | None, None, {"metavar": "FILE"}
    elif option.is_list:
        kind, default = list[str] | None, None
    elif kind is bool:
        settings = {}
    elif option.is_text:
        kind = str | None
    else:
        kind, settings = (float if option.takes_decimals else int) | None, {"metavar": "N"}
    if option.is_required:
        default = inspect.Parameter.empty
    annotation = Annotated[
        kind, _flag(option, option.help + " You may repeat it." * option.is_list, **settings)
    ]
    return inspect.Parameter(
        option.keyword, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _flag(option: Option, text: str, **settings: Any) -> Any:
    return typer.Option(
        *option.flags,
        help=text.replace("[", r"\["),  # Rich would take it for a style
        rich_help_panel="Reading the files" if option in _OF_FILES else _PANELS.get(option.part, "Models"),
        show_default=bool(option.default),
        **settings,
    )


def _of_each(name: str) -> Any:
    option = _OPTIONS[name]
    text = f"{option.help} Given twice, it is for the data and then for the responses."
    return _flag(option, text, metavar=option.metavar)


ColumnsOfEach = Annotated[list[str] | None, _of_each("columns")]
EncodingOfEach = Annotated[list[str] | None, _of_each("encoding")]
