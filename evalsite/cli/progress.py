"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LOG_LINES = 10


@contextmanager
def progress(doing: str) -> Iterator[Callable[..., None]]:
    """Gives a function to tell how many are done, out of how many, and perhaps what is being done now."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task(doing, total=None)
    logged_at = time.monotonic()

    def show(done: int, total: int, doing: str = doing) -> None:
        nonlocal logged_at
        bar.update(task, description=doing, completed=done, total=total)
        if not console.is_terminal and time.monotonic() - logged_at > _SECONDS_BETWEEN_LOG_LINES:
            logged_at = time.monotonic()
            print(f"{doing}: {done:,} of {total:,}", file=sys.stderr)

    with bar:
        yield show
