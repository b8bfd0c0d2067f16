"""What a command prints, its --out file, and what it says on standard error."""

import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from autometrics import storing
from autometrics.errors import InputError
from autometrics.scoring.tables import Table

if TYPE_CHECKING:
    from annotation.results.document import Document
    from autometrics.calling.collecting import Watcher

Tell = Callable[[str], None]

_NOT_JSON = {".csv", ".tsv", ".jsonl", ".lst", ".xlsx", ".md", ".tex", ".html", ".svg", ".png", ".pdf"}
_SECONDS_BETWEEN_LOG_LINES = 10
_FAILURES_LISTED = 10
_INTERRUPTED = 130


class Trouble(str):
    """A line for standard error that a program's log shows as a warning."""


def check_json_out(out: Path, *inputs: Path | None) -> None:
    check_writable(out, *inputs)
    if out.suffix.lower() in _NOT_JSON:
        raise InputError(f"--out writes JSON, which does not belong in {out}. End its name with .json.")


def check_chart_choice(chart: str | None, out: Path | None, *, as_json: bool) -> None:
    if chart and (as_json or not out):
        raise InputError("--chart needs --out with an .svg, .png or .pdf file, and no --json.")


def check_chart(chart: Path) -> None:
    from annotation.results.document import PICTURE_TYPES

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


def show(parts: Iterable[str | Table]) -> None:
    from annotation.results.writers.text import print_parts  # it brings Rich

    print_parts(parts)


def show_document(document: "Document", suffix: str, part: str = "", out: Path | None = None) -> None:
    """In the format of `suffix` or, with none, for a terminal."""
    from annotation.results.writers import write

    if out:
        write_whole(out, [write(document, suffix, part)])
    elif suffix:
        sys.stdout.write(write(document, suffix).decode())
    else:
        show(document.in_reading_order())


def on_standard_error(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def warning(text: object) -> Trouble:
    return Trouble(f"Warning: {text}")


def warn(*warnings: str) -> None:
    on_standard_error(*map(warning, warnings))


def write_whole(out: Path, pieces: Iterable[str | bytes], tell: Tell = on_standard_error) -> None:
    storing.write_whole(out, pieces)
    tell(f"Wrote {out}.")


@contextmanager
def progress(doing: str) -> Iterator[Callable[..., None]]:
    """A bar in a terminal, or a line now and then in a log. Call it with how many are done, of how many."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task(doing, total=None)
    logged_at = time.monotonic()

    def advance(done: int, total: int, doing: str = doing) -> None:
        nonlocal logged_at
        bar.update(task, description=doing, completed=done, total=total)
        if not console.is_terminal and time.monotonic() - logged_at > _SECONDS_BETWEEN_LOG_LINES:
            logged_at = time.monotonic()
            print(f"{doing}: {done:,} of {total:,}", file=sys.stderr)

    with bar:
        yield advance


@contextmanager
def watching(doing: str) -> Iterator["Watcher"]:
    """Shows progress. What a user's function prints goes to standard error, clear of any JSON."""
    from autometrics.calling.collecting import Watcher

    # Schedulers and containers stop a job with SIGTERM.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with redirect_stdout(sys.stderr), progress(doing) as advance:
            yield Watcher(on_standard_error, warn, advance)
    finally:
        signal.signal(signal.SIGTERM, previous)


def exit_if_stopped(figures: Mapping[str, Any], *, or_failed: bool = False) -> None:
    if figures["interrupted"] or figures["problems"]:
        print("Run this again to continue. No reply that was saved is asked for twice.", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED if figures["interrupted"] else 1)
    if or_failed and figures["failed"]:
        raise typer.Exit(1)


def counted(figures: Mapping[str, Any], *names: str) -> str:
    return ", ".join(f"{figures[name]:,} {name.replace('_', ' ')}" for name in names if figures[name])


def print_failures(why: Mapping[str, str], problems: Sequence[str], tell: Tell = on_standard_error) -> None:
    own = [f"Failed: {key}: {reason}" for key, reason in why.items() if reason not in problems]
    count = [f"{len(own):,} failed. Running this again retries those alone."] if own else []
    for line in (*own[:_FAILURES_LISTED], *count, *(f"Error: {problem}" for problem in problems)):
        tell(Trouble(line))
