import json
import re
import sys

import pytest

import earwitness
from autometrics.errors import InputError
from autometrics.judge.rubrics import parse_audio_rubric
from tests.audio_judge_mock import guide_in, pitches_in, point_at, text_in
from tests.batch_files import write_files
from tests.conftest import ROOT
from tests.factories import tone
from tests.mock_llm import MockLlm, Response, completion, error, scored

ITEM = {
    "id": "secret-item",
    "text": "Fine, [laughter] thanks.",
    "context": [{"speaker": "secret-speaker", "text": "How are you?", "audio": "context/secret-turn.wav"}],
}


@pytest.fixture(autouse=True)
def llm(monkeypatch, tmp_path):
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    with MockLlm(lambda request: scored(4)) as mock:
        point_at(mock, monkeypatch)
        yield mock


@pytest.fixture
def judge(tmp_path):
    def run(sounds=None, **options):
        sounds = sounds or {"secret-low": tone(200), "secret-high": tone(400)}
        files = {f"{name}/secret-item.wav": sound.to_wav() for name, sound in sounds.items()}
        files |= {"items.jsonl": json.dumps(ITEM), "context/secret-turn.wav": tone(900).to_wav()}
        scores = earwitness.score(write_files(tmp_path / "batch", files), "audio_judge", **options).to_dict()
        return scores | {"rows": {row["system"].removeprefix("secret-"): row for row in scores["items"]}}

    return run


def test_it_hears_the_turns_and_the_clip_and_no_names_and_is_paid_once(judge, llm, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret-key-of-the-text-judge")
    llm.answer = lambda request: scored(pitches_in(request)["clip"] / 100 - ("rhythm" in text_in(request)))
    scores = judge()
    assert {name: row["audio_judge"] for name, row in scores["rows"].items()} == {"low": 1.5, "high": 3.5}
    assert scores["rows"]["low"]["details"]["audio_judge"]["questions"] == {"naturalness": 2, "prosody": 1}
    assert scores["systems"]["secret-low"]["audio_judge"]["totals"]["prompt_tokens"] == 200
    assert "not by people" in scores["recipes"]["audio_judge"]["en"]["description"]
    for request in llm.requests:
        assert pitches_in(request)["earlier turn 1"] == 900
        assert guide_in(request)["earlier_turns"] == [{"turn": 1, "speaker": 1, "text": "How are you?"}]
        assert guide_in(request)["text"] == "Fine, thanks."
        assert "secret-" not in json.dumps([request.body, request.headers])
    judge()
    assert len(llm.requests) == 4
    judge(judge_repeats=2)
    assert len(llm.requests) == 8


@pytest.mark.parametrize(
    "reply",
    [
        completion(""),
        completion("Lovely."),
        scored(9),
        completion(None, refusal="No."),
        error(400),
        scored(3, finish_reason="length"),
    ],
)
def test_no_verdict_on_one_question_is_a_failure_and_only_it_is_asked_again(judge, llm, reply):
    llm.answer = lambda request: reply if "rhythm" in text_in(request) else scored(4)
    [row] = judge({"a": tone()})["items"]
    assert (row["audio_judge"], row["errors"]["audio_judge"][:10]) == (None, "No verdict")
    llm.answer = lambda request: scored(2)
    assert judge({"a": tone()})["items"][0]["audio_judge"] == 3
    assert sum(not request.is_greeting for request in llm.requests) == 3


def test_silence_is_the_lowest_score_and_a_long_clip_fails_with_no_request(judge, llm):
    rows = judge({"quiet": tone(amplitude=0), "long": tone(seconds=151, rate=8000)})["rows"]
    assert (rows["quiet"]["audio_judge"], llm.requests) == (1, [])
    assert "takes 150 s" in rows["long"]["errors"]["audio_judge"]


@pytest.mark.parametrize(
    ("prefer", "value", "changed"),
    [
        (lambda p: 2 if p["B"] > p["A"] else -1, 1.5, 0),
        (lambda p: -2, 0, 1),
        (lambda p: int(p["B"] > p["A"]), 0.5, 1),
    ],
)
def test_a_pair_is_heard_in_both_orders(judge, llm, prefer, value, changed):
    llm.answer = lambda request: scored(prefer(pitches_in(request)))
    scores = judge(audio_judge_against="secret-low")
    assert {name: row["audio_judge"] for name, row in scores["rows"].items()} == {"low": 0, "high": value}
    totals = scores["systems"]["secret-high"]["audio_judge"]["totals"]
    assert (totals["pairs"], totals["order_changed"], len(llm.requests)) == (1, changed, 2)
    assert "secret-" not in json.dumps([request.body for request in llm.requests])


def test_a_pair_with_a_verdict_in_one_order_alone_fails(judge, llm):
    llm.queue = [completion("")]
    assert judge(audio_judge_against="secret-low")["rows"]["high"]["audio_judge"] is None


def test_an_unknown_system_to_judge_against_is_refused(judge):
    with pytest.raises(InputError, match=r"no system 'base'.*secret-low"):
        judge(audio_judge_against="base")


def test_a_streaming_dialect_gives_its_verdict_and_tokens(judge, llm):
    chunks = [{"choices": [{"delta": {"content": part}}]} for part in ('{"score"', ": 5}")]
    chunks.append({"choices": [], "usage": {"prompt_tokens": 7}})
    llm.answer = lambda _: Response(
        "".join(f"data: {json.dumps(c)}\n\n" for c in chunks) + "data: [DONE]\n\n"
    )
    [row] = judge({"a": tone()}, audio_judge_dialect="qwen-omni")["items"]
    assert (row["audio_judge"], row["details"]["audio_judge"]["prompt_tokens"]) == (5, 14)
    assert llm.requests[0].body["stream"] is True


def test_the_manuals_rubric_works_with_a_function(judge, tmp_path):
    rubric = re.search("```toml\n(.*?)```", (ROOT / "docs/researcher/audio-judge.md").read_text(), re.DOTALL)[
        1
    ]
    code = "def hear(request):\n    return str(request.sound.seconds + ('pace' in request.text))"
    write_files(tmp_path, {"rubric.toml": rubric.replace("\n", "\r\n"), "ears.py": code})
    options = {
        "audio_judge_function": f"{tmp_path}/ears.py:hear",
        "audio_judge_rubric": tmp_path / "rubric.toml",
    }
    assert judge({"a": tone()}, **options)["items"][0]["audio_judge"] == 3


@pytest.mark.parametrize("place", ["edited_ears.py", "edited_ears"])
def test_an_edited_function_is_asked_again(judge, tmp_path, monkeypatch, place):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [*sys.path])
    for answer in ("2", "4.5"):
        (tmp_path / "edited_ears.py").write_text(f"def hear(request): return '{answer}'")
        [row] = judge({"a": tone()}, audio_judge_function=f"{place}:hear")["items"]
        assert row["audio_judge"] == float(answer)


def test_a_wrong_key_fails_the_metric_and_is_not_shown(judge, llm, monkeypatch):
    monkeypatch.setenv("EARWITNESS_AUDIO_JUDGE_KEY", "sk-private-key")
    llm.answer = lambda request: error(401, f"Bad key: {request.headers['authorization']}")
    scores = judge()
    assert "EARWITNESS_AUDIO_JUDGE_KEY" in scores["problems"][0]
    assert "sk-private-key" not in json.dumps(scores)
    assert llm.requests[0].headers["authorization"] == "Bearer sk-private-key"


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("scale = [1, 5]", r"\[questions\] heading"),
        ('[questions]\nq = "?"\nscale = "1-5"', "Move it above"),
        ('[questions]\nq = "?"', "needs its scale"),
        ('scale = [1, 5]\nhears = "pair"\n[questions]\nq = "?"', r"such as \[-3, 3\]"),
        ('scale = [1, 5]\nhears = "both"\n[questions]\nq = "?"', "clip, prompt"),
        ('scale = [1, 5]\nheadline = ["x"]\n[questions]\nq = "?"', "some of its questions: q"),
        ('scale = [1, 5]\nparameters = 0\n[questions]\nq = "?"', "'parameters' cannot be 0"),
    ],
)
def test_a_faulty_rubric_is_refused_with_its_cause(lines, cause):
    with pytest.raises(InputError, match=cause):
        parse_audio_rubric(f'name = "n"\nversion = 1\n{lines}')
