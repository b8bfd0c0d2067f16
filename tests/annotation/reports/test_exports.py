import codecs
from statistics import fmean

import pytest
from scipy import stats

from annotation.listening.setup.lifecycle import close_test
from annotation.models import Rating
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.reports.helpers import download, download_csv, download_json, opinion, store_error_rates
from tests.factories import make_study

EXPORTS = ["summary.csv", "summary.json", "ratings.csv", "ratings.json"]


def test_cmos_is_one_value_for_each_kept_rater_and_clip(admin_client, study, rated_test):
    test = download_json(admin_client, study, "summary.json")["test"]
    means = {key: measure["systems"]["beta"]["mean"] for key, measure in test["measures"].items()}
    assert means == {"cmos": 1.75, "naturalness": 2.25, "prosody": 1.25}
    cmos = test["measures"]["cmos"]
    alpha = cmos["systems"]["alpha"]
    assert (alpha["n"], alpha["mean"]) == (24, 4)
    # Alpha's scores vary by rater alone, where the method reduces to a t interval over rater means.
    assert (alpha["low"], alpha["high"]) == pytest.approx(
        stats.ttest_1samp([3.5, 4.5, 3.5, 4.5], 0).confidence_interval()
    )
    assert alpha["naive"]["half_width"] < alpha["half_width"]
    assert cmos["all_raters"]["raters"] == 5
    assert cmos["all_raters"]["alpha"]["ordinal"] < cmos["alpha"]["ordinal"]
    assert (test["raters"]["kept"], test["raters"]["excluded"], test["provisional"]) == (4, 1, False)


def test_the_summary_csv_has_unclipped_intervals_differences_and_metrics(admin_client, study, rated_test):
    store_error_rates(study, "wer", {"alpha": [0, 10] * 3, "beta": [20, 40] * 3})
    rows = {
        (row["row"], row["measure"], row["rater_set"], row["system"]): row
        for row in download_csv(admin_client, study, "summary.csv")
    }
    assert float(rows["mean", "naturalness", "kept", "alpha"]["high"]) > 5
    difference = rows["difference", "cmos", "kept", "alpha"]
    assert (difference["versus"], difference["estimate"], difference["reliable"]) == ("beta", "2.25", "true")
    assert difference["scale"] == "CMOS, 1 to 5"
    assert float(rows["metric", "wer", "", "beta"]["estimate"]) == 30
    assert rows["raters", "", "excluded", ""]["raters"] == "1"


def test_the_raw_export_has_every_rating_and_says_which_count(admin_client, study, rated_test):
    rows = download_csv(admin_client, study, "ratings.csv")
    assert len(rows) == Rating.objects.count()
    assert all((row["counts"] == "true") == (not row["why_not"]) for row in rows)
    counted = [row for row in rows if row["counts"] == "true"]
    assert {row["rater"] for row in counted} == {"R002", "R003", "R004", "R005"}
    assert fmean(int(row["score"]) for row in counted if row["system"] == "beta") == 1.75
    assert {row["why_not"] for row in rows if row["purpose"] == "attention"} == {"Attention trial"}
    as_json = download_json(admin_client, study, "ratings.json")["ratings"]
    assert [rating["score"] for rating in as_json] == [int(row["score"]) for row in rows]


def test_a_fillers_second_rating_is_exported_but_not_counted(admin_client, db):
    study = make_study(systems=("a", "b", "c"), items=1)
    rate(make_open_test(study))
    rows = download_json(admin_client, study, "ratings.json")["ratings"]
    assert sum(row["why_not"].startswith("Filler") for row in rows) == 2
    assert download_json(admin_client, study, "summary.json")["test"]["measures"]["cmos"]["ratings"] == 3


def test_a_test_with_no_ratings_exports_empty_files(admin_client, study):
    assert download_json(admin_client, study, "summary.json")["test"] is None
    make_open_test(study)
    assert download_json(admin_client, study, "ratings.json")["ratings"] == []
    assert download_csv(admin_client, study, "ratings.csv") == []


def test_no_export_names_a_rater(admin_client, study):
    test = make_open_test(study)
    rater = rate(test, opinion(0))
    test.raters.update(label="Ada Lovelace")
    for name in EXPORTS:
        exported = download(admin_client, study, name).decode()
        assert "Lovelace" not in exported
        assert rater.token not in exported


@pytest.mark.parametrize("name", ["summary.csv", "ratings.csv"])
def test_a_spreadsheet_reads_chinese_and_formulas_as_text(admin_client, db, name):
    study = make_study(systems=("=1+1", "+a", "-b", "@c", "语音", 'x,"y"'), items=1)
    rate(make_open_test(study))
    assert download(admin_client, study, name).startswith(codecs.BOM_UTF8)
    systems = {row["system"] for row in download_csv(admin_client, study, name)} - {""}
    assert systems == {"'=1+1", "'+a", "'-b", "'@c", "语音", 'x,"y"'}


def test_every_export_of_a_simulated_study_says_so(admin_client, db):
    study = make_study(simulated=True)
    rate(make_open_test(study))
    for name in ("summary", "ratings"):
        assert {row["simulated"] for row in download_csv(admin_client, study, f"{name}.csv")} == {"true"}
        assert download_json(admin_client, study, f"{name}.json")["simulated"] is True
        response = admin_client.get(f"/studies/{study.slug}/report/{name}.csv")
        assert "simulated" in response["Content-Disposition"]


def test_a_researcher_gets_raw_ratings_only_once_the_test_closes(researcher_client, study):
    test = make_open_test(study)
    rate(test)
    address = f"/studies/{study.slug}/report/"
    assert [researcher_client.get(address + name).status_code for name in EXPORTS] == [200, 200, 403, 403]
    assert b"ratings.csv" not in researcher_client.get(address).content
    close_test(test)
    assert b"ratings.csv" in researcher_client.get(address).content
    assert download_csv(researcher_client, study, "ratings.csv")


@pytest.mark.parametrize("name", ["", "chart.svg", *EXPORTS])
def test_another_studys_report_does_not_exist_for_a_researcher(researcher_client, name):
    other = make_study("Other", items=1)
    close_test(make_open_test(other))
    assert researcher_client.get(f"/studies/{other.slug}/report/{name}").status_code == 404
