import json

import pytest

from annotation.ratings_files.reading import analyze_file
from autometrics.errors import InputError
from autometrics.options import RatingsOptions

HEADER = "rater,system,item,score"


def ratings(raters, score, label):
    return [
        f"{rater},{system},u{item},{score},{label}" for rater in raters for system in "AB" for item in (0, 1)
    ]


TWO_TESTS = [*ratings("ab", 5, "one"), *ratings("cd", 2, "two")]
SAME_RATERS = [*ratings("abc", 5, "one"), *(row.replace(",u", ",v") for row in ratings("abc", 2, "two"))]


@pytest.fixture
def analyze(tmp_path):
    def run(column, rows, **options):
        (tmp_path / "t.csv").write_text("\n".join([f"{HEADER},{column}", *rows]))
        return analyze_file(tmp_path / "t.csv", RatingsOptions(**options), name="t.csv")

    return run


def mean(analyzed):
    return analyzed.report.findings.headline.analysis.systems["A"].estimate.value


@pytest.mark.parametrize("column", ["test", "Test ID", "listening_test"])
@pytest.mark.parametrize("rows", [TWO_TESTS, SAME_RATERS])
def test_several_tests_are_refused_until_one_is_chosen(analyze, column, rows):
    with pytest.raises(
        InputError, match=r"several listening tests \('one' and 'two'\). Choose one with --test"
    ):
        analyze(column, rows)
    chosen = analyze(column, [*rows, "a,A,u9,,one"], test="two")
    assert (mean(chosen), chosen.warnings, chosen.report.findings.title) == (2, [], "t, two")
    with pytest.raises(InputError, match=r"no listening test 'three'. It has 'one' and 'two'"):
        analyze(column, rows, test="three")


def test_a_test_column_that_means_something_else_has_a_way_through(analyze):
    assert analyze("test", TWO_TESTS, question="test").warnings == []
    assert mean(analyze("test", TWO_TESTS, item="test")) == 3.5
    pages = [f"{rater},A,u{page},3,page{page}" for rater in "ab" for page in range(20)]
    assert "The 'test' column has 20 values" in analyze("test", pages).warnings[0]
    assert analyze("test", pages, item="test").warnings == []
    assert analyze("test", pages, test="page19").report.findings.headline.analysis.ratings == 2


def test_rows_of_no_test_are_not_pooled_in_silence(analyze):
    [warning] = analyze("test", [*ratings("ab", 5, "one"), *ratings("c", 2, "")]).warnings
    assert "name no listening test: 4" in warning


@pytest.mark.parametrize("column", ["experiment", "Study", "task", "Batch ID"])
def test_a_column_that_splits_the_raters_is_named_with_cures_that_work(analyze, column):
    [warning] = analyze(column, TWO_TESTS).warnings
    key = column.lower().replace(" ", "_")
    assert f"The '{key}' column splits the raters into separate groups ('one' and 'two')" in warning
    assert "--test-column" in warning
    for cure in ({"test_column": key, "test": "one"}, {"question": key}):
        cured = analyze(column, TWO_TESTS, **cure)
        assert (mean(cured), cured.warnings) == (5, [])
    with pytest.raises(InputError, match="Choose one with --test"):
        analyze(column, TWO_TESTS, test_column=key)
    with pytest.raises(InputError, match="with --test-column"):
        analyze(column, TWO_TESTS, test="one")


def test_only_a_telling_name_warns_when_the_raters_are_not_split(analyze):
    assert "'experiment' column has 2 values" in analyze("experiment", SAME_RATERS).warnings[0]
    assert analyze("task", SAME_RATERS).warnings == []
    assert analyze("session", [row for rater in "abc" for row in ratings(rater, 3, rater)]).warnings == []


def test_json_rows_are_checked_too(tmp_path):
    rows = [dict(zip([*HEADER.split(","), "experiment"], row.split(","), strict=True)) for row in TWO_TESTS]
    (tmp_path / "t.json").write_text(json.dumps(rows))
    assert "'experiment' column splits" in analyze_file(tmp_path / "t.json", RatingsOptions()).warnings[0]
    assert mean(analyze_file(tmp_path / "t.json", RatingsOptions(test_column="experiment", test="two"))) == 2
