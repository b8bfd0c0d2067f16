import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.listening.setup.item_choice import ItemChoice
from annotation.models import Recipe
from annotation.reports.current import build_report
from annotation.results.findings import Findings
from annotation.results.observations import Measure, Scale
from annotation.results.report import Report
from annotation.stats.table import RaterCounts, RatingTable
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.reports.documents import file_document
from tests.annotation.reports.helpers import (
    download_csv,
    download_json,
    html_of,
    opinion,
    store_error_rates,
    text_of,
)
from tests.factories import make_study
from tests.reports import answers_to_one_question

RATES = {"alpha": [0, 10, 0, 10, 0, 0], "beta": [20, 40, 30, 40, 20, 30]}


def document_of(rows):
    table = RatingTable.from_rows(rows)
    raters, answers = RaterCounts(len(table.rater_names)), answers_to_one_question(table, "mos")
    findings = Findings(
        "A file", Scale("mos", "MOS", 1, 5), [Measure(key="mos", label="MOS")], raters, answers
    )
    return Report("A file", "file", {"": findings})


def test_the_verdict_on_62_systems_is_three_sentences():
    noise = np.random.default_rng(0).normal(0, 0.2, (8, 24))
    means = [4, 4, *[3] * 59, 2]
    # Systems of one tier get the same scores in another order, so none of them is better.
    rows = [
        (
            rater,
            f"s{system}",
            item,
            mean - system * 1e-6 + noise[(rater + system // 24) % 8, (item + system) % 24],
        )
        for system, mean in enumerate(means)
        for rater in range(8)
        for item in range(24)
    ]
    document = document_of(rows)
    assert document.verdict[0].endswith(
        "reliably better than 60 of the other 61, and cannot yet be told apart from s1."
    )
    assert document.verdict[1].endswith("It is reliably worse than all 61 others.")
    assert (
        document.verdict[2] == "Of the 1,891 pairs, 179 differ reliably and 1,712 cannot yet be told apart."
    )
    assert len(document.tables["differences-1"].rows) == 1891


def test_a_rater_who_always_gives_one_score_is_flagged():
    rows = [
        (rater, "x", item, 3 if rater == "flat" else item % 5 + 1)
        for rater in ("a", "b", "flat")
        for item in range(20)
    ]
    assert [row[0].text for row in document_of(rows).tables["flags"].rows] == ["flat"]


def test_metrics_alone_give_a_verdict_and_no_second_column_for_an_equal_wer(admin_client, study):
    store_error_rates(study, "cer", RATES)
    store_error_rates(study, "wer", RATES)
    for rows in (study.items, study.metrics, Recipe.objects):
        rows.update(language="zh")
    assert "On CER, alpha has the best mean. It is reliably better than beta." in text_of(admin_client, study)
    assert build_report(study, None).tables["main"].columns == ["System", "CER (%)"]


def test_metrics_are_shown_on_all_items_and_on_those_heard(study):
    test = make_open_test(study, items=ItemChoice("list", sorted(item.key for item in study.items.all())[:4]))
    rate(test, opinion(0))
    store_error_rates(study, "cer", RATES)
    main = build_report(study, test).tables["main"]
    assert main.columns[-2:] == ["CER (%), all items", "CER (%), heard items"]
    assert [[cell.text for cell in row[-2:]] for row in main.rows] == [["3.33", "5.00"], ["30.00", "32.50"]]


def test_the_page_and_the_summaries_set_metrics_against_listeners(admin_client, study, rated_test):
    store_error_rates(study, "cer", RATES)
    text = text_of(admin_client, study)
    assert "Too few systems to say" in text
    assert "Do not stop it because a result looks reliable" in text
    assert "alpha minus beta −26.67" in text
    (metric,) = download_json(admin_client, study, "summary.json")["metrics"]
    assert metric["correlations"]["system"]["pearson"] is None
    rows = {row["row"]: row for row in download_csv(admin_client, study, "summary.csv")}
    assert (rows["metric_difference"]["items"], rows["metric_difference"]["reliable"]) == ("6", "true")
    human = [4.0] * 6 + [1.5 + int(item.key[3:]) % 2 / 2 for item in study.items.order_by("key")]
    expected = np.corrcoef(RATES["alpha"] + RATES["beta"], human)[0, 1]
    assert float(rows["pearson_by_clip"]["estimate"]) == pytest.approx(expected)
    assert {"icc_2_1", "icc_2_k", "split_half", "ceiling_by_clip"} <= set(rows)


def test_a_larger_study_takes_no_more_queries(admin_client, db):
    counts = []
    for size in (2, 6):
        names = [f"s{number}" for number in range(size)]
        study = make_study(f"Size {size}", systems=names, items=size, seconds=1.0)
        test = make_open_test(study)
        for number in range(size):
            rate(test, opinion(number % 2))
        store_error_rates(
            study, "cer" if size == 2 else "wer", {name: range(0, 10 * size, 10) for name in names}
        )
        with CaptureQueriesContext(connection) as queries:
            html_of(admin_client, study)
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_section_is_made_only_when_it_is_asked_for():
    document = file_document()
    assert len(document.sections["main"]().rows) == 2
    assert "reliability" not in vars(document.findings.headline)
    assert document.sections["agreement"]() is document.sections["agreement"]()
    assert "reliability" in vars(document.findings.headline)
