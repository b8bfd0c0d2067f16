"""Jobs as the releases left them in the database, with a handler's path in place of its key."""

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from annotation.imports.staging import save_part
from annotation.listening.setup.lifecycle import create_test
from annotation.models import Batch, Job, ListeningTest, Output, Score
from annotation.scoring.worker import scoring_jobs
from annotation.studies.lifecycle import create_study
from tests.batch_files import two_systems, write_zip
from tests.factories import make_study
from tests.jobs import run_pending
from tests.recognisers import ScriptedRecogniser
from tests.upgrade import UPGRADE

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _recogniser(monkeypatch, tmp_path):
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path))
    ScriptedRecogniser(monkeypatch)


def queued(study, queue, handler, **arguments):
    job = Job.objects.create(study=study, queue=queue, handler=handler, arguments=arguments)
    UPGRADE.key_jobs()
    job.refresh_from_db()
    return job


def run(job):
    run_pending(job.queue)
    job.refresh_from_db()
    assert (job.status, job.error) == ("done", "")


def test_a_test_that_was_being_prepared_opens():
    test = create_test(study=make_study(items=2), name="First", kind="mos")
    ListeningTest.objects.update(status="preparing")
    run(queued(test.study, "media", "annotation.listening.lifecycle.prepare_test", test_id=test.pk))
    assert ListeningTest.objects.get().status == "open"


def test_an_upload_is_checked_and_imported(tmp_path):
    study = create_study(name="Voices", language="en")
    batch = Batch.objects.create(study=study, name="b.zip", is_folder=False, parts=1, status="checking")
    save_part(batch, 0, write_zip(tmp_path / "b.zip", two_systems()).read_bytes())
    run(queued(study, "media", "annotation.batches.uploads.run_check", batch_id=batch.pk))
    assert Batch.objects.filter(status="ready").update(status="importing") == 1
    run(queued(study, "media", "annotation.batches.uploads.run_import", batch_id=batch.pk))
    assert Output.objects.count() == 4


def test_scoring_is_seen_to_be_waiting_and_runs():
    study = make_study(items=2)
    models = queued(study, "models", "annotation.scoring.worker.score_study", study_id=study.pk)
    services = queued(study, "api", "annotation.scoring.worker.call_services", study_id=study.pk)
    assert set(scoring_jobs(study)) == {models, services}
    run(models)
    run(services)
    assert Score.objects.filter(recipe__metric="cer").count() == 4


def test_a_benchmarks_upload_is_imported():
    study = create_study(name="Words", language="en")
    files = {
        "data": ("items.csv", "id,reference\nu1,good day\n"),
        "responses": ("r.csv", "id,response\nu1,day\n"),
    }
    stored = {
        part: {name: default_storage.save(f"uploads/bench-{part}", ContentFile(text.encode()))}
        for part, (name, text) in files.items()
    }
    options = {"system": "ours", "suite": "asr", "language": "en", "new_version": False}
    options |= {"data_inside": "", "responses_inside": "", "stored": stored}
    job = queued(study, "media", "annotation.bench.uploads.import_upload", study_id=study.pk, **options)
    run(job)
    run_pending()
    assert Output.objects.get().text == "day"
