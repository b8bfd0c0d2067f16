"""A worker's cache and audio, which come from the database and the bucket.

Metrics turn any exception into the failure of the output in hand, which then waits for an admin. An outage
must fail the job instead, because a job is tried again by itself.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction

from annotation.audio_store import load_sound
from annotation.models import CachedResult, Study
from annotation.outages import describe_outage
from autometrics.audio.sound import Sound
from autometrics.cache import Cache
from autometrics.storing import storable

_Use = CachedResult.studies.through


class _Interruption(BaseException):
    """Not an `Exception`, so that it passes through the metrics. Its argument is the outage."""


@contextmanager
def interruptible() -> Iterator[None]:
    """Use the rest of this module inside it. An outage comes out as the error that it was."""
    try:
        yield
    except _Interruption as interruption:
        raise interruption.args[0] from None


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


class SharedCache(Cache):
    """In the database, so that no machine repeats another's transcript or paid request."""

    def __init__(self, study: Study) -> None:
        self._study_id = study.pk
        self.writes = 0

    @_interrupting()
    def get(self, key: str) -> Any:
        found = list(CachedResult.objects.filter(key=key).values_list("value", flat=True))
        if found and not _Use.objects.filter(cachedresult=key, study=self._study_id).exists():
            self._note_use(key)
        return found[0] if found else None

    @_interrupting()
    def put(self, key: str, value: object) -> None:
        self.writes += 1
        with transaction.atomic():
            if Study.objects.filter(pk=self._study_id).exists():  # it may have been deleted meanwhile
                row = CachedResult(key=key, value=storable(value))
                CachedResult.objects.bulk_create(
                    [row], update_conflicts=True, update_fields=["value"], unique_fields=["key"]
                )
                self._note_use(key)

    def _note_use(self, key: str) -> None:
        _Use.objects.bulk_create([_Use(cachedresult_id=key, study_id=self._study_id)], ignore_conflicts=True)
