import io
import os
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager

import pytest
import requests
from django.conf import global_settings
from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import connection

from annotation.backups.upgrading import schema_lock
from annotation.models import Job, Rating, Score, Sitting
from annotation.scoring.control import configure_scoring
from annotation.studies.lifecycle import create_study
from benchmarks.browsers import HttpBrowser
from benchmarks.fast_site import Admin
from benchmarks.raters import Honest, ears, take_test
from benchmarks.server import running_server, server_log
from tests.conftest import ROOT
from tests.factories import tone
from tests.servers import wait_for

pytestmark = [pytest.mark.services, pytest.mark.django_db(transaction=True)]

CLOCK_SPEED = 20
QUALITY = {"ours": 4.5, "baseline": 2.0}


@pytest.fixture
def shared(settings):
    """All that the machines have in common."""
    server = settings.SERVICES["DATABASE_URL"].rpartition("/")[0]
    return settings.SERVICES | {
        "DATABASE_URL": f"{server}/{connection.settings_dict['NAME']}",
        "EARWITNESS_S3_PREFIX": default_storage.location,
        "EARWITNESS_WEB_PROCESSES": "1",
        "DJANGO_SETTINGS_MODULE": "benchmarks.fast_clock",
        "BENCHMARK_CLOCK": f"{time.time()} {CLOCK_SPEED}",
        "PYTHONPATH": str(ROOT),
    }


@contextmanager
def running_worker(home, environment, queue):
    home.mkdir()
    command = [sys.executable, "-m", "evalsite", "worker", f"--queue={queue}"]
    env = os.environ | environment | {"EARWITNESS_HOME": str(home)}
    with (home / "server.log").open("w") as log, subprocess.Popen(command, env=env, stderr=log) as worker:
        try:
            yield
        finally:
            worker.terminate()


def zipped_batch():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("meta.lst", "u0|Good morning.\nu1|See you soon.\nu2|Not yet.\n")
        for offset, system in enumerate(QUALITY):
            for number in range(3):
                archive.writestr(f"{system}/u{number}.wav", tone(300 + 90 * number + 30 * offset).to_wav())
    return buffer.getvalue()


def test_a_web_process_and_two_workers_share_nothing_but_the_services(shared, settings, tmp_path):
    settings.PASSWORD_HASHERS = global_settings.PASSWORD_HASHERS  # the server lacks the tests' quick one
    User.objects.create_superuser("mei", password="password")
    configure_scoring(create_study(name="Voices", language="en"), metrics=["duration"])
    web, importer, scorer = homes = [tmp_path / name for name in ("web", "importer", "scorer")]
    serve = [sys.executable, "-m", "evalsite", "serve", "--no-workers"]
    with (
        running_worker(importer, shared, "media"),
        running_worker(scorer, shared, "models"),
        running_server(web, env=shared, command=serve) as server,
        requests.Session() as session,
    ):
        admin = Admin(server.url, "mei", "password")
        assert "Log out" in admin.get("/").text
        admin.upload("/studies/voices/", zipped_batch())
        link = admin.open_test("/studies/voices/")
        rater = take_test(HttpBrowser(session, link, CLOCK_SPEED), link, Honest(1, ears(), QUALITY, slip=0))
        wait_for(lambda: not Job.objects.exclude(status=Job.Status.DONE).exists())
        assert admin.get("/health/").json()["status"] == "ok"

    assert list(Score.objects.values_list("value", flat=True)) == pytest.approx([0.5] * 6)
    assert Sitting.objects.get().finished_at
    assert Rating.objects.filter(counted=True).count() == 12
    assert "run_import) started" in server_log(importer) and "score_study" not in server_log(importer)
    assert "score_study) started" in server_log(scorer) and "Job " not in server_log(web)
    for home in homes:
        assert "Traceback" not in server_log(home) and rater not in server_log(home)
        assert not (home / "media").exists() and not list(home.glob("*.sqlite3"))


def test_migrations_hold_a_lock_in_the_database_and_give_it_up():
    def holders():
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT mode FROM pg_locks JOIN pg_database ON pg_database.oid = database "
                "WHERE datname = current_database() AND locktype = 'advisory' AND granted"
            )
            return cursor.fetchall()

    with schema_lock():
        assert holders() == [("ExclusiveLock",)]
    wait_for(lambda: not holders(), seconds=10)


def test_text_that_postgresql_cannot_hold_is_a_bad_request(admin_client):
    response = admin_client.get("/studies/a%00b/")
    assert response.status_code == 400 and "NUL character" in response.text
