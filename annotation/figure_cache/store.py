"""Computing something once for each state of a study, and sharing it through the database."""

import hashlib
import logging
import pickle
import time
import zlib
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar, cast

from django.db import DatabaseError, transaction
from django.db.models import QuerySet
from django.template import engines
from django.utils import timezone

import annotation
import autometrics
from annotation.models import Study
from annotation.models.jobs import CachedFigures, ChangeMark

_T = TypeVar("_T")
_log = logging.getLogger(__name__)
# How long others wait for a process that has begun, and may have been killed.
_PATIENCE = timedelta(seconds=30)
_POLL_SECONDS = 0.05
_LIBRARIES = ("django", "numpy", "scipy", "krippendorff", "vl-convert-python")


def remembered(study: Study, name: object, compute: Callable[[Study], _T], *, state: str | None = None) -> _T:
    """`name`'s repr must hold all that `compute` depends on besides the study's rows.

    It is given the study afresh, and must read afresh too: what was read earlier may be of another state,
    unless it was read after `state`.
    """
    state = state_of(study) if state is None else state
    if not state:
        return compute(study)
    key = {"study_id": study.pk, "state": state, "name": _digest(name)}
    entry = CachedFigures.objects.filter(**key)
    if (content := _await(entry, lambda: _claim(study, key))) is not None:
        return cast(_T, pickle.loads(zlib.decompress(content)))
    try:
        result = compute(Study._base_manager.filter(pk=study.pk).first() or study)
        if state_of(study) == state:
            # Packed before the write begins, which on SQLite holds up raters.
            content = zlib.compress(pickle.dumps(result, pickle.HIGHEST_PROTOCOL), 1)
            _write(lambda: entry.update(content=content))
    finally:
        # Checked after the write, because an erasure that committed just before it would not have seen it.
        unwanted = entry.filter(content=None) if state_of(study) == state else entry
        _write(unwanted.delete)
    return result


def state_of(study: Study) -> str:
    """Different after every committed write. Empty while nothing is watching."""
    marks = ChangeMark.objects.filter(study_id=study.pk).order_by("writer").values_list("mark", flat=True)
    return _digest((list(marks), _software())) if marks else ""


def forget(study_id: int) -> None:
    """For an erasure, inside its transaction. Nothing stale is ever served, but it would lie there."""
    entries = CachedFigures.objects.filter(study=study_id)
    entries.delete()
    transaction.on_commit(entries.delete)


def _await(entry: QuerySet[CachedFigures], claim: Callable[[], bool]) -> bytes | None:
    """Its content, as soon as any process has it. None means that it falls to this one."""
    while True:
        claimed_at, content = entry.values_list("claimed_at", "content").first() or (None, None)
        now = timezone.now()
        if content is not None:
            return bytes(content)
        if claimed_at and abs(now - claimed_at) < _PATIENCE:
            time.sleep(_POLL_SECONDS)
        elif claimed_at or _write(claim) is not False:
            return None


def _claim(study: Study, key: dict[str, Any]) -> bool:
    """False if another process was quicker."""
    if state_of(study) != key["state"]:
        return True
    CachedFigures.objects.filter(study=study).exclude(state=key["state"]).delete()
    return CachedFigures.objects.get_or_create(**key, defaults={"claimed_at": timezone.now()})[1]


def _write(change: Callable[[], _T]) -> _T | None:
    """A report is still worth showing when the disk is full."""
    try:
        with transaction.atomic():
            return change()
    except DatabaseError as error:
        _log.warning("Could not keep a report's figures: %s", error)
        return None


@cache
def _software() -> str:
    """An upgrade, or a machine that runs other code, must not read what this code stored."""
    from autometrics.metrics import all_metrics  # it brings NumPy, which an erasure does not need

    digest = hashlib.sha256()
    folders = [*annotation.__path__, *autometrics.__path__, *engines["django"].template_dirs]
    for folder in folders:
        for file in sorted(path for path in Path(folder).rglob("*") if path.suffix in (".py", ".html")):
            digest.update(file.read_bytes())
    metrics = [(each.key, each.label, each.unit, each.lower_is_better) for each in all_metrics()]
    return _digest((digest.hexdigest(), list(map(version, _LIBRARIES)), metrics))


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
