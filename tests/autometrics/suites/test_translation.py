import pytest
import sacrebleu

from annotation.results.suite_run import RunResult
from autometrics.errors import InputError
from autometrics.suites import read_suite
from tests.autometrics.suites import judged_helpers
from tests.autometrics.suites.judged_helpers import score, write_rows
from tests.mock_llm import scored

judge = judged_helpers.judge

_CHINESE = ["今天的天气非常好。", "我想喝一杯热茶。", "火车几点开？"]
_ENGLISH = "The cat sat on the mat."


def _row(key, source, target, reference):
    return {
        "id": key,
        "audio": f"{key}.wav",
        "question": "Source text",
        "reference": reference,
        "source_language": source,
        "target_language": target,
    }


def test_each_direction_has_sacrebleus_figures_with_a_missing_reply_as_empty(tmp_path, judge):
    judge.answer = lambda request: scored(7)
    rows = [
        *(_row(str(n), "en", "zh", text) for n, text in enumerate(_CHINESE)),
        _row("e", "zh", "en", _ENGLISH),
    ]
    replies = ["今天的天气很好。", "我想喝一杯茶。", ""]
    run = score(
        "translation",
        write_rows(tmp_path / "set.jsonl", rows),
        {"0": replies[0], "1": replies[1], "e": _ENGLISH},
    )
    chinese, english = (RunResult(run).as_dict()["directions"][name] for name in ("en-zh", "zh-en"))
    assert chinese["bleu"]["value"] == pytest.approx(
        sacrebleu.corpus_bleu(replies, [_CHINESE], tokenize="zh").score
    )
    assert chinese["chrf"]["value"] == pytest.approx(sacrebleu.corpus_chrf(replies, [_CHINESE]).score)
    assert chinese["bleu"]["low"] < chinese["bleu"]["value"] < chinese["bleu"]["high"]
    assert "tok:zh" in chinese["bleu"]["signature"]
    assert "tok:13a" in english["bleu"]["signature"]
    assert english["bleu"]["value"] == pytest.approx(100)
    assert RunResult(run).groups["direction"]["en-zh"].value == 5


def test_accents_written_as_separate_characters_cost_nothing(tmp_path, judge):
    judge.answer = lambda request: scored(7)
    table = write_rows(tmp_path / "set.jsonl", [_row("a", "en", "fr", "Le café est très bon.")])
    run = score("translation", table, {"a": "Le cafe\u0301 est tre\u0300s bon."})
    assert RunResult(run).as_dict()["directions"]["en-fr"]["bleu"]["value"] == pytest.approx(100)


def test_any_of_several_references_counts(tmp_path, judge):
    judge.answer = lambda request: scored(7)
    rows = [_row("a", "zh", "en", ["A feline was seated there.", _ENGLISH]), _row("b", "zh", "en", _ENGLISH)]
    run = score("translation", write_rows(tmp_path / "set.jsonl", rows), dict.fromkeys("ab", _ENGLISH))
    assert RunResult(run).as_dict()["directions"]["zh-en"]["chrf"]["value"] == pytest.approx(100)


def test_the_prompt_names_the_target_and_keeps_the_source_text_back(tmp_path):
    suite, dataset = read_suite(
        "translation", write_rows(tmp_path / "set.jsonl", [_row("a", "en", "French", "Oui")])
    )
    prompt = "".join(suite.prompt(dataset.items[0]))
    assert "French" in prompt
    assert "Source text" not in prompt


@pytest.mark.parametrize("column", ["source_language", "target_language", "reference"])
def test_an_empty_column_is_named(tmp_path, column):
    with pytest.raises(InputError, match=f"'{column}'"):
        read_suite(
            "translation", write_rows(tmp_path / "set.jsonl", [{**_row("a", "en", "fr", "Oui"), column: ""}])
        )
