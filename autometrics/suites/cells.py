"""A benchmark table's cells as text, lists, flags and languages, however they were saved."""

import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NoReturn

from autometrics.errors import InputError
from autometrics.reading.tables.text import TableError
from autometrics.text.languages import language_code
from autometrics.text.scripts import languages_by_script

_UNSTORABLE = re.compile("[\0\ud800-\udfff\ufeff\u200b]")
_TRUE = ("true", "yes", "y", "t", "x", "1", "1.0", "是")
_FALSE = ("", "false", "no", "n", "f", "0", "0.0", "否", "-", "n/a", "na", "null", "none")
_language_code = cache(language_code)


@contextmanager
def at_line(path: Path, line: int) -> Iterator[None]:
    """Put the file and the line on any InputError from inside."""
    try:
        yield
    except InputError as error:
        raise TableError(str(path), line, str(error)) from error


def cell_text(cell: object) -> str:
    if cell is None:
        return ""
    text = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False, default=_not_text)
    return unicodedata.normalize("NFC", _UNSTORABLE.sub("", text).replace("\xa0", " ")).strip()


def _not_text(value: object) -> NoReturn:
    raise InputError(
        "holds a file's bytes where text or a path belongs. Save the audio as files, and name them."
    )


def cell_list(cell: object, separators: str = "") -> list[str]:
    """A JSON list, even inside a CSV cell, or text cut at any of `separators`."""
    if isinstance(cell, str) and re.match(r'\s*\[\s*["\]]', cell):
        with suppress(ValueError):
            cell = json.loads(cell)
    if not isinstance(cell, list):
        text = cell_text(cell)
        cell = re.split(f"[{re.escape(separators)}]", text) if separators else [text]
    return list(dict.fromkeys(filter(None, map(cell_text, cell))))


def cell_flag(cell: object, column: str) -> bool:
    text = cell_text(cell).casefold()
    if text not in (*_TRUE, *_FALSE):
        raise InputError(f"'{column}' is '{text[:40]}'. Write true or false.")
    return text in _TRUE


def cell_language(cell: object) -> str:
    """Empty for an empty cell."""
    text = cell_text(cell)
    return _language_code(text) if text else ""


def cell_path(cell: object) -> str:
    return cell_text(cell).replace("\\", "/")


def guess_language(text: str) -> str:
    """By script alone: Latin letters are taken for English, and a script that tells nothing is an error."""
    return languages_by_script([text])[0]
