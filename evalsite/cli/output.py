"""Writing a command's --out file."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from autometrics.errors import InputError

_NOT_JSON = {".csv", ".tsv", ".jsonl", ".lst", ".xlsx", ".md", ".tex", ".html", ".svg", ".png", ".pdf"}


def check_json_out(out: Path, *inputs: Path | None) -> None:
    check_writable(out, *inputs)
    if out.suffix.lower() in _NOT_JSON:
        raise InputError(f"--out writes JSON, which does not belong in {out}. End its name with .json.")


def check_chart_choice(chart: str | None, out: Path | None, *, as_json: bool) -> None:
    if chart and (as_json or not out):
        raise InputError("--chart needs --out with an .svg, .png or .pdf file, and no --json.")


def check_chart(chart: Path) -> None:
    from annotation.reports.formats.charts.drawing import PICTURE_TYPES

    if chart.suffix.lower()[1:] not in PICTURE_TYPES:
        raise InputError(f"A chart cannot be written into {chart}. End its name with .svg, .png or .pdf.")
    check_writable(chart)


def check_writable(out: Path, *inputs: Path | None) -> None:
    """Before the work, not hours into it."""
    for read in inputs:
        if read and read.exists() and out.is_file() and out.samefile(read):
            raise InputError(f"--out would overwrite {read}, which this command reads. Name another file.")
    if out.is_dir():
        raise InputError(f"Cannot write {out}: it is a folder. Name a file with --out.")
    with _explained(out), tempfile.TemporaryFile(dir=out.parent):
        pass


def on_standard_error(line: str) -> None:
    print(line, file=sys.stderr)


def write_whole(out: Path, pieces: Iterable[str] | Iterable[bytes]) -> None:
    """An earlier file of that name survives a failure."""
    draft = out.with_name(f".{out.name}.{os.getpid()}")
    with _explained(out):
        try:
            with draft.open("wb") as file:
                file.writelines(piece.encode() if isinstance(piece, str) else piece for piece in pieces)
            draft.replace(out)
        finally:
            draft.unlink(missing_ok=True)
    print(f"Wrote {out}.", file=sys.stderr)


@contextmanager
def _explained(out: Path) -> Iterator[None]:
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Choose another file with --out.") from None
