import logging
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from annotation.listening.views import rater as trial_views
from annotation.models import Job
from annotation.studies.lifecycle import create_study
from evalsite.startup import RedactingFormatter

pytestmark = pytest.mark.django_db


def minutes(count):
    return timezone.now() + timedelta(minutes=count)


def refuse(*_):
    raise OperationalError("no route to db.lab.example")


def test_a_queue_is_stuck_when_work_is_overdue_and_no_worker_is_on_it(client):
    study = create_study(name="Voices", language="en")
    for queue in ("media", "models"):
        study.jobs.create(queue=queue)
    assert client.get("/health/").json() == {"status": "ok", "database": True, "stuck_queues": []}

    Job.objects.update(created_at=minutes(-10))
    study.jobs.create(queue="models", status=Job.Status.RUNNING, lease_until=minutes(1))
    study.jobs.create(queue="api", status=Job.Status.RUNNING, lease_until=minutes(-10))
    response = client.get("/health/")
    assert response.status_code == 200
    assert response.json() == {"status": "degraded", "database": True, "stuck_queues": ["api", "media"]}


def test_a_dead_database_is_a_503_that_names_no_address(client):
    with connection.execute_wrapper(refuse):
        response = client.get("/health/")
    assert (response.status_code, response.json()["database"]) == (503, False)
    assert "lab.example" not in response.text


def test_a_crash_is_logged_without_the_raters_token(client, monkeypatch, caplog, settings):
    monkeypatch.setattr(trial_views, "find_trial", lambda token: 1 / 0)
    client.raise_request_exception = False
    assert client.post("/trials/s3cret-token/").status_code == 500
    assert settings.LOGGING["formatters"]["plain"]["class"] == "evalsite.startup.RedactingFormatter"
    logged = "".join(map(RedactingFormatter().format, caplog.records))
    assert "Internal Server Error: /trials/[hidden]/" in logged and "ZeroDivisionError" in logged
    assert "s3cret" not in logged


@pytest.mark.parametrize(
    "line",
    [
        "Error handling request /join/s3cret/?PROLIFIC_PID=s3cret",
        "Referer checking failed - https://lab.example/rate/s3cret/withdraw/",
        "Internal Server Error: /invitation/s3cret/",
        "DETAIL: Key (token)=(s3cret) already exists.",
    ],
)
def test_other_lines_lose_their_secrets_too(line):
    assert "s3cret" not in RedactingFormatter().format(logging.makeLogRecord({"msg": line}))
