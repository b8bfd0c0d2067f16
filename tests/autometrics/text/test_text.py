import random
from dataclasses import astuple

import jiwer
import pytest

from autometrics.text.edits import Edits, count_edits, normalise, normalise_seed


@pytest.mark.parametrize(
    ("text", "language", "is_transcript", "expected"),
    [
        ("Don't STOP,  now!", "en", False, "don't stop now"),
        ("a well-known fact", "en", False, "a wellknown fact"),
        ("don’t", "en", True, "dont"),
        ("3 cats\n", "en", True, "3 cats"),
        ("每日經濟，新聞。", "zh", True, "每日经济新闻"),
        ("每日經濟，新聞。", "zh", False, "每日經濟新聞"),
        ("用《iPhone》吗？", "zh", False, "用iPhone吗"),
        ("経済の新聞", "ja", True, "経済の新聞"),
    ],
)
def test_the_seed_normaliser_follows_the_protocol(text, language, is_transcript, expected):
    assert normalise_seed(text, language, is_transcript=is_transcript) == expected


@pytest.mark.parametrize(
    ("heard", "edits", "rate"),
    [
        ("a b c d", Edits(0, 0, 0, 4), 0),
        ("a x c d", Edits(1, 0, 0, 4), 25),
        ("b c d e", Edits(0, 1, 1, 4), 50),
        ("", Edits(0, 4, 0, 4), 100),
        ("a b c d e e e e e e", Edits(0, 0, 6, 4), 150),
    ],
)
def test_edits_are_counted_by_kind_and_rates_are_not_clipped(heard, edits, rate):
    counted = count_edits(["a", "b", "c", "d"], heard.split())
    assert (counted, counted.rate) == (edits, rate)


@pytest.mark.parametrize(
    ("language", "written", "spoken"),
    [
        ("en", "３ Cats, ‘well-known’; don’t", "three cats well known don't"),
        ("en", "1,205 or 105", "one thousand two hundred and five or a hundred five"),
        (
            "en",
            "in 1984, 2005 and the 1990s",
            "in nineteen eighty-four, two thousand five and the nineteen nineties",
        ),
        ("en", "the 21st and 118th", "the twenty-first and one hundred eighteenth"),
        ("en", "3.14 is 50%", "three point one four is fifty per cent"),
        (
            "en",
            "$1, £2.50, $1.5 million",
            "one dollar, two pounds fifty pence, one point five million dollars",
        ),
        ("en", "at 10:30, 9:05 or 7:00", "at ten thirty, nine oh five or seven"),
        ("en", "007 " + "9" * 5000, "zero zero seven" + " nine" * 5000),
        ("zh", "每日經濟，用ｉPhone", "每日经济用iphone"),
        ("zh", "2024年5月增长3.5%", "二〇二四年五月增长百分之三点五"),
        ("zh", "2个人用了10年和1,200元", "兩個人用了十年和一千二百元"),
        ("zh", "拨13800138000", "拨幺三八零零幺三八零零零"),
        ("de", "STRASSE", "Straße"),
    ],
    ids=lambda value: value[:20],
)
def test_the_lenient_normaliser_equates_ways_of_writing_the_same_speech(language, written, spoken):
    first, second = (normalise(text, language, "lenient") for text in (written, spoken))
    assert first == second if language != "zh" else first.replace(" ", "") == second.replace(" ", "")


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "We’ll buy 13, not 30.", "we'll buy thirteen not thirty"),
        ("en", "a hundred and then some", "one hundred and then some"),
        ("zh", "軟體有35個", "软体有三十五个"),
        ("hi", "नमस्ते।", "नमस्ते"),
    ],
)
def test_the_lenient_normaliser_keeps_what_is_spoken(language, text, expected):
    assert normalise(text, language, "lenient") == expected


def test_edits_are_counted_as_jiwer_counts_them():
    rng = random.Random(0)
    for _ in range(300):
        said, heard = (rng.choices(["a", "b", "cat", "的"], k=rng.randint(1, 80)) for _ in range(2))
        theirs = jiwer.process_words(" ".join(said), " ".join(heard))
        expected = theirs.substitutions, theirs.deletions, theirs.insertions, len(said)
        assert astuple(count_edits(said, heard)) == expected
