"""The bodies have the shapes that each provider sends. Waits pass on a clock of the test's own."""

import threading

import pytest

from autometrics.calling.chat import TextClient
from autometrics.calling.endpoint import Endpoint
from autometrics.calling.model import RequestError
from autometrics.weights import ModelError
from tests.mock_llm import Response, error, scored

QUOTA = "You exceeded your current quota, please check your plan and billing details."


class Clock(threading.Event):
    seconds = 0

    def wait(self, timeout):
        self.seconds += timeout


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def connect(llm, clock, monkeypatch):
    monkeypatch.setattr("autometrics.calling.client._FIRST_WAIT_SECONDS", 0.5)

    def client(path="/v1", **options):
        made = TextClient(Endpoint(model="m", url=llm.url.removesuffix("/v1") + path), **options)
        made._stopped = clock
        return made

    return client


def ask(client):
    return client.complete([{"role": "user", "content": "Hello"}], max_tokens=9)


def like_gemini(quota, delay):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    ]
    return Response([{"error": {"code": 429, "message": QUOTA, "details": details}}], 429)


@pytest.mark.parametrize("tries", [2, 6])
@pytest.mark.parametrize(
    ("path", "refusal"),
    [
        ("/v1", error(429)),
        ("/v1", error(429, headers={"retry-after-ms": "120"})),
        ("/compatible-mode/v1", error(429, QUOTA, code="insufficient_quota")),
        ("/v1", error(429, f"{QUOTA} See /model-studio/error-code#token-limit", code="insufficient_quota")),
        ("/v1", error(429, "Allocated quota exceeded, please increase it.", code="insufficient_quota")),
    ],
)
def test_a_limit_that_lasts_a_minute_is_outlasted(llm, clock, connect, path, refusal, tries):
    llm.answer = lambda request: refusal if clock.seconds < 60 else scored(8)
    with connect(path, tries=tries) as client:
        assert ask(client).text
    assert len(llm.requests) <= tries


def test_geminis_wait_is_read_from_the_body(llm, clock, connect):
    llm.queue = [like_gemini("GenerateRequestsPerMinutePerProjectPerModel", "37s")]
    with connect() as client:
        ask(client)
    assert (clock.seconds, len(llm.requests)) == (38, 2)


@pytest.mark.parametrize(
    ("path", "refusal"),
    [
        ("/v1", error(429, QUOTA, code="insufficient_quota")),
        ("/v1", like_gemini("GenerateRequestsPerDayPerProjectPerModel-FreeTier", "12s")),
        ("/compatible-mode/v1", error(429, "Free allocated quota exceeded.", code="insufficient_quota")),
    ],
)
def test_a_spent_quota_is_not_waited_for(llm, clock, connect, path, refusal):
    llm.queue = [refusal]
    with connect(path) as client, pytest.raises(ModelError, match="quota is used up"):
        ask(client)
    assert clock.seconds == 0


def test_a_limit_that_never_lifts_is_given_up(llm, clock, connect):
    llm.answer = lambda request: error(429)
    with connect() as client, pytest.raises(RequestError, match="HTTP 429"):
        ask(client)
    assert len(llm.requests) == 6
    assert 60 < clock.seconds < 90


def test_a_request_that_only_loses_its_turn_to_others_keeps_trying(llm, connect):
    with connect(tries=2) as client:

        def limited_while_another_passes(request):
            if len(llm.requests) > 8:
                return scored(8)
            llm.models = Response("another thread's reply")
            client.text("models")
            return error(429)

        llm.answer = limited_while_another_passes
        assert ask(client).text
