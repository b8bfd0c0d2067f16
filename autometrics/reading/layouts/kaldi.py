"""Kaldi's and CV3-Eval's folders: a file called `text`, and files beside it that add to its lines by id."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from autometrics.reading.layouts.lines import unquoted
from autometrics.reading.layouts.texts import RECORDING
from autometrics.reading.tables.rows import Row
from autometrics.reading.tables.text import read_lines

_COLUMNS = {
    "wav.scp": RECORDING,
    "utt2spk": "speaker",
    "prompt_text": "prompt_text",
    "prompt_wav.scp": "prompt_audio",
}
FILE_NAMES = ("text", "segments", *_COLUMNS)


def companions(path: Path) -> list[Path]:
    return [
        path.with_name(name) for name in _COLUMNS if path.name == "text" and path.with_name(name).is_file()
    ]


def with_companions(
    rows: Iterable[Row], path: Path, *, name: str, language: str | None, encoding: str | None
) -> Iterator[Row]:
    columns = {}
    for file in companions(path):
        # With `segments`, wav.scp lists whole recordings, which are no item's own audio.
        if file.name != "wav.scp" or not path.with_name("segments").exists():
            shown = name.removesuffix("text") + file.name
            lines = read_lines(file, name=shown, language=language, encoding=encoding)
            cut = (line.split(None, 1) for _, line in lines)
            columns[_COLUMNS[file.name]] = {key: unquoted("".join(rest)) for key, *rest in cut}
    for line, values in rows:
        added = {column: cells[values["id"]] for column, cells in columns.items() if values["id"] in cells}
        yield Row(line, added | values)
