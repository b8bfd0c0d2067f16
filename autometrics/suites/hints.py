"""Which of a run's two files --columns and --encoding are meant for."""

from collections.abc import Callable, Sequence
from pathlib import Path

from autometrics.errors import InputError
from autometrics.reading.layouts.reading import TextFile
from autometrics.reading.layouts.recognition import UnknownLayoutError
from autometrics.reading.layouts.texts import Hints
from autometrics.reading.tables.parquet import is_parquet
from autometrics.reading.tables.sheets import is_workbook
from autometrics.reading.tables.text import TableError, open_checked
from autometrics.suites.asr import references
from autometrics.suites.base import Suite
from autometrics.suites.responses import COLUMNS


def share_hints(
    suite: Suite,
    data: Path | None,
    responses: Path | None,
    *,
    columns: Sequence[str] = (),
    encodings: Sequence[str] = (),
    language: str | None = None,
) -> tuple[Hints, Hints]:
    """For the data and for the responses. An option that is given once goes to whichever needs it most."""
    data = data / "text" if data and data.is_dir() else data
    paths = [
        path if path and path.is_file() else None for path in (data if suite.takes_hints else None, responses)
    ]

    def needs_encoding(side: int, path: Path, _: str) -> int:
        try:
            with open_checked(path, name=str(path), language=language, encoding=None) as text:
                return not text.encoding.startswith("UTF")
        except TableError:
            return not (is_parquet(path) or is_workbook(path))

    codes = _shared("--encoding", encodings, paths, needs_encoding)

    def needs_columns(side: int, path: Path, written: str) -> int:
        file = TextFile(
            path, (references.COLUMNS, COLUMNS)[side], str(path), Hints("", codes[side]), language
        )
        try:
            file.read()
        except UnknownLayoutError:
            return 2 + file.has_width(written.count(",") + 1)
        return int(file.has_width(written.count(",") + 1))

    names = _shared("--columns", columns, paths, needs_columns)
    return Hints(names[0], codes[0] or None), Hints(names[1], codes[1] or None)


def _shared(
    option: str, values: Sequence[str], paths: Sequence[Path | None], need: Callable[[int, Path, str], int]
) -> Sequence[str]:
    if not values:
        return "", ""
    if len(values) > sum(map(bool, paths)):
        raise InputError(
            f"{option} is for a file of responses, or of references for `asr`. Give it once for each."
        )
    if len(values) == 2:
        return values
    needs = [need(side, path, values[0]) if path else -1 for side, path in enumerate(paths)]
    return [values[0] if each == max(needs) else "" for each in needs]
