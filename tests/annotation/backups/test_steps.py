"""Deleting and importing go in steps, and being killed between any two leaves nothing half visible."""

import io
import itertools

import pytest
from django.apps import apps
from django.core.files.storage import default_storage
from django.urls import reverse

from annotation.audio_store import storage_name
from annotation.backups import deletion
from annotation.backups.archive import export_study, import_study
from annotation.backups.catalogue import IN_ARCHIVE
from annotation.backups.deletion import clear_hidden_study, delete_study
from annotation.jobs.runner import due_jobs
from annotation.models import Audio, Job, Rater, Rating, Study
from annotation.studies.lifecycle import find_study
from autometrics.errors import InputError
from tests.annotation.backups.samples import audio_of, rated_study
from tests.jobs import run_pending

pytestmark = pytest.mark.django_db


class Killed(BaseException):
    """Nothing catches it, so nothing tidies up."""


def before_step(monkeypatch, number, action):
    step, count = deletion.Steps.step, itertools.count(1)

    def counted(self):
        if next(count) == number:
            action()
        return step(self)

    monkeypatch.setattr(deletion.Steps, "step", counted)


def kill():
    raise Killed


def assert_unseen_and_then_cleared(client, hashes):
    (left,) = Study._base_manager.all()
    assert find_study("Tones") is None
    assert "Tones" not in client.get(reverse("study_list")).text
    assert {client.get(reverse("study", args=[slug])).status_code for slug in ("tones", left.slug)} == {404}
    assert not due_jobs().exists()
    run_pending()
    assert not [label for label in IN_ARCHIVE if apps.get_model(label)._base_manager.exists()]
    assert not Audio.objects.exists() and not Job.objects.exists()
    assert not [sha256 for sha256 in hashes if default_storage.exists(storage_name(sha256))]


@pytest.fixture
def archive(admin_user):
    """Of a study that is no longer here."""
    export_study(study := rated_study(), file := io.BytesIO())
    delete_study(study, user=admin_user)
    return file


@pytest.mark.parametrize("step", [1, 4, 11])
def test_a_worker_finishes_a_deletion_that_was_killed(admin_client, admin_user, client, monkeypatch, step):
    study = rated_study()
    hashes, link = audio_of(study), reverse("join", args=[study.tests.get().open_link_token])
    before_step(monkeypatch, step, kill)
    with pytest.raises(Killed):
        delete_study(study, user=admin_user)
    raters = Rater.objects.count()
    client.post(link, {"consent": ""})
    assert Rater.objects.count() == raters
    assert_unseen_and_then_cleared(admin_client, hashes)


@pytest.mark.parametrize("step", [2, 12])
def test_a_worker_clears_an_import_that_was_killed(admin_client, archive, monkeypatch, step):
    before_step(monkeypatch, step, kill)
    with pytest.raises(Killed):
        import_study(archive, name="a.zip")
    assert_unseen_and_then_cleared(admin_client, list(Audio.objects.values_list("pk", flat=True)))


def test_clearing_a_killed_import_does_not_harm_the_second_try(archive, monkeypatch):
    before_step(monkeypatch, 12, kill)
    with pytest.raises(Killed):
        import_study(archive, name="a.zip")
    first = Study._base_manager.get()
    before_step(monkeypatch, 3, lambda: clear_hidden_study(first.pk))
    study = import_study(archive, name="a.zip")
    assert (study.slug, Rating.objects.filter(counted=True).count(), Job.objects.count()) == ("tones", 16, 0)
    assert all(default_storage.exists(storage_name(sha256)) for sha256 in audio_of(study))


def test_an_import_that_a_worker_gave_up_on_says_so(archive, monkeypatch):
    before_step(monkeypatch, 5, run_pending)
    with pytest.raises(InputError, match="given up"):
        import_study(archive, name="a.zip")
    assert not Study._base_manager.exists()


def test_chunks_shrink_when_their_rows_are_slow(monkeypatch):
    now, sizes, pace = [0.0], [], deletion.Steps()
    monkeypatch.setattr(deletion, "time", type("Clock", (), {"perf_counter": lambda: now[0], "sleep": abs}))
    for chunk in pace.chunks(range(100)):
        with pace.step():
            now[0] += 0.02 * len(chunk)
        sizes.append(len(chunk))
    assert sum(sizes) == 100 and max(sizes[1:]) * 0.02 < 0.2
