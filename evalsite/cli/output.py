"""Writing a command's --out file."""

import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from autometrics import storing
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
    with storing.explaining_failure(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out.parent).close()


def on_standard_error(line: str) -> None:
    print(line, file=sys.stderr)


def say_how_read(lines: Iterable[str]) -> None:
    for line in lines:
        on_standard_error(line)


def write_whole(out: Path, pieces: Iterable[str | bytes]) -> None:
    storing.write_whole(out, pieces)
    on_standard_error(f"Wrote {out}.")
