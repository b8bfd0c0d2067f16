from statistics import fmean

import pytest
from scipy import stats

from annotation.listening.kinds.base import usual_questions
from annotation.models import ListeningTest, Trial
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.reports.helpers import download, download_csv, download_json, store_error_rates, text_of
from tests.factories import make_study
from tests.reports import findings_of


def rate_all(test, **scores):
    """One rater for each position of the systems' lists of scores."""
    for turn in zip(*scores.values(), strict=True):
        given = dict(zip(scores, turn, strict=True))
        rate(test, lambda output, question, given=given: given[output.system.name])


def headline(client, study):
    test = download_json(client, study, "summary.json")["test"]
    return test["measures"][test["headline"]]


@pytest.mark.parametrize("kind", ["mos", "similarity"])
def test_single_clips_give_means_and_differences(admin_client, kind):
    study, alpha, beta = make_study(prompts=True), [5, 4, 4], [2, 2, 1]
    test = make_open_test(study, kind=kind, target=3)
    rate_all(test, alpha=alpha, beta=beta)
    result = headline(admin_client, study)
    assert result["systems"]["beta"]["mean"] == pytest.approx(5 / 3)
    assert result["differences"][0]["p"] == pytest.approx(stats.ttest_rel(alpha, beta).pvalue)
    assert "alpha is reliably better than beta." in text_of(admin_client, study)
    ratings = findings_of(test).headline.ratings
    assert (ratings.rater_names, ratings.item_names) == (("R001", "R002", "R003"), ("utt0", "utt1", "utt2"))


def test_mushras_anchor_is_a_row_of_its_own_and_the_reference_is_marked(admin_client):
    study = make_study()
    test = make_open_test(study, kind="mushra", reference_system=study.systems.get(name="alpha"))
    rate_all(test, alpha=[100, 90], beta=[60, 70])
    store_error_rates(study, "wer", {"alpha": [0, 10, 0], "beta": [20, 40, 0]})
    means = {name: system["mean"] for name, system in headline(admin_client, study)["systems"].items()}
    assert means == {"alpha": 95, "beta": 65, "3.5 kHz low-pass": 0}
    text = text_of(admin_client, study)
    chart = download(admin_client, study, "chart.svg").decode()
    assert all(label in chart for label in (">100<", ">alpha (hidden reference)<"))
    for expected in ("alpha hidden reference 95.00", "3.5 kHz low-pass anchor 0.00", "0–100 scale"):
        assert expected in text
    rows = [row for row in download_csv(admin_client, study, "ratings.csv") if row["counts"] == "true"]
    assert {(row["system"], row["role"]) for row in rows if row["score"] in ("0", "100")} == {
        ("alpha", "hidden reference"),
        ("3.5 kHz low-pass", "anchor"),
    }


def test_an_added_question_stays_out_of_cmos(admin_client, study):
    questions = usual_questions(ListeningTest(kind="cmos", language="en"))
    test = make_open_test(study, questions=[{**questions[0], "key": "warmth", "name": "Warmth"}, *questions])
    rate(test, lambda output, question: {"naturalness": 4, "prosody": 3, "warmth": 1}[question])
    means = {each.measure.key: each.estimates["alpha"].mean for each in findings_of(test).results}
    assert list(means.items()) == [("cmos", 3.5), ("naturalness", 4), ("prosody", 3), ("warmth", 1)]


@pytest.mark.parametrize(
    ("kind", "beta", "values", "even", "scale"),
    [
        ("comparative", [5, 4, 5, 4], [3, 2, 3, 2], 0, "−3 to +3 scale"),
        ("preference", [3, 3, 2, 1], [1, 1, 0.5, 0], 0.5, "0–1 scale"),
    ],
)
def test_answers_about_pairs_are_corrected_for_side(admin_client, study, kind, beta, values, even, scale):
    test = make_open_test(study, kind=kind, target=4)
    rate(test, lambda output, question: 5 * (output.system.name == "alpha"), careless=True)
    rate_all(test, alpha=[2] * 4, beta=beta)
    [pair] = headline(admin_client, study)["differences"]
    assert (pair["a"], pair["b"], pair["estimate"]) == ("beta", "alpha", fmean(values))
    assert pair["p_holm"] == pytest.approx(stats.ttest_1samp(values, even).pvalue)
    assert pair["share_for"] == fmean(value > even for value in values)
    text = text_of(admin_client, study)
    assert text.count(scale) >= 4
    assert "All raters (5) beta over alpha" in text
    assert b"beta over alpha" in download(admin_client, study, "chart.svg")
    assert {"pair", "side_bias"} <= {row["row"] for row in download_csv(admin_client, study, "summary.csv")}

    rows = [row for row in download_csv(admin_client, study, "ratings.csv") if row["counts"] == "true"]
    assert {(row["system"], row["side"], row["versus"]) for row in rows} == {
        ("alpha", "B", "beta"),
        ("beta", "B", "alpha"),
    }
    favour = fmean(int(row["score"]) * (1 if row["system"] == "beta" else -1) for row in rows)
    assert (0.5 + favour / 2 if even else favour) == fmean(values)


@pytest.mark.parametrize("kind", ["comparative", "preference"])
def test_pairs_with_no_ratings_that_count_say_so(admin_client, study, kind):
    test = make_open_test(study, kind=kind)
    assert "No ratings yet." in text_of(admin_client, study)
    rate(test, careless=True)
    assert "No ratings count yet" in text_of(admin_client, study)


def test_the_spread_design_is_provisional_until_each_system_has_its_raters(admin_client, study):
    test = make_open_test(study, design="spread", target=4, items_per_rater=3)
    rate(test)
    assert "Each system needs 4 counted raters; the least-rated system has 1." in text_of(admin_client, study)
    for _ in range(3):
        rate(test)
    assert "Provisional" not in text_of(admin_client, study)


def test_the_raw_export_has_checks_and_comments_but_no_dictation_or_identity(admin_client, study):
    test = make_open_test(study, headphone_check=True, gold_checks=True)
    rate(test)
    test.raters.update(label="Ada", prolific_pid="PID77", prolific_study="ST77", prolific_session="SE77")
    Trial.objects.filter(purpose="scored").update(comment="=hiss")
    Trial.objects.filter(position=0).update(purpose="dictation", comment="the secret sentence")
    rows = download_csv(admin_client, study, "ratings.csv")
    assert {(row["purpose"], row["passed"], row["comment"]) for row in rows} == {
        *((purpose, "true", "") for purpose in ("dictation", "headphones", "attention", "gold")),
        ("scored", "", "'=hiss"),
    }
    assert {row["variant"] for row in rows if row["purpose"] == "gold"} == {"plain", "degraded"}
    exported = download(admin_client, study, "ratings.json").decode()
    assert not any(private in exported for private in ("Ada", "PID77", "ST77", "SE77", "secret"))


@pytest.mark.parametrize(("items", "enough"), [(5, False), (6, True)])
def test_a_unanimous_preference_needs_six_items(admin_client, items, enough):
    study = make_study(items=items, seconds=0.1)
    rate_all(make_open_test(study, kind="preference", target=3), alpha=[5] * 3, beta=[1] * 3)
    text = text_of(admin_client, study)
    assert ("alpha is reliably better than beta." in text) == enough
    assert ("A preference needs 6 items for a verdict" in text) != enough
