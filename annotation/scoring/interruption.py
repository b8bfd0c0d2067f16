"""Keeping an outage of the database or the bucket from being stored as an output's failure.

Metrics turn any exception into the failure of the output in hand, which then waits for an admin. An outage
must fail the job instead, because a job is tried again by itself.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from annotation.audio_store import load_sound
from annotation.outages import describe_outage
from annotation.scoring.shared_cache import SharedCache
from autometrics.audio.sound import Sound


class _Interruption(BaseException):
    """Not an `Exception`, so that it passes through the metrics."""

    def __init__(self, outage: Exception) -> None:
        self.outage = outage


@contextmanager
def interruptible() -> Iterator[None]:
    """Use the rest of this module inside it. An outage comes out as the error that it was."""
    try:
        yield
    except _Interruption as interruption:
        raise interruption.outage from None


@contextmanager
def _interrupting() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if describe_outage(error):
            raise _Interruption(error) from error
        raise


@_interrupting()
def fetch_sound(sha256: str) -> Sound:
    return load_sound(sha256)


class InterruptingCache(SharedCache):
    @_interrupting()
    def get(self, key: str) -> Any:
        return super().get(key)

    @_interrupting()
    def put(self, key: str, value: object) -> None:
        super().put(key, value)
