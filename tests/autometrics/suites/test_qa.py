import pytest

from annotation.results.suite_run import RunResult
from autometrics.errors import InputError
from autometrics.suites import read_suite
from tests.autometrics.suites import judged_helpers
from tests.autometrics.suites.judged_helpers import score, write_rows

judge = judged_helpers.judge

_ROWS = [{"qId": key, "qText": "who?", "answers": ["Ann", "Bo"]} for key in "abc"]


@pytest.mark.realdata
def test_web_questions_load_unchanged(real_data):
    _, dataset = read_suite("qa", real_data / "webquestions")
    assert len(dataset.items) == 2032
    assert dataset.items[0].reference == "Jamaican Creole English Language; Jamaican English"


def test_a_spoken_question_is_not_also_sent_as_text(tmp_path):
    (tmp_path / "llama.tsv").write_text("Questions\tAnswer\tWav Filename\nCapital of France?\tParis\t1.wav\n")
    suite, dataset = read_suite("qa", tmp_path / "llama.tsv")
    [item] = dataset.items
    assert (item.key, item.reference, item.audio) == ("1", "Paris", tmp_path / "1.wav")
    assert "France" not in "".join(suite.prompt(item))


def test_a_question_with_no_audio_is_sent_as_text(tmp_path):
    (tmp_path / "alpaca.json").write_text('[{"instruction": "Rhyme.", "output": "a; b", "dataset": "koala"}]')
    suite, dataset = read_suite("qa", tmp_path / "alpaca.json")
    assert (suite.prompt(dataset.items[0]).text, dataset.items[0].groups) == ("Rhyme.", {"category": "koala"})


def test_open_audio_bench_keeps_its_sets_apart(tmp_path):
    tables = {
        "web": "question,answers,audio_filename\nq,a;b,0.mp3",
        "alpaca": "instruction,output,audio_filename\nq,a,0.mp3",
    }
    for name, text in tables.items():
        (tmp_path / name / "audios").mkdir(parents=True)
        (tmp_path / name / "audios/0.mp3").touch()
        (tmp_path / name / f"{name}.csv").write_text(text)
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    _, dataset = read_suite("qa", tmp_path)
    assert [(item.key, item.reference) for item in dataset.items] == [("alpaca/0", "a"), ("web/0", "a; b")]
    assert all(item.audio.is_file() for item in dataset.items)
    assert "other.csv" in dataset.warnings[0]


def test_a_row_with_no_question_is_named(tmp_path):
    (tmp_path / "web.csv").write_text("question,answers\nwho?,a\n,b\n")
    with pytest.raises(InputError, match=r"line 3.*no question"):
        read_suite("qa", tmp_path)


def test_a_missing_answer_scores_one_and_a_failure_is_kept_apart(tmp_path, judge):
    run = score("qa", write_rows(tmp_path / "web.jsonl", _ROWS), {"a": "9", "b": "no idea"})
    overall = RunResult(run).overall
    assert (overall.value, overall.missing, overall.failed) == (5, 1, 1)
    assert (overall.lowest, overall.highest) == pytest.approx((11 / 3, 20 / 3))
    assert (run.outcomes["a"].details["verdict"], run.outcomes["a"].details["reason"]) == (
        "9/10",
        "As it says.",
    )


@pytest.mark.parametrize(("top", "asked"), [(10, 1), (5, 0)])
def test_a_users_rubric_is_used_only_if_its_scale_fits(tmp_path, judge, top, asked):
    rubric = f'name = "mine"\nversion = 1\nscale = [1, {top}]\ninstructions = "Be stern."'
    run = score("qa", write_rows(tmp_path / "web.jsonl", _ROWS), {"a": "4"}, judge_rubric=rubric)
    assert ["Be stern." in each.body["messages"][0]["content"] for each in judge.requests] == [True] * asked
    assert any("runs from 1 to 5" in problem for problem in run.problems) == (not asked)
