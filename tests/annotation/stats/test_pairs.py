from dataclasses import replace

import krippendorff
import numpy as np
import pytest
from scipy import stats

from annotation.stats.intervals import Limitation
from annotation.stats.pairs import analyze_pairs
from annotation.stats.table import RatingTable

NAMES = ("x", "y", "z")


def table(answers):
    """Answers are (rater, item, the system on side A, the system on side B, score)."""
    coded = RatingTable.from_rows((rater, "", item, score) for rater, item, _, _, score in answers)
    a, b = (np.array([NAMES.index(answer[side]) for answer in answers], np.int64) for side in (2, 3))
    return replace(coded, system=b, versus=a, system_names=NAMES)


def favouring(first, second, grid, less=0):
    """Each word is a rater and each character an item; sides alternate."""
    return [
        (rater, item, second, first, int(score) - less)
        if (rater + item) % 2
        else (rater, item, first, second, less - int(score))
        for rater, scores in enumerate(grid.split())
        for item, score in enumerate(scores)
        if score != "."
    ]


def test_pairs_match_the_test_vector_whichever_side_each_system_was_on():
    answers = favouring("y", "x", "5443 443. 32.. 5.42", 2) + favouring("x", "z", "3422 322. 22.. 4.2.", 3)
    first, second = analyze_pairs(table(answers)).differences
    assert [(pair.a, pair.b, pair.n) for pair in (first, second)] == [("y", "x", 12), ("z", "x", 11)]
    for pair, expected in ((first, (1.583333, 0.344937, 2.789474)), (second, (0.454545, 0.27851, 2.457143))):
        mean, se, df = expected
        found = (pair.estimate.value, pair.estimate.interval.se, pair.estimate.interval.df)
        assert found == pytest.approx(expected, abs=1e-6)
        assert pair.p == pytest.approx(2 * stats.t.sf(mean / se, df), abs=1e-5)
    assert (first.p_holm, second.p_holm) == pytest.approx((2 * first.p, second.p))


def test_a_preference_counts_ties_half_and_is_tested_against_a_half():
    result = analyze_pairs(table(favouring("y", "x", "2 2 2 2 2 1 1 0", 1)), as_share=True)
    [pair] = result.differences
    student = stats.ttest_1samp([1, 1, 1, 1, 1, 0.5, 0.5, 0], 0.5)
    assert (pair.a, pair.estimate.value, pair.shares) == ("y", 0.75, (5 / 8, 2 / 8, 1 / 8))
    assert pair.estimate.interval.p_value(0.5) == pytest.approx(student.pvalue)
    assert pair.p == 1  # one item is one toss of a coin
    assert pair.seen_from("x").estimate.interval.high == pytest.approx(1 - student.confidence_interval().low)


def test_alpha_takes_the_item_and_pair_as_its_unit():
    alpha = analyze_pairs(table(favouring("x", "y", "013 123") + favouring("x", "z", "302 312"))).alpha
    units = [[0, 1, 3, 3, 0, 2], [1, 2, 3, 3, 1, 2]]
    assert alpha.ordinal == pytest.approx(krippendorff.alpha(units, level_of_measurement="ordinal"))


def test_a_taste_for_side_b_is_measured_and_favours_no_system():
    answers = [(r, i, *("xy" if i % 2 else "yx"), 1 + r % 2) for r in range(6) for i in range(4)]
    result = analyze_pairs(table(answers))
    assert (result.differences[0].estimate.value, result.side_bias.value) == (0, 1.5)


def test_a_system_that_always_sat_on_side_b_is_not_taken_for_side_bias():
    answers = [(r, i, "x", "y", 1 + r % 2) for r in range(6) for i in range(4)]
    assert analyze_pairs(table(answers)).side_bias.value == 0


def test_unanimous_answers_have_no_interval_and_no_answers_have_no_pairs():
    [pair] = analyze_pairs(table(favouring("x", "y", "11 11")), as_share=True).differences
    assert (pair.estimate.value, pair.estimate.caveat, pair.reliable) == (1, Limitation.NO_VARIATION, False)
    assert analyze_pairs(table([])).differences == []


@pytest.mark.parametrize("as_share", [True, False])
@pytest.mark.parametrize(("raters", "items"), [(15, 12), (15, 4), (7, 20), (9, 1)])
def test_a_unanimous_preference_is_as_reliable_as_with_one_tie(raters, items, as_share):
    grid = " ".join(["1" * items] * raters)
    [pair], [with_a_tie] = (
        analyze_pairs(table(favouring("x", "y", each)), as_share=as_share).differences
        for each in (grid, "0" + grid[1:])
    )
    assert (pair.estimate.interval, pair.reliable) == (None, items >= 6 or not as_share)
    assert pair.p == pytest.approx(with_a_tie.p, rel=1e-6, abs=0)


def test_unanimous_indifference_is_no_difference():
    [pair] = analyze_pairs(table(favouring("x", "y", " ".join(["0" * 12] * 15))), as_share=True).differences
    assert (pair.estimate.value, pair.p, pair.reliable) == (0.5, None, False)
