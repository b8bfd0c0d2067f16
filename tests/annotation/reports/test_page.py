import re
from xml.etree import ElementTree

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from scipy import stats

from annotation.listening.setup.lifecycle import create_test, open_test
from annotation.scoring.control import request_scoring
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.reports.helpers import (
    download,
    download_json,
    html_of,
    opinion,
    store_error_rates,
    text_of,
)
from tests.factories import make_study
from tests.reports import findings_of


def test_the_page_gives_the_verdict_the_scores_and_the_raters(admin_client, study, rated_test):
    store_error_rates(study, "cer", {"alpha": [0, 10] * 3, "beta": [20, 40] * 3})
    text = text_of(admin_client, study)
    assert "alpha is reliably better than beta." in text
    assert (
        "Prosodic appropriateness ↑ higher is better Raters Items Ratings CER (%) ↓ lower is better" in text
    )
    ends = r"[\d.]+ to [\d.]+"
    assert re.search(rf"alpha 4.00 {ends} 4.50 [\d.]+ to 5.00 3.50 {ends} 4 6 24 5.00 {ends}", text)
    assert "1–5 scale" in text
    assert "Raters kept4 Excluded1" in text
    assert rated_test.raters.first().sittings.first().exclusion in text
    assert re.search(rf"All raters \(5\) alpha 4.00 {ends} 3.40", text)
    # The ratings are complete, but only one of the study's metrics is scored.
    assert re.findall(r"Provisional.{0,33}", text) == ["Provisional: some outputs are not scored yet"]
    assert "Simulated" not in text


def test_a_study_with_no_test_and_no_scores_says_so(admin_client, study):
    text = text_of(admin_client, study)
    assert "No listening test yet." in text
    assert "No automatic scores yet." in text


def test_a_test_with_no_ratings_says_why(admin_client, study):
    create_test(study=study, name="Draft")
    assert "has not opened" in text_of(admin_client, study)
    test = make_open_test(study)
    assert "No ratings yet." in text_of(admin_client, study)
    rate(test, careless=True)
    assert "No ratings count yet" in text_of(admin_client, study)


def test_one_rater_gives_a_provisional_mean_with_no_interval(admin_client, study):
    rate(make_open_test(study), opinion(0))
    text = text_of(admin_client, study)
    assert "0 of 12 clips have reached the target of 15" in text
    assert "alpha 3.50 no interval" in text
    assert "it needs at least two raters" in text
    assert "alpha is reliably better" not in text


def test_a_mean_near_the_top_of_the_scale_has_a_longer_interval_below_it(admin_client, study):
    test = make_open_test(study)
    for score in (5, 5, 4):
        rate(test, lambda output, question, score=score: score)
    mean = findings_of(test).headline.estimates["alpha"]
    assert mean.mean - mean.low > stats.t.ppf(0.975, 2) / 3


def test_scores_still_arriving_are_marked(admin_client, study):
    request_scoring(study)
    store_error_rates(study, "wer", {"alpha": [10, 30, None]})
    text = text_of(admin_client, study)
    assert "Scoring is under way: 3 of 24" in text
    assert re.search(r"Scored Missing Failed Waiting alpha 20.00 .* 2 0 1 3 beta( –)+ 0 0 0 6", text)
    assert "whisper-test" in text


def test_tests_are_chosen_one_at_a_time_and_never_pooled(admin_client, study):
    first, second = make_open_test(study, "First"), make_open_test(study, "Second")
    create_test(study=study, name="Unrated")
    rate(first, lambda output, question: 2)
    rate(second, lambda output, question: 4)
    assert "alpha 2.00" in text_of(admin_client, study, test=first.pk)
    assert "alpha 4.00" in text_of(admin_client, study)


def test_a_system_outside_a_test_does_not_change_its_metric_verdict(admin_client, db):
    study = make_study(systems=("alpha", "beta", "later"), items=6)
    test = create_test(study=study, name="Two systems")
    test.systems.set(study.systems.exclude(name="later"))
    open_test(test, wait=True)
    # A paired t test gives p = 0.030, which would not survive a family of three pairs.
    rates = {"alpha": [10] * 6, "beta": [10, 12, 14, 16, 18, 22], "later": [30, 0, 0, 40, 0, 9]}
    store_error_rates(study, "cer", rates)
    (pair,) = download_json(admin_client, study, "summary.json")["metrics"][0]["differences"]
    assert pair["p_holm"] == pytest.approx(stats.ttest_rel(rates["alpha"], rates["beta"]).pvalue)
    text = text_of(admin_client, study)
    assert "alpha has the best mean. It is reliably better than beta" in text
    assert "only the systems that its test played" in text
    alone = download_json(admin_client, study, "summary.json", test="none")
    assert [pair["reliable"] for pair in alone["metrics"][0]["differences"]] == [False] * 3
    assert "means.svg?test=none" in html_of(admin_client, study, test="none")


def test_a_test_that_is_not_the_studys_is_not_found(admin_client, study):
    foreign = create_test(study=make_study("Other"), name="Foreign")
    for wanted in (foreign.pk, "nonsense", "9" * 30):
        assert admin_client.get(f"/studies/{study.slug}/report/", {"test": wanted}).status_code == 404


def test_names_stay_text_on_the_page_and_in_the_chart(admin_client, db):
    names = ("语音合成", '<script>"&', "constructor")
    study = make_study("语音", systems=names, items=2, simulated=True)
    rate(make_open_test(study))
    html = html_of(admin_client, study)
    assert "<script>" not in html
    assert "Simulated ratings." in html
    # The content security policy would drop inline styles.
    assert "style=" not in html
    labels = set(ElementTree.fromstring(download(admin_client, study, "chart.svg")).itertext())
    assert labels >= set(names)
    assert any(label.startswith("Simulated") for label in labels)
    assert any(label.startswith("Provisional") for label in labels)


def test_more_raters_take_no_more_queries(admin_client, study):
    test = make_open_test(study)
    counts = []
    for _ in range(2):
        rate(test, opinion(0))
        rate(test, opinion(1))
        with CaptureQueriesContext(connection) as queries:
            html_of(admin_client, study)
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.browser
def test_the_report_fits_a_phone_and_downloads_its_summary(admin_page, study, rated_test):
    admin_page.set_viewport_size({"width": 360, "height": 700})
    admin_page.goto(f"/studies/{study.slug}/report/")
    chart = admin_page.locator(".chart img").first
    assert 250 < chart.evaluate("async image => (await image.decode(), image.naturalWidth)") <= 320
    assert admin_page.evaluate("document.documentElement.scrollWidth") == 360
    with admin_page.expect_download() as started:
        admin_page.locator("#downloads summary").click()
        admin_page.get_by_role("link", name="Summary CSV").click()
    assert started.value.suggested_filename == f"voices-test{rated_test.pk}-summary.csv"
