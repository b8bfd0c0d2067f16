"""The bodies have the shapes that each provider sends. Waits pass on a clock of the test's own."""

import threading

import pytest

from autometrics.calling import RequestError
from autometrics.calling.chat import TextClient
from autometrics.calling.client import Endpoint
from autometrics.errors import ModelError
from autometrics.options import ModelOptions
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
    monkeypatch.setattr("autometrics.calling._FIRST_WAIT_SECONDS", 0.5)

    def client(path="/v1", **options):
        url = llm.url.removesuffix("/v1") + path
        endpoint = Endpoint(url, "m", key_variable="EARWITNESS_JUDGE_KEY", role="judge", cure="")
        made = TextClient(endpoint, ModelOptions(**options))
        made.stopped = clock
        return made

    return client


def ask(client, text="Hello"):
    return client.complete([{"role": "user", "content": text}], max_tokens=9)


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
        ("/v1", error(429, "Only the words say insufficient_quota, or PerDayPerProject.")),
        ("/v1", error(429, headers={"retry-after-ms": "120"})),
        ("/compatible-mode/v1", error(429, QUOTA, code="insufficient_quota")),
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
        ("/v1", error(400, code="billing_hard_limit_reached")),
        ("/v1", error(402)),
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
            if len(llm.requests) > 16 or "another thread" in str(request.body):
                return scored(8)
            ask(client, "another thread")
            return error(429)

        llm.answer = limited_while_another_passes
        assert ask(client).text
