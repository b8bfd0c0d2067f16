"""A browser upload's life: receive, check, then import or discard. Workers do the slow steps."""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import timedelta
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from annotation.imports import staging
from annotation.imports.checking import Progress
from annotation.imports.importing import RefusedError, apply_plan, open_plan
from annotation.imports.runs import uploaded_run
from annotation.jobs.queue import Queue, enqueue
from annotation.models import Batch, Job, Study
from annotation.scoring.control import request_scoring
from autometrics.errors import InputError
from autometrics.reading.batches.contents import Problem
from autometrics.reading.batches.files import LIMITS

_Status = Batch.Status
_Files = Sequence["File[bytes]"]
_LONGEST_FILE_NAME = 240
_ABANDONED_AFTER = timedelta(days=2)
_FILES_IN_SMALLEST_PART = 100
_MOST_PARTS = LIMITS.total_bytes // staging.PART_BYTES + LIMITS.files // _FILES_IN_SMALLEST_PART + 2
_JOB_IS_LOST = Q(job=None) | Q(job__status=Job.Status.FAILED)
_IS_STUCK = Q(status__in=[_Status.CHECKING, _Status.IMPORTING]) & _JOB_IS_LOST
_IS_IDLE = Q(status__in=[_Status.READY, _Status.REFUSED]) | _IS_STUCK


def start_upload(*, study: Study, name: str, size: int, count: int, is_folder: bool, **options: Any) -> Batch:
    """Refuse an upload that is past the limits before any of it is sent."""
    LIMITS.check_batch(files=count, size=size)
    abandoned_before = timezone.now() - _ABANDONED_AFTER
    for batch in Batch.objects.filter(status=_Status.UPLOADING, created_at__lt=abandoned_before):
        discard(batch)
    return Batch.objects.create(study=study, name=_file_name(name), is_folder=is_folder, options=options)


def receive_part(batch: Batch, number: int, data: bytes) -> None:
    """A part may be sent again after a lost reply."""
    if batch.status != _Status.UPLOADING:
        raise InputError("This upload is already complete.")
    if len(data) > staging.PART_BYTES or number >= _MOST_PARTS:
        raise InputError("The upload is larger than the limits allow. Split it into several batches.")
    staging.save_part(batch, number, data)


def finish_upload(batch: Batch, parts: int, *, then: str = _Status.CHECKING) -> None:
    if batch.status != _Status.UPLOADING:
        return
    if not parts or not all(staging.has_part(batch, number) for number in range(parts)):
        raise InputError("Part of the upload did not arrive. Upload it again.")
    _start(batch, then, when=Q(status=_Status.UPLOADING), parts=parts)


def upload_zip(*, study: Study, file: UploadedFile, **options: Any) -> Batch:
    """Take a whole zip from one ordinary form."""
    name, size = file.name or "", file.size or 0
    batch = start_upload(study=study, name=name, size=size, count=1, is_folder=False, **options)
    finish_upload(batch, staging.save_parts(batch, file.chunks(staging.PART_BYTES)))
    return batch


def upload_run(
    study: Study, dataset: _Files, responses: _Files, *, then: str = _Status.CHECKING, **options: Any
) -> Batch:
    """Take a benchmark run from one ordinary form. `options` are the rest of its fields."""
    sent = [*dataset, *responses]
    parts = {"data": dataset, "responses": responses}
    files = {f"{part}/{_file_name(file.name or '')}": file for part, its in parts.items() for file in its}
    if len(files) < len(sent):
        raise InputError("Give each file a name of its own, or put them in a zip.")
    name, size = " and ".join(str(file.name) for file in sent), sum(file.size for file in sent)
    batch = start_upload(study=study, name=name, size=size, count=len(sent), is_folder=True, **options)
    finish_upload(batch, staging.save_parts(batch, staging.as_folder(files)), then=then)
    return batch


def import_released_upload(*, study_id: int, stored: Mapping[str, Mapping[str, str]], **options: Any) -> None:
    """The job in which earlier releases queued a run. `stored` has each part's files and where they are."""
    names = [name for files in stored.values() for name in files.values()]
    study = Study.objects.filter(pk=study_id).first()
    # They are gone if an earlier attempt staged them and died before the job was marked done.
    if study and all(map(default_storage.exists, names)):
        with ExitStack() as opened:
            file_at = {at: opened.enter_context(default_storage.open(at)) for at in names}
            data = [File(file_at[at], own) for own, at in stored["data"].items()]
            responses = [File(file_at[at], own) for own, at in stored["responses"].items()]
            upload_run(study, data, responses, then=_Status.IMPORTING, **{"suite": study.suite, **options})
    for name in names:
        default_storage.delete(name)


def check_again(batch: Batch, **options: Any) -> None:
    """Check the same upload under other options, or after its job failed."""
    _start(batch, _Status.CHECKING, when=_IS_IDLE, options=options)


def confirm(batch: Batch) -> None:
    _start(batch, _Status.IMPORTING, when=Q(status=_Status.READY))


def discard(batch: Batch) -> None:
    unfinished = Q(status__in=[_Status.UPLOADING, _Status.CHECKING])
    if not _row(batch).filter(unfinished | _IS_IDLE).delete()[0]:
        raise InputError("This batch is imported, or being imported, so it can no longer be discarded.")
    staging.delete_staged(batch)


def run_check(batch_id: int) -> None:
    if batch := Batch.objects.filter(pk=batch_id, status=_Status.CHECKING).first():
        _take_step(batch)
        if not _row(batch).exists():
            staging.delete_staged(batch)


def run_import(batch_id: int) -> None:
    batch = Batch.objects.filter(pk=batch_id).first()
    if batch and batch.status == _Status.IMPORTING:
        _take_step(batch)
    elif batch and batch.status == _Status.IMPORTED:  # an earlier attempt died just after committing
        request_scoring(batch.study)
    if batch and batch.status == _Status.IMPORTED:
        staging.delete_staged(batch)


def _row(batch: Batch) -> QuerySet[Batch]:
    return Batch.objects.filter(pk=batch.pk)


def _file_name(name: str) -> str:
    base = "".join(filter(str.isprintable, name.replace("\\", "/").rpartition("/")[2])).strip(". ")
    return base.encode()[-_LONGEST_FILE_NAME:].decode(errors="ignore") or "batch"


@transaction.atomic
def _start(batch: Batch, status: str, *, when: Q, **fields: Any) -> None:
    # The condition makes a double click start one job.
    if _row(batch).filter(when).update(status=status, files_done=0, files_total=0, **fields):
        handler = "run_check" if status == _Status.CHECKING else "run_import"
        _row(batch).update(job=enqueue(handler, queue=Queue.MEDIA, study=batch.study, batch_id=batch.pk))


def _take_step(batch: Batch) -> None:
    """Check or import it, as its status says. Bad input is the batch's result, not its job's failure."""
    unchanged, progress, inside = _row(batch).filter(status=batch.status), _reporter(batch), ""
    try:
        with staging.fetch(batch) as path:
            inside, facts = f"{path}/", staging.load_facts(batch)
            source = uploaded_run(batch, path) if batch.is_run else path
            with open_plan(batch.study, source, batch.chosen, facts=facts, progress=progress) as plan:
                if batch.status == _Status.IMPORTING:
                    apply_plan(plan, batch, progress=progress)
                    return
                staging.save_facts(batch, facts)
    except RefusedError as error:
        plan = error.plan
    except InputError as error:
        if batch.status == _Status.IMPORTED:
            raise
        problem = Problem("error", "", None, str(error).replace(inside, ""))
        unchanged.update(status=_Status.REFUSED, summary={}, problems=[problem])
        return
    status = _Status.REFUSED if plan.errors else _Status.READY
    unchanged.update(status=status, summary=plan.summary(), problems=plan.problems)


def _reporter(batch: Batch) -> Progress:
    due = 0.0

    def report(done: int, total: int, step: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + 1
            if not _row(batch).update(files_done=done, files_total=total):
                raise InputError("The batch was discarded.")

    return report
