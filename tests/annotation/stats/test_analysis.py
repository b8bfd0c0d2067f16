import csv
import json

import numpy as np
import pytest
from scipy import stats

from annotation.stats.analysis import Difference, analyze, holm_adjusted
from annotation.stats.intervals import Estimate, Limitation
from annotation.stats.paired import paired_differences
from annotation.stats.table import RatingTable

A = "5443 443. 32.. 5.42"
B = "3422 322. 22.. 4.2."


def rows(system, grid, first_item=0):
    """Each word of the grid is a rater, each character an item, and a dot is not rated."""
    return [
        (rater, system, item, int(score))
        for rater, scores in enumerate(grid.split())
        for item, score in enumerate(scores, first_item)
        if score != "."
    ]


def analyzed(ratings, **options):
    return analyze(RatingTable.from_rows(ratings), **options)


def figures(estimate):
    return estimate.value, estimate.interval.se, estimate.interval.df, estimate.interval.half_width


@pytest.mark.parametrize(
    ("grid", "expected", "caveat"),
    [
        (A, (3.583333, 0.344937, 2.789474, 1.146134), None),
        (B, (2.545455, 0.278510, 2.457143, 1.008112), None),
        ("5 4 3 5", (4.25, 0.478714, 3, 1.523480), Limitation.ONE_ITEM),
    ],
)
def test_a_mean_matches_the_test_vector(grid, expected, caveat):
    estimate = analyzed(rows("x", grid)).systems["x"].estimate
    assert figures(estimate) == pytest.approx(expected, abs=1e-6)
    assert estimate.caveat == caveat


@pytest.mark.parametrize(
    ("first_item", "expected", "p", "shared"),
    [
        (0, (1.037879, 0.277810, 2.457143, 1.005577), 0.046698, 4),
        (10, (1.037879, 0.443339, 2.666667, 1.516117), 0.112007, 0),
    ],
)
@pytest.mark.parametrize("on_shared_items", [False, True])
def test_a_difference_matches_the_test_vector(first_item, expected, p, shared, on_shared_items):
    [pair] = analyzed(rows("B", B, first_item) + rows("A", A), on_shared_items=on_shared_items).differences
    assert (pair.a, pair.b, pair.shared_items, pair.reliable) == ("A", "B", shared, p < 0.05)
    assert (*figures(pair.estimate), pair.p) == pytest.approx((*expected, p), abs=1e-6)


def test_an_item_that_one_system_lacks_can_be_left_out_of_their_comparison():
    ratings = rows("A", A) + rows("B", B) + rows("B", "5555555 5555555 5555555 5555555", first_item=4)
    assert analyzed(ratings).differences[0].a == "B"
    [pair] = analyzed(ratings, on_shared_items=True).differences
    assert (pair.a, pair.shared_items) == ("A", 4)
    assert figures(pair.estimate) == pytest.approx((1.037879, 0.277810, 2.457143, 1.005577), abs=1e-6)


@pytest.mark.parametrize(
    ("grid", "caveat"),
    [("5431", Limitation.ONE_RATER), ("4", Limitation.ONE_RATER), ("44 44", Limitation.NO_VARIATION)],
)
def test_an_interval_that_cannot_be_estimated_is_absent_with_its_reason(grid, caveat):
    estimate = analyzed(rows("x", grid)).systems["x"].estimate
    assert (estimate.interval, estimate.caveat) == (None, caveat)


def test_a_difference_with_one_rater_is_not_tested():
    [pair] = analyzed(rows("x", "53 42") + rows("y", "21")).differences
    assert (pair.estimate.caveat, pair.p_holm, pair.reliable) == (Limitation.ONE_RATER, None, False)


@pytest.mark.parametrize(
    ("higher", "lower", "reliable"),
    [
        ("5555 " * 15, "3333 " * 15, True),
        ("53 42", "42 31", False),
        ("5 5 5 5", "3 3 3 3", True),
        ("5555 555. 55.. 5.55", "33.3 3.3. 33.. ..3.", True),
        ("543 435 354", "222 222 222", True),
    ],
)
def test_a_unanimous_difference_takes_the_least_p_of_one_answer_a_step_nearer_even(higher, lower, reliable):
    ratings = rows("x", higher) + rows("y", lower)
    stepped = [
        analyzed([*ratings[:at], (*row[:3], row[3] + (1 if row[1] == "y" else -1)), *ratings[at + 1 :]])
        for at, row in enumerate(ratings)
    ]
    [pair] = analyzed(ratings).differences
    assert (pair.estimate.interval, pair.reliable) == (None, reliable)
    assert pair.p == pytest.approx(min(each.differences[0].p for each in stepped), rel=1e-6, abs=0)


def test_unanimous_differences_survive_holm_among_four_systems():
    ratings = [row for score in "5432" for row in rows(score, f"{score * 6} " * 15)]
    assert [pair.reliable for pair in analyzed(ratings).differences] == [True] * 6


@pytest.mark.parametrize(("gap", "nearer"), [(2, 1), (1, 0), (0.25, 0)])
def test_a_metrics_steady_gap_is_tested_with_one_item_nearer_even(gap, nearer):
    values = {system: {str(item): item + gap * (system == "x") for item in range(5)} for system in "xy"}
    [pair] = paired_differences(values, lower_is_better=False)
    assert pair.p == pytest.approx(stats.ttest_1samp([nearer, *[gap] * 4], 0).pvalue)


def test_no_ratings_give_an_empty_analysis():
    result = analyzed([])
    assert (result.ratings, result.raters, result.systems, result.alpha.ordinal) == (0, 0, {}, None)


def test_repeated_ratings_stay_in_the_mean():
    system = analyzed(rows("x", "11 11") + rows("x", "55")).systems["x"]
    assert (system.n, system.raters, system.estimate.value) == (6, 2, pytest.approx(14 / 6))


def test_the_naive_intervals_are_students_and_welchs():
    a, b = ([row[3] for row in rows("", grid)] for grid in (A, B))
    result = analyzed(rows("A", A) + rows("B", B))
    mean, difference = result.systems["A"].estimate.naive, result.differences[0].estimate.naive
    assert (mean.low, mean.high) == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval())
    welch = stats.ttest_ind(a, b, equal_var=False)
    assert (difference.low, difference.high) == pytest.approx(welch.confidence_interval())


def test_holm_steps_down_and_skips_untested_pairs():
    def adjusted(*ps):
        pairs = [Difference("a", "b", Estimate(1, None, None, unanimous_p=p), 9) for p in ps]
        return [pair.p_holm for pair in holm_adjusted(pairs)]

    assert adjusted(0.01, 0.04, None, 0.03, 0.005) == pytest.approx([0.03, 0.06, None, 0.06, 0.02])
    assert adjusted(0.7, 0.6) == [1, 1]


def test_a_difference_that_passes_alone_is_not_reliable_among_three_pairs():
    result = analyzed(rows("A", A) + rows("B", B) + rows("C", "1515 515. 15.. 5.15"))
    pair = next(pair for pair in result.differences if (pair.a, pair.b) == ("A", "B"))
    assert (pair.p_holm, pair.reliable) == (pytest.approx(3 * 0.046698, abs=1e-5), False)


KRIPPENDORFF_2011 = "123321412... 1233224125.3 .3332342251. 12332441251."


def test_alpha_matches_krippendorffs_example_and_ignores_second_ratings():
    alpha = analyzed(rows("x", KRIPPENDORFF_2011) + rows("x", "555555555")).alpha
    assert (alpha.ordinal, alpha.interval) == pytest.approx((0.815388, 0.849107), abs=1e-6)


@pytest.mark.parametrize("grid", ["333 333", "1.. .2. ..3", "331 33."])
def test_alpha_is_absent_when_there_is_nothing_to_disagree_about(grid):
    alpha = analyzed(rows("x", grid)).alpha
    assert (alpha.ordinal, alpha.interval) == (None, None)


def test_alpha_on_a_fine_scale_agrees_with_the_krippendorff_package():
    import krippendorff

    random = np.random.default_rng(1)
    grid = (random.integers(0, 70, 40) + random.integers(0, 31, (5, 40))).astype(float)
    grid[random.random(grid.shape) < 0.4] = np.nan
    alpha = analyzed((r, "x", i, grid[r, i]) for r, i in np.argwhere(~np.isnan(grid))).alpha
    for level in ("ordinal", "interval"):
        assert getattr(alpha, level) == pytest.approx(krippendorff.alpha(grid, level_of_measurement=level))


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("vcc2020", ("rater", "system", "item", "score")),
        ("webmushra", ("session_uuid", "rating_stimulus", "trial_id", "rating_score")),
    ],
)
def test_real_listening_tests_give_their_expected_figures(real_data, name, columns):
    expected = json.loads((real_data / "ratings" / f"{name}.expected.json").read_text())
    rater, system, item, score = columns
    with (real_data / "ratings" / f"{name}.csv").open(newline="") as file:
        result = analyzed((r[rater], r[system], r[item], float(r[score])) for r in csv.DictReader(file))

    assert (result.ratings, result.raters) == (expected["ratings"], expected["raters"])
    assert vars(result.alpha) == pytest.approx(expected["alpha"], abs=1e-5)
    assert result.systems.keys() == expected["systems"].keys()
    for label, want in expected["systems"].items():
        found = (result.systems[label].n, *figures(result.systems[label].estimate))
        assert found == pytest.approx([want[k] for k in ("n", "mean", "se", "df", "half_width")], abs=1e-5)
    pairs = {(pair.a, pair.b): pair for pair in result.differences}
    for want in expected["differences"]:
        pair = pairs[want["a"], want["b"]]
        assert pair.estimate.value == pytest.approx(want["estimate"], abs=1e-5)
        assert pair.estimate.interval.half_width == pytest.approx(want["half_width"], abs=1e-5)
        assert pair.p == pytest.approx(want["p"], rel=1e-4)
