import pytest

from annotation.listening.raters.exclusion import restore_rater
from annotation.listening.sitting.joining import add_raters, declare_language
from annotation.models import Audio, ScoringSettings
from annotation.reports.current import build_report
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.reports.documents import file_document
from tests.annotation.reports.helpers import store_error_rates
from tests.reports import exported

OPTIONAL = ["volume", "headphone check", "practised", "gold check", "repeated", "turned away", "spread"]


def missing_from(text, *phrases):
    return [phrase for phrase in phrases if phrase not in text]


def test_a_plain_test_claims_no_check_that_was_off(study, rated_test):
    ScoringSettings.objects.create(study=study, metrics=["wer"])  # or CER would be unfinished
    store_error_rates(study, "wer", {"alpha": [0] * 6, "beta": [40] * 6})
    text = build_report(study, rated_test).methods
    assert not missing_from(
        text,
        "2 systems on 6 items in a Conversational-style",
        "4 raters for each clip",
        "levelled to −23 LUFS",
        "The text was shown",
        "not English were excluded",
        "Of 5 raters, we excluded 1 (failed two checks)",
        "48 ratings for each question, from 4 raters",
        "both rater and item (CR2",
        "For WER, the recipe was: whisper-test, float32.",
        *(question["text"] for question in rated_test.questions),
    )
    assert missing_from(text, *OPTIONAL, "dictation", "Provisional") == [
        *OPTIONAL,
        "dictation",
        "Provisional",
    ]


def test_a_screened_test_names_each_of_its_steps(study):
    steps = ["volume_step", "headphone_check", "training", "gold_checks", "repeats", "turn_away_non_native"]
    test = make_open_test(
        study,
        kind="comparative",
        design="spread",
        level_loudness=False,
        show_text=False,
        **dict.fromkeys(steps, True),
    )
    rate(test)
    declare_language(add_raters(test, [""])[0], "fr")
    text = exported(build_report(study, test), "methods.txt").decode()
    assert not missing_from(
        text,
        *OPTIONAL,
        "Provisional",
        "a comparative test",
        "Raters were asked",
        "on a scale from −3 (“A is much better”) to +3",
        "15 raters for each system",
        "without loudness levelling",
        "The text was hidden",
        "a further 1 rater before any trial",
        "corrected for the side",
    )
    assert "recipe" not in text


def test_an_exclusion_that_an_admin_lifted_is_disclosed(study, rated_test, admin_user):
    restore_rater(rated_test.raters.first(), user=admin_user, reason="Their headphones were faulty")
    assert "overrode the exclusion of 1 rater" in build_report(study, rated_test).methods


def test_ratings_from_elsewhere_are_described_only_as_far_as_the_file_goes():
    text = file_document().methods
    assert not missing_from(
        text, "1–5 scale", "23 ratings of 2 systems, from 4 raters on 4 items", "two-sided p"
    )
    unknown = ["language", "check", "exclude", "browser", "LUFS"]
    assert missing_from(text, *unknown) == unknown


@pytest.mark.parametrize(
    ("kind", "phrase"),
    [
        ("preference", "and chose “Clip A”, “No preference” or “Clip B”."),
        ("mushra", "over the 3 pairs of systems, counting the hidden reference and anchor."),
        ("mos", "its two-sided p was under 0.05. "),
    ],
)
def test_each_kind_is_described_in_words_that_fit_it(study, kind, phrase):
    test = make_open_test(
        study, kind=kind, reference_system=study.systems.first() if kind == "mushra" else None
    )
    rate(test, lambda output, question: 100 if kind == "mushra" else 3)
    assert phrase in build_report(study, test).methods


def test_the_rule_for_unanimity_is_named_only_where_it_was_used():
    assert "nearer even" not in file_document().methods
    unanimous = ["55555555"] * 6, ["33333333"] * 6
    assert "nearer even" in file_document(grids=unanimous).methods


def test_the_paragraph_claims_no_limit_that_long_clips_broke(study, rated_test):
    assert "last at most 20 minutes" in build_report(study, rated_test).methods
    Audio.objects.update(seconds=600)
    rated_test.whole_clips = True
    # 90 s of introduction, then three scored pages and two checks, each 2 × 600 s and 11 s to answer.
    assert "last up to about 103 minutes" in build_report(study, rated_test).methods
