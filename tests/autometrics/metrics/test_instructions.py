"""What the judges make of an item's instruction and tags."""

import json

import pytest

import earwitness
from annotation.results.observations import Measure, Scored
from annotation.results.scored import ScoredResult
from annotation.results.wording.metric_tables import further_figures
from autometrics.samples import Measurement
from tests.audio_judge_mock import guide_in, pitches_in, point_at, text_in
from tests.batch_files import write_files
from tests.factories import tone
from tests.mock_llm import MockLlm, completion, scored
from tests.recognisers import ScriptedRecogniser

ITEMS = [
    {"id": "a", "text": "Hello there.", "language": "en", "instruct": "Speak {high}.", "emotion": "sad"},
    {"id": "b", "text": "你好。", "language": "zh", "instruct": "用高音说", "emotion": "开心"},
]
HEAD = 'name = "mine"\nversion = 1\nscale = [1, 5]\n'
RUBRICS = {
    "judge": ("rubric", 'instructions = "{}"'),
    "audio_judge": ("audio_judge_rubric", '[questions]\nq = "{}"'),
}


@pytest.fixture(autouse=True)
def llm(monkeypatch, tmp_path):
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    ScriptedRecogniser(monkeypatch)
    with MockLlm(lambda request: scored(4)) as mock:
        point_at(mock, monkeypatch)
        monkeypatch.setenv("EARWITNESS_JUDGE_URL", mock.url)
        yield mock


@pytest.fixture
def score(tmp_path):
    def run(metric, items=ITEMS, question="", pitches=None, **options):
        pitches = pitches or {"high": [400] * 9, "low": [200] * 9}
        files = {
            f"{name}/{item['id']}.wav": tone(hertz).to_wav()
            for name, of_items in pitches.items()
            for item, hertz in zip(items, of_items, strict=False)
        }
        if question:
            option, line = RUBRICS[metric]
            (options.setdefault(option, tmp_path / "rubric.toml")).write_text(HEAD + line.format(question))
        batch = write_files(tmp_path / "batch", files | {"items.jsonl": "\n".join(map(json.dumps, items))})
        return earwitness.score(batch, metric, **options).to_dict()

    return run


@pytest.mark.parametrize(("yes", "no"), [('{"verdict": "yes"}', "No."), ('{"verdict": true}', "否")])
def test_instruction_following_is_the_share_of_yes(score, llm, yes, no):
    llm.answer = lambda request: completion(yes if pitches_in(request)["clip"] > 300 else no)
    items = [ITEMS[0] | {"id": key} for key in "cde"] + ITEMS
    scores = score("instruction_following", items, pitches={"ours": [400, 400, 400, 200, 400]})
    by_language = scores["systems"]["ours"]["instruction_following"]["languages"]
    assert {language: each["mean"] for language, each in by_language.items()} == {"en": 0.75, "zh": 1}
    heard = {(guide_in(request)["text"], guide_in(request)["instruction"]) for request in llm.requests}
    assert heard == {("Hello there.", "Speak {high}."), ("你好。", "用高音说")}
    assert "not by people" in scores["recipes"]["instruction_following"]["zh"]["description"]


def test_an_item_with_no_instruction_is_not_put_to_the_judge(score, llm):
    llm.answer = lambda request: completion('{"verdict": "yes"}')
    plain = {"id": "plain", "text": "Good morning."}
    with pytest.raises(earwitness.Error, match="no item has an instruction"):
        score("instruction_following", [plain])
    found = score("instruction_following", [ITEMS[0], plain])["systems"]["low"]["instruction_following"]
    assert [found[name] for name in ("mean", "n", "missing", "failed")] == [1, 1, 0, 0]
    assert {guide_in(request)["text"] for request in llm.requests} == {"Hello there."}


@pytest.mark.parametrize("metric", RUBRICS)
def test_a_rubrics_placeholders_are_filled_in_and_a_changed_tag_is_asked_again(score, llm, metric):
    question = "Is it {emotion}, as in {instruction} and not {{x}}?"
    score(metric, question=question)
    score(metric, [ITEMS[0] | {"emotion": "calm"}], question)
    sent = json.dumps([request.body["messages"] for request in llm.requests], ensure_ascii=False)
    for values in ("sad, as in Speak {high}.", "开心, as in 用高音说", "calm, as in Speak {high}."):
        assert f"Is it {values} and not {{x}}?" in sent


@pytest.mark.parametrize("metric", RUBRICS)
def test_an_unknown_placeholder_is_refused_and_an_item_without_the_tag_fails(score, llm, metric):
    with pytest.raises(earwitness.Error, match=r"mine v1 holds \{emotoin\}.*\{emotion\}"):
        score(metric, question="Is it {emotoin}?")
    assert not llm.requests
    rows = score(metric, [ITEMS[0], ITEMS[1] | {"emotion": ""}], "Is it {emotion}?")["items"]
    assert {(row["item"], row[metric]) for row in rows} == {("a", 4), ("b", None)}


def test_the_win_rates_interval_counts_items_and_not_takes():
    details = {"order_changed": 0, "empty": 0}
    outcomes = {
        item: {take: Measurement(lead, details) for take in "123"}
        for item, lead in enumerate([2, -1, -1, -1])
    }
    measure = Measure(key="audio_judge", label="Audio judge")
    observed = Scored(measure=measure, outcomes={"ours": outcomes}, texts={}, size=4)
    summary = ScoredResult(observed, ["ours"]).estimates["ours"]
    # Wilson's interval for 1 of 4.
    assert further_figures(summary, 2) == ["win rate 0.25 [0.05, 0.70]"]


def test_the_win_rate_counts_a_tie_as_half(score, llm):
    def prefers_high(request):
        pitches = pitches_in(request)
        return scored(max(-3, min(3, (pitches["B"] - pitches["A"]) / 100)))

    llm.answer = prefers_high
    items = [{"id": key, "text": "Hello there."} for key in "abcde"]
    pitches = {"base": [300] * 5, "ours": [400, 400, 400, 100, 300]}
    systems = score("audio_judge", items, pitches=pitches, audio_judge_against="base")["systems"]
    totals = systems["ours"]["audio_judge"]["totals"]
    assert [totals[name] for name in ("wins", "ties", "losses", "win_rate")] == [3, 1, 1, 0.7]
    # Of all 3,125 resamples of (1, 1, 1, 0, 0.5), 1% are under 0.3, 9% are 0.4 or under, and 8% are 1.
    assert 0.3 <= round(totals["win_rate_low"], 9) <= 0.4 and totals["win_rate_high"] == 1
    assert "win_rate" not in systems["base"]["audio_judge"]["totals"]
    assert "instruction" not in text_in(llm.requests[0])


def test_a_shard_is_checked_against_the_whole_batch(score):
    items = [ITEMS[0] | {"emotion": ""}, ITEMS[1]]
    shards = [score("judge", items, "Is it {emotion}?", shard=f"{k}/2")["items"] for k in (1, 2)]
    assert [{row["judge"] for row in rows} for rows in shards] == [{None}, {4}]
    with pytest.raises(earwitness.Error, match="'cpwer' is for dialogues"):
        score("cpwer", shard="1/2")
    with pytest.raises(earwitness.Error, match="'mer' is for Mandarin"):
        score("mer", ITEMS[:1], shard="1/2")
