"""What `synth` and `bench` show while they ask a model for many replies, and afterwards."""

import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

import typer

from evalsite.cli.output import on_standard_error, progress, warn

if TYPE_CHECKING:
    from autometrics.calling.collecting import Watcher

_FAILURES_LISTED = 10
_INTERRUPTED = 130


@contextmanager
def watching(doing: str) -> Iterator["Watcher"]:
    """Shows progress. What a user's function prints goes to standard error, clear of any JSON."""
    from autometrics.calling.collecting import Watcher

    # Schedulers and containers stop a job with SIGTERM.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with redirect_stdout(sys.stderr), progress(doing) as show:
            yield Watcher(on_standard_error, warn, show)
    finally:
        signal.signal(signal.SIGTERM, previous)


def exit_if_stopped(figures: Mapping[str, Any]) -> None:
    if figures["interrupted"] or figures["problems"]:
        print("Run this again to continue. No reply that was saved is asked for twice.", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED if figures["interrupted"] else 1)


def counted(figures: Mapping[str, Any], *names: str) -> str:
    return ", ".join(f"{figures[name]:,} {name.replace('_', ' ')}" for name in names if figures[name])


def print_failures(reasons: Mapping[str, str], problems: Sequence[str]) -> None:
    own = [f"Failed: {key}: {reason}" for key, reason in reasons.items() if reason not in problems]
    if own:
        count = f"{len(own):,} failed. Running this again retries those alone."
        on_standard_error(*own[:_FAILURES_LISTED], count)
    on_standard_error(*(f"Error: {problem}" for problem in problems))
