"""Keywords as the options that they stand for. One of the wrong shape raises InputError."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from types import NoneType
from typing import ParamSpec, TypeVar, get_args

from autometrics.errors import InputError

AnyPath = str | os.PathLike[str]
Names = str | Sequence[str]
Decimals = int | Mapping[str, int] | Names

_Given = ParamSpec("_Given")
_Result = TypeVar("_Result")
# NumPy's numbers count too.
_PLAIN: dict[object, tuple[type, str]] = {
    str: (str, "text"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    NoneType: (NoneType, "None"),
}


def checks_arguments(function: Callable[_Given, _Result]) -> Callable[_Given, _Result]:
    """Refuses an unknown or missing argument, and a wrong value where text or a number is wanted."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def checking(*args: _Given.args, **kwargs: _Given.kwargs) -> _Result:
        # None stands for the default, as it does for the options of `score`.
        kwargs = {name: value for name, value in kwargs.items() if value is not None}  # type: ignore[assignment]
        try:
            given = signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise InputError(f"{function.__name__}(): {error}.") from None
        for name, value in given.items():
            annotation = signature.parameters[name].annotation
            allowed = get_args(annotation) or [annotation]
            is_plain = all(each in _PLAIN for each in allowed)
            if is_plain and not any(isinstance(value, _PLAIN[each][0]) for each in allowed):
                wanted = " or ".join(_PLAIN[each][1] for each in allowed)
                raise InputError(f"{name} must be {wanted}, not {value!r:.60}.")
        return function(*args, **kwargs)

    return checking


def as_path(path: AnyPath | None) -> Path | None:
    if not isinstance(path, str | os.PathLike | None):
        raise InputError(f"Give a path, not {path!r:.60}.")
    return None if path is None else Path(path).expanduser()


def listed(names: Names) -> list[str]:
    found = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not all(isinstance(name, str) for name in found):
        raise InputError(f"Give a name or a list of names, not {names!r:.60}.")
    return found


def pairs(given: int | Mapping[str, object] | Names) -> list[str]:
    """A dictionary becomes NAME=VALUE for each entry."""
    if isinstance(given, Mapping):
        return [f"{name}={value}" for name, value in given.items()]
    return listed(str(given) if isinstance(given, int | float) else given)
