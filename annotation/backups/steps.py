"""Long work in short steps. SQLite has one lock, and raters wait while it is held."""

import itertools
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from django.db import connection, transaction

_T = TypeVar("_T")
_STEP_SECONDS = 0.15
# A writer that has waited a while asks for SQLite's lock only ten times a second.
_PAUSE_SECONDS = 0.11
_FIRST_ROWS = 50
_MOST_ROWS = 2000


class Steps:
    """Write each of `chunks` inside `step`. Chunks grow or shrink to suit what their rows cost."""

    def __init__(self) -> None:
        self._last = self._since_pause = 0.0

    def chunks(self, values: Iterable[_T]) -> Iterator[list[_T]]:
        remaining, size = iter(values), _FIRST_ROWS
        while chunk := list(itertools.islice(remaining, size)):
            yield chunk
            size = min(_MOST_ROWS, 2 * size, 1 + int(size * _STEP_SECONDS / self._last))

    @contextmanager
    def step(self) -> Iterator[None]:
        with transaction.atomic():
            started = time.perf_counter()
            yield
        self._last = time.perf_counter() - started
        self._since_pause += self._last
        lock_is_free = connection.vendor == "sqlite" and not connection.in_atomic_block
        if lock_is_free and self._since_pause > _STEP_SECONDS / 2:
            self._since_pause = 0
            time.sleep(_PAUSE_SECONDS)
