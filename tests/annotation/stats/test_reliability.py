import numpy as np
import pytest
from scipy import stats

from annotation.stats.correlation import by_clip, by_system
from annotation.stats.paired import paired_differences
from annotation.stats.reliability import intraclass_correlation, split_half
from annotation.stats.table import RatingTable

SHROUT_AND_FLEISS = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]


def rows_of(grid):
    return [
        (rater, f"s{clip}", "item", score) for clip, row in enumerate(grid) for rater, score in enumerate(row)
    ]


def test_the_iccs_are_shrout_and_fleisss_and_ignore_repeats():
    icc = intraclass_correlation(RatingTable.from_rows([*rows_of(SHROUT_AND_FLEISS), (0, "s0", "item", 1)]))
    assert (icc.single, icc.average, icc.k) == pytest.approx((0.289764, 0.620051, 4), abs=1e-6)
    # Their ICC(3,k), since every clip has the same raters.
    assert icc.signal_share == pytest.approx(0.91, abs=0.005)


def test_an_incomplete_design_recovers_the_simulated_icc():
    random = np.random.default_rng(1)
    grid = random.normal(0, 1, (2000, 1)) + random.normal(0, 0.5, 200) + random.normal(0, 1, (2000, 200))
    table = RatingTable.from_rows(rows_of(grid))
    icc = intraclass_correlation(table.select(random.random(len(table)) < 0.03))
    assert icc.single == pytest.approx(1 / 2.25, abs=0.03)


@pytest.mark.parametrize("grid", [[], [[1, 2]], [[1], [2]], [[3, 3], [3, 3]]])
def test_too_little_gives_no_reliability(grid):
    table = RatingTable.from_rows(rows_of(grid))
    assert intraclass_correlation(table) is None
    assert split_half(table) is None


def test_split_half_estimates_the_panels_reliability_whatever_the_order_of_rows():
    random = np.random.default_rng(2)
    rows = rows_of(random.normal(0, 1, (600, 1)) + random.normal(0, 3, (600, 20)))
    found = split_half(RatingTable.from_rows(rows))
    assert found == pytest.approx(1 / (1 + 9 / 20), abs=0.06)
    assert split_half(RatingTable.from_rows(rows[::-1])) == pytest.approx(found)


def test_correlations_by_system_match_scipy_and_need_five_systems():
    x, y = np.array([1.0, 2, 2, 4, 7, 9]), np.array([2.0, 1, 4, 3, 8, 6])
    found, pearson = by_system(x, y), stats.pearsonr(x, y)
    assert found.spearman.value == pytest.approx(stats.spearmanr(x, y).statistic)
    assert (found.pearson.low, found.pearson.high) == pytest.approx(pearson.confidence_interval())
    assert by_system(x[:4], y[:4]).spearman is None


def test_intervals_by_clip_cover_the_truth_when_clips_share_items():
    random, item, covered = np.random.default_rng(3), np.repeat(np.arange(20), 8), []
    for _ in range(300):
        x, y = random.normal(size=(2, 20))[:, item] + random.normal(0, 0.5, (2, 160))
        found = by_clip(x, y, item).spearman
        covered.append(found.low < 0 < found.high)
    assert 0.92 < np.mean(covered) < 0.99


def test_metric_differences_are_paired_on_shared_items_with_the_better_system_first():
    a, b = [1, 2, 4, 3, 50], [3, 3, 7, 6]
    values = {name: dict(zip("vwxyz", side, strict=False)) for name, side in (("a", a), ("b", b))}
    (pair,) = paired_differences(values, lower_is_better=True)
    expected = stats.ttest_rel(a[:4], b)
    assert (pair.a, pair.shared_items, pair.estimate.value) == ("a", 4, -2.25)
    assert (pair.p_holm, pair.estimate.interval.low) == pytest.approx(
        (expected.pvalue, expected.confidence_interval().low)
    )
