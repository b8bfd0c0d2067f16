import itertools
from dataclasses import astuple

import numpy as np
import pytest

from annotation.stats.planner import TYPICAL, Planner, variance_components
from annotation.stats.table import RatingTable


def test_components_of_one_crossed_system_are_the_analysis_of_variances():
    # Shrout and Fleiss 1979: mean squares of 11.24 for items, 32.49 for raters and 1.02 for error.
    scores = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    rows = [(rater, "a", item, scores[item][rater]) for item, rater in itertools.product(range(6), range(4))]
    parts = variance_components(RatingTable.from_rows(rows))
    assert (parts.rater, parts.item, parts.noise) == pytest.approx((5.244, 2.556, 1.019), abs=1e-3)


def test_components_come_back_from_a_sparse_design():
    rng = np.random.default_rng(0)
    rater, item, system = (
        rng.integers(400, size=60_000),
        rng.integers(400, size=60_000),
        rng.integers(6, size=60_000),
    )
    effects = [
        rng.normal(size=400)[rater],
        rng.normal(size=400)[item],
        rng.normal(size=(400, 6))[rater, system],
    ]
    effects += [rng.normal(size=(400, 6))[item, system], rng.normal(size=60_000)]
    score = system + np.sqrt(astuple(TYPICAL)) @ np.array(effects)
    parts = variance_components(RatingTable(rater, system, item, score, tuple("abcdef")))
    assert astuple(parts) == pytest.approx(astuple(TYPICAL), abs=0.03)


def test_one_rater_gives_no_components():
    assert variance_components(RatingTable.from_rows((0, "a", item, item) for item in range(5))) is None


@pytest.mark.parametrize(("items", "simulated"), [(8, 0.60), (20, 0.38)])
def test_the_half_width_is_near_the_simulated_one(items, simulated):
    assert Planner.from_components(TYPICAL).half_width(15, items) == pytest.approx(simulated, rel=0.15)


def test_the_items_needed_are_those_of_a_paired_t_test_when_raters_add_nothing():
    # The textbook size for an effect of half a standard deviation, at 5% and 80% power.
    assert Planner(by_rater=0, by_item=1, noise=0).items_needed(0.5, raters=1000) == 34


def test_no_number_of_raters_makes_up_for_too_few_items():
    assert Planner.from_components(TYPICAL).raters_needed(0.2, items=10) is None


def test_answers_about_pairs_give_their_variances_whichever_side_a_system_was_on():
    rng = np.random.default_rng(0)
    rater, item = rng.integers(300, size=(2, 30_000))
    system, versus = rng.permuted(np.tile(np.arange(3), (30_000, 1)), axis=1)[:, :2].T
    taste, luck = rng.normal(size=(2, 300, 3)) * [[[0.3]], [[0.5]]]
    score = taste[rater, system] - taste[rater, versus] + luck[item, system] - luck[item, versus]
    table = RatingTable(rater, system, item, score + rng.normal(size=30_000), tuple("abc"), versus=versus)
    found = Planner.from_ratings(table)
    assert (found.by_rater, found.by_item, found.noise) == pytest.approx((0.18, 0.5, 1), abs=0.06)
