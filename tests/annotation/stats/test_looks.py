import numpy as np
import pytest
from scipy import stats

from annotation.stats.looks import Decision, Look, StoppingPlan, look_levels, plan_looks
from annotation.stats.table import RatingTable


@pytest.mark.parametrize(
    ("raters", "levels"),
    [
        ([1, 2, 3, 4, 5], [0.002, 0.006645, 0.013407, 0.022616, 0.034513]),
        ([1, 2, 3, 4], [0.003125, 0.010487, 0.021400, 0.036441]),
        ([15, 18, 26, 35, 44], [0.005811, 0.005441, 0.012642, 0.022437, 0.034672]),
        ([15], [0.05]),
    ],
)
def test_levels_spend_the_error_rate_by_the_square_of_the_share(raters, levels):
    assert look_levels([count / raters[-1] for count in raters], 0.05) == pytest.approx(levels, abs=2e-6)


def test_looks_begin_at_fifteen_raters_and_share_the_error_among_comparisons():
    assert [look.raters for look in plan_looks(44, 1)] == [15, 18, 26, 35, 44]
    assert [look.raters for look in plan_looks(20, 1)] == [15, 16, 20]
    assert [dict(look) for look in plan_looks(9, 5)] == [{"raters": 15, "level": pytest.approx(0.01)}]


def gaps_table(*gaps):
    """One rater for each gap of a over b, on an item of their own."""
    rows = [(n, name, n, score) for n, gap in enumerate(gaps) for name, score in (("a", 3 + gap), ("b", 3))]
    return RatingTable.from_rows(rows)


def decided(gaps, margin=0.5, pairs=(("a", "b"),), **options):
    plan = StoppingPlan(looks=[Look(raters=4, level=0.01), Look(raters=8, level=0.04)], difference=margin)
    table = gaps_table(*gaps)
    return Decision(plan, pairs, **options).after(table, table.rater_names)


@pytest.mark.parametrize(
    ("gaps", "look", "verdict"),
    [
        ([1, 1.1, 0.9], 0, None),
        ([1, 1.1, 0.9, 1], 1, "better"),
        ([-1, -1.1, -0.9, -1], 1, "worse"),
        ([0.1, 0.11, 0.09, 0.1], 1, "better"),
        ([0.05, -0.05, 0.05, -0.05], 1, "equivalent"),
        ([0, 0, 0, 0], 1, "equivalent"),
        ([2, 2, 2, 2], 1, "better"),
        ([1, -1, 1, -1, 1, 1, 1], 1, None),
        ([1, -1] * 4, 2, "undecided"),
    ],
)
def test_the_interval_gives_the_verdict(gaps, look, verdict):
    decision = decided(gaps)
    assert (decision.look, decision.rulings[0].verdict, decision.stop) == (look, verdict, bool(verdict))


def test_a_look_takes_exactly_its_raters_at_its_own_level():
    gaps = [1, 1.2, 0.9, 1.1]
    (ruling,) = decided([*gaps, -2, -2]).rulings
    expected = stats.ttest_1samp(gaps, 0).confidence_interval(0.99)
    assert (ruling.interval.low, ruling.interval.high) == pytest.approx(tuple(expected))


def test_the_first_verdict_stands_when_the_test_goes_on():
    decision = decided([1, 1.2, 0.9, 1.1, -2, -2, -2, -2], to_last_look=True)
    assert decision.look == 2 and decision.history[0] == decision.history[1]
    assert decision.rulings[0].verdict == "better"


def test_a_system_with_no_ratings_keeps_the_test_going_and_ends_undecided():
    decision = decided([1, 1.2, 0.9, 1.1] * 2, pairs=[("a", "b"), ("c", "b")])
    assert [(each.verdict, each.look) for each in decision.rulings] == [("better", 1), ("undecided", 2)]


def test_preferences_are_shares_whichever_side_a_system_was_on():
    side = np.arange(20) % 2
    favours_a = np.array([1.0] * 18 + [0, -1])
    codes = np.arange(20)
    raters = tuple(map(str, codes))
    table = RatingTable(codes, side, codes, favours_a * (1 - 2 * side), ("a", "b"), raters, versus=1 - side)
    plan = StoppingPlan(looks=[Look(raters=20, level=0.05)], difference=0.1)
    (ruling,) = Decision(plan, [("b", "a")], as_share=True).after(table, raters).rulings
    assert (ruling.estimate, ruling.verdict) == (pytest.approx(1.5 / 20), "worse")
