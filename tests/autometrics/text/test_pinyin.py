from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autometrics.options import Options
from autometrics.samples import Measurement
from autometrics.suites import find_suite
from autometrics.suites.data import BenchItem
from autometrics.text.edits import count_edits
from autometrics.text.pinyin import KINDS, read_aloud, substitution_kinds
from tests.autometrics.suites.by_rule import result_of


@pytest.mark.parametrize(
    ("said", "heard", "found"),
    [
        ("他在家", "她再家", ["homophone", "homophone"]),
        ("我买书", "我卖书", ["tone"]),
        ("去银行", "去银航", ["homophone"]),
        ("去银行", "去银形", ["syllable"]),
        ("他行走", "他形走", ["homophone"]),
        ("重新来", "虫新来", ["homophone"]),
        ("很重要", "很虫要", ["syllable"]),
        ("銀行", "銀航", ["homophone"]),
        ("慢慢地走", "慢慢的走", ["homophone"]),
        ("绿色", "路色", ["syllable"]),
        ("他在这家", "他再家", ["homophone"]),
        ("他就在家", "他再家", ["homophone"]),
        ("他在家", "他就再这家", ["homophone"]),
        ("三个", "3个", ["syllable"]),
        (["用", "mp3"], ["用", "mp4"], ["syllable"]),
        ("你好", "", []),
    ],
)
def test_substitutions_are_told_apart_by_sound_in_context(said, heard, found):
    assert substitution_kinds(said, heard) == found


def test_every_token_has_one_reading():
    assert read_aloud(["我", "iPhone", "的", "_", "银", "行"]) == [
        "wo3",
        "iphone",
        "de5",
        "_",
        "yin2",
        "hang2",
    ]


@settings(max_examples=100, deadline=None)
@given(*[st.text("在再栽银行航a3㐂𠮷𪜀〇乾", min_size=least, max_size=12) for least in (1, 0)])
def test_the_kinds_add_up_to_the_substitutions_that_cer_counts(said, heard):
    found = substitution_kinds(said, heard)
    assert len(found) == count_edits(said, heard).substitutions
    assert set(found) <= set(KINDS)


def _bench(language, *pairs, strip=()):
    suite, toolkit = find_suite("asr"), SimpleNamespace(options=Options())
    items = [BenchItem(key=str(n), language=language, reference=pair[0]) for n, pair in enumerate(pairs)]
    grades = {
        item.key: suite.grade([item], [heard], toolkit)[0]
        for item, (_, heard) in zip(items, pairs, strict=True)
        if heard
    }
    kept = {
        key: Measurement(grade.value, {n: v for n, v in grade.details.items() if n not in strip})
        for key, grade in grades.items()
    }
    return result_of(suite, items, kept).as_dict()


def test_the_recognition_benchmark_splits_mandarin_substitutions():
    result = _bench("zh", ("他在 银行 买书。", "她再银形卖书"), ("你好世界", None))
    assert result["substitution_kinds"] == {"homophone": 2, "tone": 1, "syllable": 1}
    assert (result["value"], result["pinyin"][0]["value"]) == (80, 60)


def test_other_languages_and_grades_made_without_the_split_show_none():
    assert "substitution_kinds" not in _bench("ja", ("銀行", "銀航"))
    assert "substitution_kinds" not in _bench("zh", ("在", "再"), strip=("homophone", "tone", "syllable"))
