"""Deleting a study or undoing an import, with the audio and uploads that nothing else uses.

Either hides its rows at once, in a hidden study, which is then cleared in short steps.
"""

import itertools
import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

from django.apps import apps
from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.models import Case, Exists, OuterRef, Q, Subquery, When
from django.utils import timezone

from annotation.audio_store import storage_name
from annotation.backups.catalogue import IN_ARCHIVE, audio_columns, of_study
from annotation.imports.staging import delete_staged
from annotation.jobs.queue import Queue, enqueue
from annotation.listening.coverage import outputs_of
from annotation.listening.setup.lifecycle import drop_from_draft, update_drafts
from annotation.models import (
    Audio,
    Batch,
    CachedResult,
    Job,
    ListeningTest,
    Output,
    Rater,
    Rating,
    Score,
    ScoringSettings,
    Study,
    System,
)
from annotation.models.tokens import new_token
from annotation.records import in_chunks
from annotation.scoring.control import pause_scoring
from annotation.studies.traces import empty_write_ahead_log
from autometrics.errors import InputError

_log = logging.getLogger(__name__)
_ABANDONED_AFTER = timedelta(minutes=5)
_T = TypeVar("_T")
_STEP_SECONDS = 0.15
# A writer that has waited a while asks for SQLite's lock only ten times a second.
_PAUSE_SECONDS = 0.11
_FIRST_ROWS = 50
_MOST_ROWS = 2000


class Steps:
    """Long work in short steps. SQLite has one lock, and raters wait while it is held.

    Write each of `chunks` inside `step`. Chunks grow or shrink to suit what their rows cost.
    """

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


def losses(study: Study) -> dict[str, int]:
    """What deleting the study would destroy."""
    return {
        "Ratings": of_study(Rating, study.pk).count(),
        "Raters": of_study(Rater, study.pk).filter(preview=False).count(),
        "Listening tests": study.tests.count(),
        "Systems": study.systems.count(),
        "Items": study.items.count(),
        "Outputs": of_study(Output, study.pk).count(),
        "Scores": of_study(Score, study.pk).count(),
    }


def delete_study(study: Study, *, user: User) -> None:
    """The study vanishes at once, and its rows go in short steps. If this is cut short, a worker ends it."""
    lost = ", ".join(f"{what.lower()}: {count}" for what, count in losses(study).items())
    with transaction.atomic():
        if not Study.objects.select_for_update().filter(pk=study.pk).first():
            return
        jobs = study.jobs.select_for_update().filter(queue=Queue.MEDIA)
        leases = [job.lease_until for job in jobs if job.status == Job.Status.RUNNING]
        if any(until and until > timezone.now() for until in leases):
            # It would go on storing audio that nothing would then remove.
            raise InputError("Audio is being imported or prepared for this study. Delete it once that ends.")
        Study.objects.filter(pk=study.pk).update(hidden=True, slug=new_token())
        study.memberships.all().delete()
        study.invitations.all().delete()
        study.tests.update(status=ListeningTest.Status.CLOSED)
        study.jobs.update(status=Job.Status.FAILED)
        pause_scoring(study)
        clear_if_abandoned(study)
    _log.warning("%r deleted the study %r (%s)", user.get_username(), study.slug, lost)
    clear_hidden_study(study.pk)


class Undoing:
    """What goes with a batch, besides its outputs. InputError says why the batch cannot be undone."""

    def __init__(self, batch: Batch) -> None:
        if batch.status != Batch.Status.IMPORTED:
            raise InputError("This batch is not imported, so there is nothing to undo. Discard it instead.")
        if batch.outputs.count() != batch.summary.get("new_outputs"):
            raise InputError(
                "An earlier release kept no record of what this import added. Retire its systems."
            )
        self.batch, others = batch, Output.objects.exclude(batch=batch)
        answering = batch.study.systems.filter(pk__in=batch.outputs.values("system"))
        self.systems = list(answering.exclude(Exists(others.filter(system=OuterRef("pk")))))
        """Those that have no other outputs."""
        self.items = batch.items.exclude(Exists(others.filter(item=OuterRef("pk"))))
        """Those that it brought, and that no other import has answered."""
        placed = batch.summary.get("new_checkpoints", [])
        self.checkpoints = [
            system
            for system in batch.study.systems.filter(step__isnull=False)
            if [system.name, system.version] in placed and system not in self.systems
        ]
        """Those that stay, and lose the run and step that it gave them."""
        if not (batch.outputs.exists() or self.items.exists() or self.checkpoints):
            raise InputError("This import added no outputs, and no items that later imports do not use.")
        self.drafts = [
            test
            for test in batch.study.tests.order_by("pk")
            if outputs_of(test).filter(batch=batch).exists()
            or test.systems.filter(pk__in=[system.pk for system in self.systems]).exists()
            or test.items.filter(pk__in=self.items).exists()
        ]
        if opened := [f"'{test.name}'" for test in self.drafts if test.status != ListeningTest.Status.DRAFT]:
            raise InputError(
                f"This import cannot be undone, because a listening test that has opened uses it: "
                f"{', '.join(opened)}. Retire its systems instead."
            )

    def losses(self) -> dict[str, int]:
        return {
            "Outputs": self.batch.outputs.count(),
            "Scores": Score.objects.filter(output__batch=self.batch).count(),
            "Items": self.items.count(),
        }


def undo_import(batch: Batch) -> None:
    with transaction.atomic():
        # Under these locks no import commits and no draft opens.
        study = Study.objects.select_for_update(no_key=True).get(pk=batch.study_id)
        list(study.tests.select_for_update().filter(status=ListeningTest.Status.DRAFT))
        if not study.batches.filter(pk=batch.pk).exists():
            raise InputError("This import is already undone.")
        undoing = Undoing(batch)
        for draft in undoing.drafts:
            drop_from_draft(draft, systems=undoing.systems, items=undoing.items)
        study.systems.filter(pk__in=[system.pk for system in undoing.checkpoints]).update(run="", step=None)
        hidden = Study.objects.create(slug=new_token(), hidden=True)
        _move(undoing, hidden)
        if study.suite and not study.items.exists():  # it is no longer a benchmark
            Study.objects.filter(pk=study.pk).update(suite="", notes=[])
            study.metrics.all().delete()
            ScoringSettings.objects.filter(study=study).update(metrics=ScoringSettings().metrics)
        clear_if_abandoned(hidden)
    update_drafts(study)
    clear_hidden_study(hidden.pk)


def _move(undoing: Undoing, hidden: Study) -> None:
    batch = undoing.batch
    undoing.items.update(study=hidden)
    # An item that stays goes later with the first import that answered it.
    heirs = Output.objects.filter(~Q(batch=batch), item=OuterRef("pk")).order_by("pk").values("batch")
    batch.items.exclude(study=hidden).update(batch=Subquery(heirs[:1]))
    System.objects.filter(pk__in=[system.pk for system in undoing.systems]).update(study=hidden)
    if extended := list(batch.study.systems.filter(pk__in=batch.outputs.values("system"))):
        parts = [hidden.systems.create(name=each.name, version=each.version) for each in extended]
        moves = (When(system=each, then=part.pk) for each, part in zip(extended, parts, strict=True))
        batch.outputs.filter(system__in=extended).update(system=Case(*moves))
    Batch.objects.filter(pk=batch.pk).update(study=hidden)


def clear_if_abandoned(study: Study) -> Job:
    """Leave a worker to clear a hidden study, unless `put_off` keeps saying that it is in hand."""
    due = timezone.now() + _ABANDONED_AFTER
    return enqueue("clear_hidden_study", queue=Queue.MEDIA, study=study, at=due, study_id=study.pk)


def put_off(study_id: int) -> bool:
    """False once a worker has begun to clear the study."""
    waiting = Job.objects.filter(study=study_id, status=Job.Status.WAITING, attempts=0)
    return bool(waiting.update(not_before=timezone.now() + _ABANDONED_AFTER))


def clear_hidden_study(study_id: int) -> None:
    hidden = Study._base_manager.filter(pk=study_id, hidden=True)
    if not (study := hidden.first()):
        return
    for batch in study.batches.all():
        delete_staged(batch)
    for job in study.jobs.all():
        for files in job.arguments.get("stored", {}).values():  # a run that an earlier release queued
            for name in files.values():
                default_storage.delete(name)
    last = Study, ScoringSettings  # without its settings, a worker would score again
    models = [model for model in map(apps.get_model, reversed(IN_ARCHIVE)) if model not in last]
    tables, steps = {model: of_study(model, study_id) for model in models}, Steps()
    if study.name:  # an undone import has none, and its study goes on using the cache
        # Transcripts, voices and replies that no other study has used. Earlier releases did not note who had.
        tables[CachedResult] = CachedResult.objects.exclude(studies__hidden=False)
    for model, rows in tables.items():
        for chunk in steps.chunks(list(rows.values_list("pk", *audio_columns(model)))):
            with steps.step():
                put_off(study_id)
                model._base_manager.filter(pk__in=[row[0] for row in chunk]).delete()
                _remove_unused_audio({sha256 for row in chunk for sha256 in row[1:] if sha256})
    hidden.delete()
    transaction.on_commit(empty_write_ahead_log)


def _remove_unused_audio(hashes: Iterable[str]) -> None:
    """Files go while their rows are locked. An import that remakes a row saves its file again."""
    uses = [(model, column) for model in apps.get_models() for column in audio_columns(model)]
    for chunk in in_chunks(sorted(hashes)):
        with transaction.atomic():
            unused = set(Audio.objects.select_for_update().filter(pk__in=chunk).values_list("pk", flat=True))
            for model, column in uses:
                users = model._base_manager.filter(**{f"{column}__in": chunk})
                unused -= set(users.order_by().values_list(column, flat=True).distinct())
            Audio.objects.filter(pk__in=unused).delete()
            for sha256 in unused:
                default_storage.delete(storage_name(sha256))
