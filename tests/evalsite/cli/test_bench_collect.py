import json
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest
from typer.testing import CliRunner

from autometrics.errors import InputError
from autometrics.storing import read_log
from autometrics.suites import find_suite
from autometrics.suites.base import Prompt
from evalsite.cli.bench import bench
from tests.conftest import ROOT
from tests.mock_audio_model import (
    SPEECH,
    delta,
    encoded,
    item_number,
    sent_audio,
    spoken,
    stream,
    wav,
    write_set,
)
from tests.mock_llm import JUDGE_VARIABLES, MockLlm, Response, completion, error, scored

DIALECTS = ["openai", "qwen-omni", "step-audio"]
MODEL_KEY, JUDGE_KEY = "model-secret-123", "judge-secret-456"


@pytest.fixture(autouse=True)
def _environment(monkeypatch, tmp_path):
    for name in (*JUDGE_VARIABLES, "EARWITNESS_MODEL_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(sys, "path", [*sys.path])


@pytest.fixture
def data(tmp_path):
    return write_set(tmp_path / "set", 5)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def model():
    with MockLlm(lambda request: completion("Paris.")) as mock:
        yield mock


@pytest.fixture
def judge():
    with MockLlm(lambda request: scored(8)) as mock:
        yield mock


@pytest.fixture
def collect(data, out, model):
    def invoke(*flags, command="collect", suite="qa", function=None):
        target = [f"--function={function}"] if function else ["--model=m", f"--url={model.url}"]
        arguments = [command, suite, str(data), f"--out={out}", *target, "--concurrency=1", "--json", *flags]
        return CliRunner().invoke(bench, arguments, catch_exceptions=False)

    return invoke


@pytest.fixture
def run(collect, judge):
    return lambda *flags: collect(f"--judge-url={judge.url}", "--judge-model=j", *flags, command="run")


def figures(result, *names):
    return [json.loads(result.stdout)[name] for name in names]


def log(out):
    return read_log(out / "responses.jsonl")


def asked(model):
    return [item_number(request) for request in model.requests]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("dialect", "prefix", "rest"),
    [
        ("openai", "", {"format": "wav"}),
        ("qwen-omni", "data:;base64,", {"format": "wav"}),
        ("step-audio", "data:audio/wav;base64,", {}),
    ],
)
def test_each_dialect_sends_its_shape_and_saves_the_speech(collect, model, out, dialect, prefix, rest):
    model.answer = lambda request: spoken(dialect)
    result = collect(f"--dialect={dialect}", "--speech", "--voice=v", "--limit=1", "--param=temperature=0")

    [request] = model.requests
    assert result.exit_code == 0
    assert sent_audio(request) == {"data": prefix + encoded(wav(SPEECH[:200])), **rest}
    assert request.body["modalities"] == ["text", "audio"]
    assert (request.body["audio"]["voice"], request.body["temperature"]) == ("v", 0)
    assert request.body.get("stream", False) == (dialect == "qwen-omni")
    assert "paris" not in json.dumps(request.body).lower()
    assert (log(out)["q0"]["text"], log(out)["q0"]["usage"]["prompt_tokens"]) == ("Paris.", 100)
    assert (out / "audio" / "paris_0.wav").read_bytes() == wav(SPEECH)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_empty_and_refused_replies_are_kept_and_only_broken_ones_are_asked_again(
    collect, model, out, dialect
):
    whole = [completion(None), completion(None, refusal="No."), Response({"choices": []})]
    whole += [completion("Hi", audio={"data": encoded(b"not audio")}), Response('{"choices": [{"mess')]
    streamed = [stream(delta("stop")), stream(delta("stop", refusal="No.")), stream({"choices": []})]
    streamed += [stream(delta(audio={"data": "@@@"})), stream(delta(content="Par"), ends=False)]
    model.queue = streamed if dialect == "qwen-omni" else whole
    model.answer = lambda request: spoken(dialect)

    first = collect(f"--dialect={dialect}")
    assert (first.exit_code, figures(first, "empty", "refused", "failed")) == (1, [2, 1, 2])
    assert "Failed: q3: The reply is broken" in first.stderr
    second = collect(f"--dialect={dialect}")
    assert (second.exit_code, figures(second, "kept", "collected")) == (0, [3, 2])
    assert asked(model) == [0, 1, 2, 3, 4, 3, 4]


def test_an_error_inside_a_stream_is_a_failure(collect, model, out):
    model.queue = [stream(delta(content="Par"), {"error": {"message": "Overloaded"}})]
    collect("--dialect=qwen-omni", "--limit=1")
    assert "Overloaded" in log(out)["q0"]["error"]


@pytest.mark.parametrize(
    ("reply", "requests"),
    [
        (error(401), 1),
        (error(429, code="insufficient_quota"), 1),
        (Response("<html>"), 1),
        (Response("{}"), 3),
    ],
)
def test_an_endpoint_that_cannot_work_stops_the_run(collect, model, reply, requests):
    model.answer = lambda request: reply
    result = collect()
    assert (result.exit_code, len(model.requests), figures(result, "not_sent")) == (
        1,
        requests,
        [5 - requests],
    )
    assert "EARWITNESS_MODEL_KEY" in result.stderr


def test_audio_over_step_audios_limit_and_damaged_audio_are_not_sent(collect, model, data, out):
    (data / "paris_0.wav").write_bytes(wav(bytes(8_000_000)))
    (data / "paris_1.wav").write_bytes(b"not audio")
    collect("--dialect=step-audio")
    assert asked(model) == [2, 3, 4]
    assert "10 MB at most" in log(out)["q0"]["error"]
    assert "paris_1.wav is damaged" in log(out)["q1"]["error"]


def test_latency_leaves_out_the_wait_before_a_retry(collect, model, out):
    model.queue = [error(429, headers={"Retry-After": "0.3"}), completion("Paris.", delay=0.05)]
    started = time.monotonic()
    collect("--limit=1")
    assert log(out)["q0"]["attempts"] == 2
    assert 0.05 <= log(out)["q0"]["latency_seconds"] <= time.monotonic() - started - 0.3


def test_concurrency_is_reached_and_not_passed(collect, model):
    def answer(request):
        wait_until(lambda: model.most_at_once >= 2)
        return completion("Paris.", delay=0.05)

    model.answer = answer
    collect("--concurrency=2")
    assert model.most_at_once == 2


def test_the_rate_limit_counts_retries(collect, model):
    model.queue = [error(503, headers={"Retry-After": "0.001"})]
    started = time.monotonic()
    collect("--concurrency=5", "--per-minute=600")
    assert len(model.requests) == 6
    assert model.requests[-1].at - started >= 0.5


def test_missing_audio_is_named_before_anything_is_sent(collect, model, data):
    (data / "paris_4.wav").unlink()
    with pytest.raises(InputError, match=r"q4: .*paris_4\.wav"):
        collect()
    assert not model.requests


def test_a_text_only_question_is_asked_in_text_with_a_warning(collect, model, data):
    (data / "items.jsonl").write_text('{"id": "a", "question": "Which city?", "reference": "Paris"}')
    assert "asked in text" in collect().stderr
    assert model.requests[0].body["messages"][-1]["content"] == [{"type": "text", "text": "Which city?"}]


@pytest.mark.parametrize("flag", ["--model=other", "--dialect=step-audio", "--speech", "--param=seed=1"])
def test_another_model_is_not_mixed_into_a_folder(collect, model, flag):
    collect("--limit=1", "--no-speech")
    with pytest.raises(InputError, match="holds replies collected with"):
        collect("--no-speech", flag)
    assert asked(model) == [0]


def test_another_prompt_or_data_set_is_not_mixed_into_a_folder(collect, model, data, monkeypatch):
    collect("--limit=2")
    with monkeypatch.context() as patch, pytest.raises(InputError, match="prompt of q0 has changed"):
        patch.setattr(type(find_suite("qa")), "prompt", lambda self, item: Prompt("Be brief."))
        collect()
    (data / "paris_1.wav").write_bytes(wav(SPEECH))
    with pytest.raises(InputError, match="audio of q1 has changed"):
        collect()
    write_set(data, 1)
    with pytest.raises(InputError, match="q1, which is not in this data set"):
        collect()
    assert asked(model) == [0, 1]


def test_a_mistyped_model_can_be_put_right_in_the_same_folder(collect, model):
    model.queue = [error(404, "No such model.")]
    assert collect("--model=typo").exit_code == 1
    assert collect().exit_code == 0


def test_a_folder_with_other_audio_is_not_written_into(collect, out):
    (out / "audio").mkdir(parents=True)
    with pytest.raises(InputError, match="not collected into it"):
        collect()


def start_collecting(data, out, model):
    command = [sys.executable, "-m", "evalsite", "bench", "collect", "qa", data, f"--out={out}"]
    flags = ["--model=m", f"--url={model.url}", "--concurrency=2"]
    # A test run in a shell's background ignores SIGINT, and its children would inherit that.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen([*command, *flags], stderr=subprocess.PIPE, text=True)
    finally:
        signal.signal(signal.SIGINT, inherited)


def hold_from_the_third(model):
    release = threading.Event()

    def answer(request):
        if item_number(request) >= 2:
            release.wait(60)
        return spoken("openai")

    model.answer = answer
    return release


def test_a_killed_run_holds_its_folder_until_then_and_resumes(collect, model, data, out):
    release = hold_from_the_third(model)
    with start_collecting(data, out, model) as process:
        try:
            wait_until(lambda: len(model.requests) == 4)
            with pytest.raises(InputError, match="Another process"):
                collect()
        finally:
            process.kill()
    release.set()
    with (out / "responses.jsonl").open("a") as file:
        file.write('{"id": "q2", "te')

    assert figures(collect(), "kept", "collected") == [2, 3]
    assert asked(model)[4:] == [2, 3, 4]
    assert len(list(out.glob("audio/*.wav"))) == len(log(out)) == 5


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_replies_in_flight_at_an_interruption_are_kept(model, data, out, stop):
    release = hold_from_the_third(model)
    with start_collecting(data, out, model) as process:
        wait_until(lambda: len(model.requests) == 4)
        process.send_signal(stop)
        assert "waiting for the replies in flight" in process.stderr.readline()
        release.set()
        assert process.wait(60) == 130
    assert {key: record["text"] for key, record in log(out).items()} == {f"q{n}": "Paris." for n in range(4)}
    assert len(model.requests) == 4


def test_a_second_interruption_does_not_wait_for_the_replies_in_flight(model, data, out):
    release = hold_from_the_third(model)
    with start_collecting(data, out, model) as process:
        try:
            wait_until(lambda: len(model.requests) == 4)
            process.send_signal(signal.SIGINT)
            assert "waiting for the replies in flight" in process.stderr.readline()
            wait_until(lambda: process.send_signal(signal.SIGINT) or time.sleep(0.5) or process.poll())
        finally:
            release.set()
    assert sorted(log(out)) == ["q0", "q1"]


def test_each_key_goes_only_to_its_own_endpoint_and_is_never_kept(run, model, judge, tmp_path, monkeypatch):
    monkeypatch.setenv("EARWITNESS_MODEL_KEY", MODEL_KEY)
    monkeypatch.setenv("OPENAI_API_KEY", JUDGE_KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", judge.url)
    model.queue = [completion(f"Hi {MODEL_KEY}"), error(400, f"Bad {MODEL_KEY}"), Response(f"? {MODEL_KEY}")]
    result = run()
    assert {each.headers["authorization"] for each in model.requests} == {f"Bearer {MODEL_KEY}"}
    assert {each.headers["authorization"] for each in judge.requests} == {f"Bearer {JUDGE_KEY}"}
    kept = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert MODEL_KEY not in kept.decode("latin-1") + result.output + repr(judge.requests)


def test_a_model_with_no_key_gets_nothing_of_the_judges_account(collect, model, monkeypatch):
    for name in ("OPENAI_API_KEY", "EARWITNESS_JUDGE_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, JUDGE_KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"api-key: {JUDGE_KEY}\nauthorization: Bearer {JUDGE_KEY}")
    collect("--limit=1")
    assert asked(model) == [0]
    assert JUDGE_KEY not in repr(model.requests)


def test_run_scores_what_it_collects_and_pays_once(run, model, judge, out):
    assert "Only 2 of the 5 items" in figures(run("--limit=2"), "notes")[0][0]
    whole = run()
    assert (whole.exit_code, [item["value"] for item in figures(whole, "items")[0]]) == (0, [8] * 5)
    judged = len(judge.requests)
    assert json.loads(run().stdout) == json.loads((out / "results.json").read_text())
    assert (asked(model), len(judge.requests)) == ([0, 1, 2, 3, 4], judged)


def test_a_suites_rubric_is_filled_in_and_an_unknown_placeholder_is_never_sent(run, judge, tmp_path):
    for name, code in (("reference", 0), ("mood", 1)):
        (tmp_path / "r.toml").write_text(
            f'name = "r"\nversion = 1\nscale = [1, 10]\ninstructions = "Is it {{{name}}}?"'
        )
        result = run("--limit=1", f"--rubric={tmp_path / 'r.toml'}")
        assert result.exit_code == code
    assert "holds {mood}" in result.stderr
    assert judge.requests[-1].body["messages"][0]["content"].startswith("Is it Paris?")


def test_run_sends_nothing_if_the_judge_is_unusable(run, model, judge):
    judge.answer = lambda request: error(401)
    result = run()
    assert (result.exit_code, model.requests) == (1, [])
    assert "The judge j" in result.stderr


def test_run_sends_nothing_if_the_recogniser_is_unusable(run, model, data):
    result = run("--speech", f"--asr={data}")
    assert (result.exit_code, model.requests) == (1, [])
    assert "Nothing was sent" in result.stderr


FUNCTION = """
import numpy as np
calls = []
async def reply(request, greeting):
    print("thinking")
    calls.append(n := len(request.sound.samples) - 100)
    if calls == [0]:
        raise ConnectionError
    if n == 3:
        raise KeyError("oops")
    return [greeting, request.wav, {"text": "Hi", "audio": np.full(9, 7, "int16"), "rate": 8000}, 0, None][n]
"""


@pytest.mark.parametrize("place", ["my_speech_model.py", "my_speech_model"])
def test_a_function_may_give_text_audio_or_nothing_and_may_fail(collect, out, tmp_path, monkeypatch, place):
    (tmp_path / "my_speech_model.py").write_text(FUNCTION)
    monkeypatch.chdir(tmp_path)
    result = collect("--param=greeting=你好", function=f"{place}:reply")
    assert figures(result, "collected", "empty", "failed") == [4, 1, 1]
    assert (log(out)["q0"]["text"], log(out)["q0"]["attempts"]) == ("你好", 2)
    assert (out / "audio/paris_1.wav").read_bytes() == wav(SPEECH[:202])
    assert (out / "audio/paris_2.wav").read_bytes() == wav(b"\7\0" * 9, 8000)
    assert "KeyError: 'oops' (my_speech_model.py, line 10)" in log(out)["q3"]["error"]
    assert log(out)["q3"]["attempts"] == 1


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("json", "module:function"),
        ("absent.py:reply", "does not exist"),
        ("absent_module:reply", "ModuleNotFoundError"),
        ("json:absent", "no function 'absent'"),
        ("shutil:copy", "must take one request"),
    ],
)
def test_a_function_that_cannot_be_called_is_explained(collect, target, message):
    with pytest.raises(InputError, match=message):
        collect(function=target)


def test_a_model_that_refuses_text_alone_is_asked_to_speak_and_its_text_is_kept(collect, data, model, out):
    (data / "items.jsonl").write_text('{"id": "t", "question": "Which city?", "reference": "Paris"}\n')
    refusal = error(400, "In words of its own.")
    model.answer = lambda request: spoken("openai") if "audio" in request.body["modalities"] else refusal
    assert collect("--no-speech").exit_code == 0
    assert [log(out)["t"][name] for name in ("text", "audio", "made_to_speak")] == ["Paris.", None, True]


@pytest.mark.parametrize(
    ("name", "voice"),
    [
        ("qwen-omni-turbo", "Cherry"),
        ("qwen3-omni-flash-2025-12-01", "Cherry"),
        ("Qwen/Qwen2.5-Omni-7B", "Chelsie"),
        ("qwen3.5-omni-plus", "Tina"),
    ],
)
def test_qwens_default_voice_is_one_that_the_model_has(collect, model, name, voice):
    model.answer = lambda request: spoken("qwen-omni")
    collect(f"--model={name}", "--dialect=qwen-omni", "--speech", "--limit=1")
    assert model.requests[0].body["audio"]["voice"] == voice


def test_a_voice_that_the_model_lacks_stops_the_run_at_once(collect, model):
    model.answer = lambda request: error(400, "InvalidParameter: Voice 'Cherry' is not supported.")
    [[problem]] = figures(collect("--dialect=qwen-omni", "--speech"), "problems")
    assert "--voice" in problem
    assert "'Cherry' is not supported" in problem
    assert [request.is_greeting for request in model.requests] == [False, True]


def test_rejected_items_do_not_stop_a_model_that_takes_a_short_request(collect, model):
    model.answer = lambda request: completion("OK.") if request.is_greeting else error(400, "Too long.")
    assert figures(collect(), "failed", "problems") == [5, []]
    assert len(model.requests) == 6


def test_a_run_in_text_resumes_whatever_the_voice(collect):
    collect("--no-speech", "--voice=Cherry", "--limit=1")
    assert figures(collect("--no-speech", "--voice=Tina"), "kept", "collected") == [1, 4]


@pytest.mark.parametrize("dialect", ["openai", "vllm-omni", "qwen-omni"])
def test_vllm_omnis_speech_is_saved_and_never_taken_for_text(collect, model, out, dialect):
    def audio(pcm, finish_reason=None):
        return {"modality": "audio", **delta(finish_reason, content=encoded(wav(pcm, 16_000)))}

    whole = completion("Paris.")
    whole.body["choices"].append(
        {"message": {"content": None, "audio": {"data": encoded(wav(SPEECH, 16_000))}}}
    )
    chunks = [
        delta(content="Par"),
        audio(SPEECH[:1000]),
        delta("stop", content="is."),
        audio(SPEECH[1000:2000]),
    ]
    model.queue = [whole if dialect == "openai" else stream(*chunks, audio(SPEECH[2000:], "stop"))]
    model.queue.append(stream(*chunks, ends=False))
    collect(f"--dialect={dialect}", "--speech", "--limit=2")
    assert log(out)["q0"]["text"] == "Paris."
    assert (out / "audio/paris_0.wav").read_bytes() == wav(SPEECH, 16_000)
    assert "the stream ended early" in log(out)["q1"]["error"]


@pytest.mark.parametrize("place", ["edited_model.py", "edited_model"])
def test_replies_are_not_reused_after_the_functions_file_has_changed(collect, tmp_path, monkeypatch, place):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edited_model.py").write_text("def reply(request): return 'Paris'")
    collect(function=f"{place}:reply")
    assert figures(collect(function=f"{place}:reply"), "kept") == [5]
    (tmp_path / "edited_model.py").write_text("def reply(request): return 'Perth'")
    with pytest.raises(InputError, match="has changed since the replies"):
        collect(function=f"{place}:reply")


def test_a_released_run_of_a_function_resumes_and_then_knows_its_file(collect, data, out, tmp_path):
    shutil.copytree(ROOT / "tests/release/stored/function-run", out)
    shutil.move(out / "items.jsonl", data / "items.jsonl")
    (file := tmp_path / "my_model.py").write_text("def reply(request): return 'Paris.'")
    (out / "run.json").write_text((out / "run.json").read_text().replace("/tmp/run-sample", str(tmp_path)))
    assert figures(collect(function=f"{file}:reply"), "kept", "collected") == [1, 1]
    file.write_text("def reply(request): return 'Perth.'")
    with pytest.raises(InputError, match="has changed since the replies"):
        collect(function=f"{file}:reply")
