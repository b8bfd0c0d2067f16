"""Deleting a study, and the audio and uploads that only it used."""

import logging
from collections.abc import Iterable
from datetime import timedelta

from django.apps import apps
from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from annotation.audio_store import delete_file
from annotation.backups.catalogue import IN_ARCHIVE, audio_columns, of_study
from annotation.backups.rows import Steps
from annotation.imports.staging import delete_staged
from annotation.jobs.queue import Queue, enqueue
from annotation.models import (
    Audio,
    CachedResult,
    Job,
    ListeningTest,
    Output,
    Rater,
    Rating,
    Score,
    ScoringSettings,
    Study,
)
from annotation.models.tokens import new_token
from annotation.records import in_chunks
from annotation.scoring.control import pause_scoring
from annotation.studies.traces import empty_write_ahead_log
from autometrics.errors import InputError

_log = logging.getLogger(__name__)
_ABANDONED_AFTER = timedelta(minutes=5)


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
        if any(map(_is_running, study.jobs.select_for_update().filter(queue=Queue.MEDIA))):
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


def clear_if_abandoned(study: Study) -> Job:
    """Leave a worker to clear a hidden study, unless `put_off` keeps saying that it is in hand."""
    job = enqueue("clear_hidden_study", queue=Queue.MEDIA, study=study, study_id=study.pk)
    put_off(study.pk)
    return job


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
    steps = Steps()
    for model in map(apps.get_model, reversed(IN_ARCHIVE)):
        if model in (Study, ScoringSettings):  # without its settings, a worker would score again
            continue
        rows = list(of_study(model, study_id).values_list("pk", *audio_columns(model)))
        for chunk in steps.chunks(rows):
            with steps.step():
                put_off(study_id)
                model._base_manager.filter(pk__in=[row[0] for row in chunk]).delete()
                remove_unused_audio({sha256 for row in chunk for sha256 in row[1:] if sha256})
    if study.name:  # an undone import has none, and its study goes on using the cache
        _clear_cache(study_id, steps)
    hidden.delete()
    transaction.on_commit(empty_write_ahead_log)


def _clear_cache(study_id: int, steps: Steps) -> None:
    """Transcripts, voices and replies that no other study has used. Earlier releases did not note who had."""
    unused = CachedResult.objects.exclude(studies__hidden=False)
    for keys in steps.chunks(list(unused.values_list("pk", flat=True))):
        with steps.step():
            put_off(study_id)
            CachedResult.objects.filter(pk__in=keys).delete()


def remove_unused_audio(hashes: Iterable[str]) -> None:
    """Files go while their rows are locked. An import that remakes a row saves its file again."""
    relations = [field for field in Audio._meta.get_fields(include_hidden=True) if field.one_to_many]
    for chunk in in_chunks(sorted(hashes)):
        with transaction.atomic():
            unused = set(Audio.objects.select_for_update().filter(pk__in=chunk).values_list("pk", flat=True))
            for relation in relations:
                field = relation.remote_field
                assert field is not None
                users = field.model._base_manager.filter(**{f"{field.name}__in": chunk})
                unused -= set(users.order_by().values_list(field.name, flat=True).distinct())
            Audio.objects.filter(pk__in=unused).delete()
            for sha256 in unused:
                delete_file(sha256)


def _is_running(job: Job) -> bool:
    return job.status == Job.Status.RUNNING and bool(job.lease_until and job.lease_until > timezone.now())
