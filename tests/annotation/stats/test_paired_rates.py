import math

import pytest
from scipy import optimize, stats

from annotation.stats.paired import paired_score_interval

Z = stats.norm.ppf(0.975)


def test_rates_that_differ_on_no_item_keep_a_width():
    assert paired_score_interval(0, 0, 30) == pytest.approx((-(Z**2) / (30 + Z**2), Z**2 / (30 + Z**2)))


@pytest.mark.parametrize(("first", "second", "items"), [(12, 2, 50), (1, 7, 21), (3, 3, 400), (9, 0, 30)])
def test_at_each_end_the_score_statistic_is_on_the_limit(first, second, items):
    for end in paired_score_interval(first, second, items):

        def unlikeliness(share, gap=end):
            cells = [share + gap, share, 1 - 2 * share - gap]
            return -stats.multinomial.logpmf([first, second, items - first - second], items, cells)

        bounds = (max(0, -end), (1 - end) / 2)
        share = optimize.minimize_scalar(unlikeliness, bounds=bounds, options={"xatol": 1e-9}).x
        score = (first - second - items * end) / math.sqrt(items * (2 * share + end * (1 - end)))
        assert abs(score) == pytest.approx(Z, abs=1e-4)
