import numpy as np
import pytest

from autometrics.audio.sound import Sound
from autometrics.metrics.acoustics import waveform_facts
from autometrics.metrics.diagnosis.alignment import Heard
from autometrics.metrics.diagnosis.failures import find_failures, leaks_prompt, timing_of
from benchmarks.failures import passages
from tests.factories import tone

TEXT = "Everyone walked slowly along the river with Anna for 20 minutes."


def heard(transcript, system="a", item=1, text=TEXT, language="en", **details):
    facts = {"transcript": transcript, "seconds": 4.0, "gap": 0.2, "last_level": -40, **details}
    return Heard(system, item, language, text, facts, {"normaliser": "seed"}, "My garden needs rain.")


@pytest.mark.parametrize(
    ("transcript", "details", "failures"),
    [
        (TEXT, {}, []),
        ("Every one walked slowly a long the liver with Hannah for 20 minutes.", {}, []),
        ("Everyone walked slowly along the river with", {}, ["cut_off"]),
        ("Everyone walked slowly along the river with Anna for 20 men", {"last_level": 0}, ["cut_off"]),
        (TEXT, {"last_level": 0}, []),
        ("Everyone walked slowly along the river with Anna for two and twenty minutes.", {}, []),
        ("Everyone walked with Anna for 20 minutes.", {}, ["skipped"]),
        (
            "Everyone walked slowly along the river the river the river with Anna for 20 minutes.",
            {},
            ["repeated"],
        ),
        (f"{TEXT} Thank you for watching.", {}, ["extra_speech"]),
        (TEXT, {"gap": 2.0}, ["long_silence"]),
        ("Thank you.", {"gap": 4.0}, ["long_silence"]),
    ],
)
def test_each_failure_is_told_from_the_others_and_from_a_slip(transcript, details, failures):
    assert find_failures([heard(transcript, **details)]) == [failures]


@pytest.mark.parametrize(
    ("transcript", "failures"),
    [
        ("他把雨伞忘在车上了", []),
        ("他把雨衣忘在车上", []),
        ("他把雨伞忘", ["cut_off"]),
        ("他把雨伞把雨伞忘在车上了", ["repeated"]),
    ],
)
def test_mandarin_goes_by_characters(transcript, failures):
    assert find_failures([heard(transcript, text="他把雨伞忘在车上了。", language="zh")]) == [failures]


def test_a_repeat_that_the_text_asks_for_is_none_and_the_prompts_words_are_a_leak():
    text = "Row your boat, row your boat."
    assert find_failures([heard("Row your boat row your boat now", text=text)]) == [[]]
    assert leaks_prompt(heard(f"needs rain. {TEXT}"))
    assert not leaks_prompt(heard(f"{TEXT} Thank you."))


def test_a_duration_is_odd_only_if_the_text_and_the_other_systems_both_say_so():
    usual = [heard(TEXT, system, item) for system in "abc" for item in (1, 2, 3)]
    slow_for_all = [heard(TEXT, system, 4, seconds=9.0) for system in "abc"]
    odd = [heard(TEXT, "d", 1, seconds=9.0), heard(TEXT, "d", 2, seconds=1.5)]
    assert find_failures([*usual, *slow_for_all, *odd]) == [[]] * 12 + [["odd_duration"]] * 2


def test_a_clip_is_also_judged_by_its_own_systems_pace():
    usual = [heard(TEXT, system, item) for system in "ab" for item in range(7)]
    quick = [heard(TEXT, "c", item, seconds=3.0) for item in range(4)]
    one_word_lost = TEXT.replace("slowly ", "")
    odd = [
        heard(TEXT, "c", 4, seconds=5.5),
        heard(one_word_lost, "c", 5, seconds=3.0),
        heard(one_word_lost, "c", 6, seconds=2.2),
    ]
    assert find_failures([*usual, *quick, *odd])[-3:] == [["odd_duration"], [], ["skipped", "odd_duration"]]
    alone = find_failures([*quick, *odd], timing_of([*usual, *quick, *odd]))
    assert alone[-3:] == [["odd_duration"], [], ["skipped", "odd_duration"]]


@pytest.mark.parametrize(
    ("changes", "failures"),
    [
        ({10: "of the", 50: "of the", 90: "w90 a"}, []),
        ({10: "", 11: ""}, []),
        ({10: "w10 w10 w10 w10"}, []),
        ({10: "w10 w8 w9 w10"}, ["repeated"]),
        ({10: "w10" + " w10" * 9}, ["repeated"]),
        ({10: "", 11: "", 12: ""}, ["skipped"]),
    ],
)
def test_a_long_text_allows_for_more_slips(changes, failures):
    words = [f"w{n}" for n in range(100)]
    text, transcript = (
        " ".join(each).translate(str.maketrans("0123456789", "abcdefghij"))
        for each in (words, [changes.get(n, word) for n, word in enumerate(words)])
    )
    assert find_failures([heard(transcript, text=text, gap=1.8)]) == [failures]


@pytest.mark.realdata
@pytest.mark.parametrize(("minutes", "count"), [(1, 100), (10, 30)])
def test_clean_passages_are_seldom_flagged_at_any_length(real_data, minutes, count):
    for shares in passages(real_data, minutes, count).values():
        assert min(shares.pop("planted_repeated_found"), shares.pop("planted_skipped_found")) >= 0.9
        assert max(shares.values(), default=0) < 0.05


def test_the_waveform_shows_its_longest_gap_and_how_it_ends():
    sound = tone(seconds=1).samples
    facts = waveform_facts(Sound(np.concatenate([sound, np.zeros(32_000, np.float32), sound]), 16_000))
    assert (facts["gap"], facts["last_level"]) == (2.0, pytest.approx(0, abs=0.5))
    assert waveform_facts(Sound(np.concatenate([sound, sound[:8000] / 1000]), 16_000))["last_level"] < -50
    assert waveform_facts(Sound(np.zeros(8000, np.float32), 8000))["gap"] == 1
