import threading
from types import SimpleNamespace

import pytest
from django.core.cache import cache
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from rest_framework.test import APIClient

from annotation.api.tokens import make_token
from annotation.imports.importing import import_folder
from annotation.imports.uploads import upload_zip
from annotation.listening.setup.lifecycle import create_test
from annotation.scoring.control import configure_scoring
from tests.annotation.listening.helpers import make_open_test, rate
from tests.batch_files import write_zip
from tests.factories import make_study
from tests.jobs import run_pending


@pytest.fixture(autouse=True)
def _no_requests_counted():
    cache.clear()


@pytest.fixture
def study(db):
    made = make_study(items=2)
    configure_scoring(made, metrics=["duration"])
    return made


@pytest.fixture
def token_of(study, django_user_model):
    """Makes a user with this role in the study, or a stranger, and returns their token."""

    def make(role):
        user = django_user_model.objects.create_user(role)
        if role != "stranger":
            study.memberships.create(user=user, role=role)
        return make_token(user, "tests")

    return make


@pytest.fixture
def client_of(token_of):
    def make(role):
        client = APIClient()
        client.default_format = "json"
        if role != "anonymous":
            client.credentials(HTTP_AUTHORIZATION=f"Bearer {token_of(role)}")
        return client

    return make


@pytest.fixture
def api(client_of):
    return client_of("admin")


@pytest.fixture
def worker(live_server, study):
    """Runs jobs beside the live server."""
    finished = threading.Event()

    def work():
        while not finished.wait(0.05):
            run_pending()
        connection.close()

    thread = threading.Thread(target=work)
    thread.start()
    yield
    finished.set()
    thread.join()


@pytest.fixture
def checkpoint(tmp_path):
    return write_zip(tmp_path / "step-5000.zip", dict.fromkeys(["utt0.wav", "utt1.wav"]))


@pytest.fixture
def filled(study, checkpoint):
    """The study with scores, a batch that is ready, a draft, and an open test that has one rater."""
    batch = upload_zip(study=study, file=SimpleUploadedFile(checkpoint.name, checkpoint.read_bytes()))
    run_pending()
    test = make_open_test(study)
    rate(test)
    draft = create_test(study=study, name="Draft")
    import_folder(study=study, path=checkpoint, system="mistake")
    run_pending()
    return SimpleNamespace(batch=batch, test=test, draft=draft, imported=study.batches.first())
