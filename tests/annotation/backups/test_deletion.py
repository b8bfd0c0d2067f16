from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from annotation.audio_store import load_sound
from annotation.backups.deletion import delete_study
from annotation.imports import staging, uploads
from annotation.models import Audio, Job, Study
from autometrics.errors import InputError
from tests.annotation.backups.samples import audio_of, rated_study
from tests.batch_files import write_zip
from tests.factories import make_study
from tests.jobs import run_pending

pytestmark = pytest.mark.django_db


@pytest.fixture
def batch(tmp_path):
    """Uploaded, and waiting for a worker to check it."""
    zipped = write_zip(tmp_path / "new.zip", {"utt0.wav": None}).read_bytes()
    return uploads.upload_zip(study=make_study(), file=SimpleUploadedFile("new.zip", zipped))


def test_deleting_takes_the_name_and_spares_shared_audio(admin_client, caplog):
    study, other = rated_study(), make_study("Other", systems=["alpha"], items=2, seconds=0.05)
    url, own = reverse("study_delete", args=[study.slug]), audio_of(study) - audio_of(other)
    assert "Nothing was deleted" in admin_client.post(url, {"name": "Other"}).text
    admin_client.post(url, {"name": "Tones"})
    assert list(Study.objects.all()) == [other]
    assert "deleted the study 'tones'" in caplog.text
    assert [load_sound(audio.pk).seconds for audio in Audio.objects.all()] == [0.05, 0.05]
    with pytest.raises(FileNotFoundError):
        load_sound(own.pop())


def test_an_upload_that_was_never_imported_goes_with_its_study(batch, admin_user):
    assert staging.has_part(batch, 0)
    delete_study(batch.study, user=admin_user)
    run_pending()
    assert not staging.has_part(batch, 0)
    assert not Audio.objects.exists()


def test_deleting_waits_for_an_import_but_not_for_a_dead_worker(batch, admin_user):
    Job.objects.update(status=Job.Status.RUNNING, lease_until=timezone.now() + timedelta(minutes=1))
    with pytest.raises(InputError, match="being imported"):
        delete_study(batch.study, user=admin_user)
    assert Study.objects.exists() and staging.has_part(batch, 0)
    Job.objects.update(lease_until=timezone.now())
    delete_study(batch.study, user=admin_user)
    assert not Study.objects.exists()
