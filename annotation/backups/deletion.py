"""Deleting a study, and the audio and uploads that only it used."""

import logging
from collections.abc import Iterable

from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from annotation.audio_store import delete_file
from annotation.backups.archive import used_by
from annotation.backups.catalogue import of_study
from annotation.backups.rows import in_chunks
from annotation.batches.staging import delete_staged
from annotation.jobs.queue import Queue
from annotation.models import Audio, Job, Output, Rater, Rating, Score, Study
from autometrics.errors import InputError

__all__ = ["delete_study", "losses", "remove_unused_audio"]

_log = logging.getLogger(__name__)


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
    with transaction.atomic():
        Study.objects.select_for_update().filter(pk=study.pk).first()
        jobs = list(study.jobs.select_for_update().filter(queue=Queue.MEDIA))
        if any(_is_running(job) for job in jobs):
            # It would go on storing audio that nothing would then remove.
            raise InputError("Audio is being imported or prepared for this study. Delete it once that ends.")
        hashes, batches = used_by(study, Audio), list(study.batches.all())
        lost = ", ".join(f"{what.lower()}: {count}" for what, count in losses(study).items())
        # On their own these go in one statement; in a cascade each would be loaded first.
        of_study(Rating, study.pk).delete()
        Study.objects.filter(pk=study.pk).delete()
    _log.warning("%r deleted the study %r (%s)", user.get_username(), study.slug, lost)
    for batch in batches:
        delete_staged(batch)
    for job in jobs:
        for files in job.arguments.get("stored", {}).values():  # a benchmark run that was never imported
            for name in files.values():
                default_storage.delete(name)
    remove_unused_audio(hashes)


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
