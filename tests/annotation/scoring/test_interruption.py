import pytest
from botocore.exceptions import ClientError, EndpointConnectionError
from django.db import OperationalError

from annotation.models import Job, Score
from annotation.scoring import worker_cache
from annotation.scoring.control import configure_scoring
from annotation.scoring.worker_cache import SharedCache
from tests.jobs import run_pending


def refusal(status):
    return ClientError({"ResponseMetadata": {"HTTPStatusCode": status}}, "GetObject")


def failing_at_first(real, error, times):
    errors = [error] * times

    def call(*arguments):
        if errors:
            raise errors.pop()
        return real(*arguments)

    return call


@pytest.mark.parametrize("metric", ["wer", "duration"])
@pytest.mark.parametrize(
    ("owner", "name", "error"),
    [
        (worker_cache, "load_sound", EndpointConnectionError(endpoint_url="http://127.0.0.1")),
        (worker_cache, "load_sound", refusal(503)),
        (SharedCache, "_note_use", OperationalError("the server closed the connection")),
    ],
)
def test_scoring_outlasts_an_outage_with_no_failed_output(
    study, recogniser, monkeypatch, metric, owner, name, error
):
    # More often than a job may fail for its own reasons.
    monkeypatch.setattr(owner, name, failing_at_first(getattr(owner, name), error, times=7))
    configure_scoring(study, metrics=[metric])
    run_pending()
    assert list(Score.objects.values_list("error", flat=True)) == [""] * 6
    assert set(Job.objects.values_list("status", flat=True)) == {"done"}


def test_a_file_that_the_bucket_refuses_fails_alone(study, recogniser, monkeypatch):
    monkeypatch.setattr(
        worker_cache, "load_sound", failing_at_first(worker_cache.load_sound, refusal(403), 1)
    )
    configure_scoring(study, metrics=["duration"])
    run_pending()
    assert (Score.objects.count(), Score.objects.exclude(error="").count()) == (6, 1)
