"""Keywords as the options that they stand for."""

from collections.abc import Mapping, Sequence

Names = str | Sequence[str]
Decimals = int | Mapping[str, int] | Names


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def pairs(given: int | Mapping[str, object] | Names) -> list[str]:
    """A dictionary becomes NAME=VALUE for each entry."""
    if isinstance(given, Mapping):
        return [f"{name}={value}" for name, value in given.items()]
    return listed(str(given) if isinstance(given, int) else given)
