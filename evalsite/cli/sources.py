"""The SOURCE arguments of `compare` and `table`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autometrics.errors import InputError
from evalsite.startup import start_django

if TYPE_CHECKING:
    from annotation.paper.columns import Results

_HELP = "A study, or the JSON that score, analyze or bench wrote. SET=SOURCE names its test set."
Sources = Annotated[list[str], typer.Argument(metavar="SOURCE...", help=_HELP)]


def read_sources(sources: Sequence["str | Results"]) -> "Results":
    """Only a study needs the database."""
    from annotation.paper.sources.joining import joined

    if not sources:
        raise InputError(f"Name at least one source. {_HELP}")
    return joined([_read(each) if isinstance(each, str) else each for each in sources])


def file_of(source: str) -> Path | None:
    """A `bench run` folder stands for its results."""
    for written in (source, source.partition("=")[2]):
        path = Path(written).expanduser()
        if written and (
            found := next((each for each in (path, path / "results.json") if each.is_file()), None)
        ):
            return found
    return None


def _read(source: str) -> "Results":
    from annotation.paper.sources.files import from_file
    from annotation.paper.sources.joining import named_set

    name, _, rest = source.partition("=")
    is_named = bool(name and rest) and not Path(source).expanduser().exists()
    if file := file_of(source):
        results = from_file(file)
    elif "/" in source or source.lower().endswith(".json"):
        raise InputError(f"There is no file of results at {source}. Write one with --out or --json.")
    else:
        results = _study(rest if is_named else source)
    return named_set(results, name) if is_named else results


def _study(name: str) -> "Results":
    start_django()
    from annotation.paper.sources.study import from_study
    from annotation.studies.lifecycle import get_study

    if (results := from_study(get_study(name))).is_empty:
        raise InputError(f"The study '{name}' has no scores or counted ratings yet.")
    return results
