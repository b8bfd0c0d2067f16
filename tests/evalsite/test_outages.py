import socket

import pytest
from botocore.exceptions import EndpointConnectionError
from django.conf import settings
from django.db import OperationalError, connection

from annotation import audio_store
from annotation.api.tokens import make_token
from tests.annotation.listening.helpers import first_trial, listen, make_open_test, seat_rater, send
from tests.factories import make_study


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def refusal(result):
    assert result.returncode == 2 and "Traceback" not in result.stderr, result.stderr
    return result.stderr


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("DATABASE_URL", "mysql://mei:s3cret@127.0.0.1/lab"),
        ("DATABASE_URL", "postgres://mei:s3cret#1@127.0.0.1/lab"),
        ("DATABASE_URL", "s3cret"),
        ("CELERY_BROKER_URL", "s3cret@127.0.0.1:6379"),
        ("EARWITNESS_S3_BUCKET", "s3://voices/lab"),
    ],
)
def test_a_malformed_setting_is_named_without_its_password(earwitness, variable, value):
    said = refusal(earwitness("worker", **{variable: value}))
    assert f"{variable} must" in said and "s3cret" not in said


@pytest.mark.parametrize("command", [["serve"], ["backup", "unwritten.zip"]])
def test_a_database_that_does_not_answer_is_named_without_its_password(earwitness, closed_port, command):
    said = refusal(earwitness(*command, DATABASE_URL=f"postgres://mei:s3cret@127.0.0.1:{closed_port}/lab"))
    assert "Check DATABASE_URL" in said and "refused" in said and "s3cret" not in said


def test_a_damaged_database_is_left_as_it_is(earwitness, tmp_path):
    (tmp_path / "home").mkdir()
    (file := tmp_path / "home" / "earwitness.sqlite3").write_text("not a database " * 100)
    assert "earwitness restore" in refusal(earwitness("serve"))
    assert file.read_text() == "not a database " * 100


def test_a_data_folder_that_cannot_be_made_is_named(earwitness, tmp_path):
    (tmp_path / "file").touch()
    assert "EARWITNESS_HOME" in refusal(earwitness("serve", EARWITNESS_HOME=str(tmp_path / "file" / "home")))


@pytest.mark.services
@pytest.mark.django_db
def test_a_bucket_that_does_not_exist_stops_the_server_from_starting(earwitness):
    assert settings.SERVICES["EARWITNESS_S3_BUCKET"] != "misspelt"
    said = refusal(earwitness("serve", EARWITNESS_S3_BUCKET="misspelt"))
    assert "bucket 'misspelt'" in said and "NoSuchBucket" in said


@pytest.mark.django_db
def test_a_rater_is_told_to_retry_while_the_bucket_is_down_and_then_carries_on(client, clock, caplog):
    def unreachable(sha256):
        raise EndpointConnectionError(endpoint_url="http://bucket.lab.example")

    trial = first_trial(client, seat_rater(make_open_test(make_study())).rater)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(audio_store, "open_audio", unreachable)
        response = listen(client, clock, trial)[0]
    assert (response.status_code, response["Retry-After"]) == (503, "5")
    assert "lab.example" not in response.text
    assert "The bucket is unavailable" in caplog.text and "Traceback" not in caplog.text
    assert send(client, trial).status_code == 409
    listen(client, clock, trial)
    assert send(client, trial).status_code == 200


@pytest.mark.services
@pytest.mark.django_db(transaction=True)
def test_the_api_answers_503_in_json_while_the_database_is_down(client, admin_user):
    def refuse(*_):
        raise OperationalError("no route to db.lab.example")

    headers = {"Authorization": f"Bearer {make_token(admin_user, 'job')}"}
    with connection.execute_wrapper(refuse):
        response = client.get("/api/v1/studies/", headers=headers)
    assert response.status_code == 503
    assert "Try again" in response.json()["detail"] and "lab.example" not in response.text
