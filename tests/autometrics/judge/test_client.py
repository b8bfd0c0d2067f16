import logging

import pytest

from autometrics.errors import ModelError
from autometrics.judge import find_endpoint, probe
from autometrics.metrics.judge_score import JudgeScore
from autometrics.options import Options
from autometrics.toolkit import Toolkit
from tests.mock_llm import MockLlm, Response, completion, error, scored

KEY = "sk-test-0123456789abcdef"


def test_openai_with_no_key_says_what_to_set(monkeypatch):
    monkeypatch.delenv("EARWITNESS_JUDGE_URL")
    with pytest.raises(ModelError, match=r"api.openai.com.* Set EARWITNESS_JUDGE_KEY or OPENAI_API_KEY"):
        find_endpoint(Options())


def test_options_win_over_our_variables_which_win_over_openais(monkeypatch, llm):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "theirs")
    monkeypatch.setenv("EARWITNESS_JUDGE_KEY", f"{KEY}\n")
    monkeypatch.setenv("EARWITNESS_JUDGE_MODEL", "ignored")
    assert probe(Options(judge_model="chosen")) == f"chosen at {llm.url} answers"
    assert llm.requests[0].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("url", "base", "is_sent"),
    [
        ("https://api.openai.com/v1", "", True),
        ("https://API.openai.com:443/v1/chat/completions", "http://127.0.0.1:9/v1", True),
        ("http://127.0.0.1:9/v1/", "http://127.0.0.1:9/v1", True),
        ("http://127.0.0.1:8/v1", "http://127.0.0.1:9/v1", False),
        ("http://api.openai.com/v1", "", False),
        ("https://api.openai.com.example/v1", "", False),
        ("https://api.openai.com@judge.example/v1", "not an address", False),
    ],
)
def test_openais_key_is_only_for_openai_and_its_base_url(monkeypatch, url, base, is_sent):
    monkeypatch.setenv("OPENAI_BASE_URL", base)
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID"):
        monkeypatch.setenv(name, KEY)
    headers = find_endpoint(Options(judge_url=url)).headers
    assert str(headers).count(KEY) == 2 * is_sent


def test_another_judge_gets_nothing_of_openais_account(monkeypatch, llm):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"api-key: {KEY}")
    probe(Options())
    assert KEY not in repr(llm.requests)
    monkeypatch.setenv("OPENAI_BASE_URL", llm.url)
    probe(Options())
    assert llm.requests[1].headers["authorization"] == f"Bearer {KEY}"


def test_a_key_does_not_follow_a_redirect_to_another_server(monkeypatch, llm):
    monkeypatch.setenv("EARWITNESS_JUDGE_KEY", KEY)
    with MockLlm() as other:
        llm.queue = [Response("", 307, {"Location": f"{other.url}/chat/completions"})]
        probe(Options())
    assert (KEY in repr(llm.requests), len(other.requests), KEY in repr(other.requests)) == (True, 1, False)


def test_a_429_is_retried_after_the_wait_that_it_asks_for(judge, llm):
    llm.queue = [error(429, headers={"Retry-After": "1"}), error(503), error(408), error(409)]
    assert judge("Paris")[0].value == 8
    assert llm.requests[1].at - llm.requests[0].at >= 1


def test_a_request_that_keeps_timing_out_fails_alone(judge, llm, monkeypatch):
    monkeypatch.setenv("EARWITNESS_JUDGE_TIMEOUT", "0.5")
    llm.answer = lambda request: scored(8, delay=3 if request.material["response"] == "slow" else 0)
    slow, quick = judge("slow", "quick")
    assert "timed out after 0.5 s" in slow.reason
    assert (quick.value, len(llm.requests)) == (8, 3)


@pytest.mark.parametrize(
    ("response", "message", "requests"),
    [
        (error(401, "Incorrect API key."), "HTTP 401", 1),
        (error(429, code="insufficient_quota"), "quota is used up", 1),
        (error(404, "No such thing.", code="model_not_found"), "HTTP 404", 1),
        (error(400, "The model does not exist.", code="model_not_found"), "does not exist", 1),
        (Response([{"error": {"details": [{"reason": "API_KEY_INVALID"}]}}], 400), "HTTP 400", 1),
        (error(400, "No code, and words of its own."), "even a short request fails.*words of its own", 5),
        (error(429, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), "asks for a wait", 1),
        (Response("<html>Log in</html>"), "web page", 1),
        (error(500), "3 requests in a row failed", 18),
    ],
)
def test_an_unusable_endpoint_fails_the_metric_without_trying_every_output(
    judge, llm, response, message, requests
):
    llm.answer = lambda request: response
    with pytest.raises(ModelError, match=message):
        judge(*"abcdefgh", judge_concurrency=1)
    assert len(llm.requests) == requests


def test_a_dead_endpoint_fails_the_metric(judge):
    with MockLlm() as closed:
        pass
    with pytest.raises(ModelError, match="connection failed"):
        judge("Paris", judge_url=closed.url)
    with pytest.raises(ModelError, match="connection failed"):
        probe(Options(judge_url=closed.url))


@pytest.mark.parametrize(
    "message",
    ["This model's maximum context length is 8192 tokens.", "temperature: api key of model not found"],
)
def test_rejected_outputs_fail_alone_whatever_the_words(judge, llm, message):
    llm.answer = lambda request: error(400, message) if "long output" in str(request.body) else scored(8)
    *long, short = judge(
        *(f"long output {n}" for n in range(4)), "short", judge_model="m", judge_concurrency=1
    )
    assert [message in each.reason for each in long] == [True] * 4
    assert short.details["replies"][0]["parameters"] == {"max_completion_tokens": 4096, "temperature": 0}
    assert [request.is_greeting for request in llm.requests] == [False, True, False, False, False, False]


def test_a_reasoning_model_that_needs_more_tokens_passes_the_probe(llm):
    llm.answer = lambda request: (
        scored(8) if request.body.get("max_completion_tokens", 0) > 99 else error(400)
    )
    assert probe(Options()).endswith("answers")


def like_gpt5(request):
    if "max_tokens" in request.body:
        return error(400)
    if request.body.get("temperature", 1) != 1:
        return error(400)
    return (
        scored(7) if request.body["max_completion_tokens"] > 2000 else completion("", finish_reason="length")
    )


def like_an_older_server(request):
    if "max_completion_tokens" in request.body:
        return Response({"detail": "No."}, 422)
    return scored(7)


@pytest.mark.parametrize(
    ("server", "model", "refused", "accepted"),
    [
        (like_gpt5, "gpt-5", 0, {"max_completion_tokens": 4096}),
        (like_gpt5, "", 0, {"max_completion_tokens": 4096}),
        (like_gpt5, "my-deployment", 1, {"max_completion_tokens": 4096}),
        (like_an_older_server, "llama", 1, {"max_tokens": 4096, "temperature": 0}),
    ],
)
def test_a_refused_parameter_is_not_sent_again(judge, llm, server, model, refused, accepted):
    llm.answer = server
    outcomes = judge("a", "b", "c", judge_model=model, judge_concurrency=1)
    assert [outcome.value for outcome in outcomes] == [7, 7, 7]
    assert sum(not request.is_greeting for request in llm.requests) == 3 + refused
    assert outcomes[0].details["replies"][0]["parameters"] == accepted
    assert [outcome.value for outcome in judge(*"defghijk", judge_model=model)] == [7] * 8


@pytest.mark.parametrize(
    ("in_environment", "url"),
    [
        (KEY, "http://{}/v1"),
        (KEY, f"http://{{}}/{KEY}/v1"),
        ("", f"http://{{}}/v1?api-key={KEY}"),
        ("", f"http://me:{KEY}@{{}}/v1"),
    ],
    ids=["header", "path", "query", "login"],
)
def test_the_key_is_never_shown_stored_or_logged(
    judge, llm, cache, tmp_path, caplog, monkeypatch, in_environment, url
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("EARWITNESS_JUDGE_KEY", in_environment)
    url = url.format(llm.url.split("/")[2])
    llm.queue = [
        scored(5, f"You sent {KEY}"),
        error(400, f"Bad: {KEY}"),
        error(401, f"{KEY} or sk-test-****cdef"),
    ]
    outcomes = judge("a", "b", judge_url=url, judge_concurrency=1)
    with pytest.raises(ModelError) as raised:
        judge("c", judge_url=url)
    logging.getLogger(__name__).error("A worker logs it", exc_info=raised.value)
    recipe = JudgeScore().recipe("en", Toolkit(cache, Options(judge_url=url)))
    stored = "".join(path.read_text("latin-1") for path in tmp_path.glob("cache*/**/*") if path.is_file())
    assert "You sent [hidden]" in stored
    assert "sk-test" not in f"{outcomes} {recipe} {caplog.text} {stored}"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"judge_url": "127.0.0.1:8000"}, "must look like"),
        ({"judge_repeats": 0}, "1 or more"),
        ({"judge_rubric": "Be fair."}, "not valid TOML"),
    ],
)
def test_a_bad_choice_fails_the_metric_with_its_cause(judge, options, message):
    with pytest.raises(ModelError, match=message):
        judge("Paris", **options)
