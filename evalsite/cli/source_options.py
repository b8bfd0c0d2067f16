"""The flags that say where files are and how to read them, shared by the commands that read them."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from autometrics.errors import InputError

if TYPE_CHECKING:
    from autometrics.reading.batches.sources import Sources


def _option(name: str, text: str, metavar: str) -> Any:
    return typer.Option(
        name, help=text, metavar=metavar, rich_help_panel="Files as they lie", show_default=False
    )


_COLUMNS = "The fields of a file with no header, such as id,_,text. `text` alone pairs lines by position."
_ENCODING = "The text's encoding, such as cp949, if it is guessed wrongly."
_EACH = " Given twice, it is for the data and then for the responses."

BatchPath = Annotated[
    Path | None,
    typer.Argument(help="A folder or zip: a table of items and a folder per system.", show_default=False),
]
Tables = Annotated[list[Path] | None, _option("--table", "A table of items, anywhere. Repeatable.", "FILE")]
Audio = Annotated[
    list[str] | None,
    _option(
        "--audio", "A system's folder, anywhere. The path may end in a pattern. Repeatable.", "NAME=PATH"
    ),
]
FilePattern = Annotated[
    str, _option("--pattern", "How audio is named, such as '{system}/*/gen_{item}.wav'.", "PATTERN")
]
Columns = Annotated[str, _option("--columns", _COLUMNS, "NAMES")]
Encoding = Annotated[str, _option("--encoding", _ENCODING, "NAME")]
TestSet = Annotated[str, _option("--set", "The test set that the items belong to, such as test-zh.", "NAME")]
Run = Annotated[str, _option("--run", "The training run that the system is a checkpoint of.", "NAME")]
Step = Annotated[int | None, _option("--step", "The checkpoint's step in that run.", "N")]
ColumnsOfEach = Annotated[list[str] | None, _option("--columns", _COLUMNS + _EACH, "NAMES")]
EncodingOfEach = Annotated[list[str] | None, _option("--encoding", _ENCODING + _EACH, "NAME")]


def sources_from(
    tables: Sequence[Path] | None,
    audio: Sequence[str] | None,
    pattern: str,
    columns: str,
    encoding: str,
    test_set: str = "",
    run: str = "",
    step: int | None = None,
) -> "Sources":
    """Whoever runs a command owns the machine's files, so links and absolute paths are followed."""
    from autometrics.reading.batches.sources import Sources
    from autometrics.reading.layouts.texts import Hints

    folders = []
    for written in audio or ():
        name, _, path = written.partition("=")
        if not name.strip() or not path:
            raise InputError(
                f"--audio takes a system's name and its folder, as in ours=out/wavs, not '{written}'."
            )
        folders.append((name.strip(), Path(path)))
    hints = Hints(columns, encoding or None)
    return Sources(
        tables or (), folders, pattern, hints, may_leave=True, test_set=test_set, run=run, step=step
    )


def say_how_read(lines: Iterable[str]) -> None:
    for line in lines:
        print(line, file=sys.stderr)
