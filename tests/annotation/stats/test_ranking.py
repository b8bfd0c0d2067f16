import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special

from annotation.stats.intervals import Limitation
from annotation.stats.pairs import analyze_pairs, rank_jointly
from annotation.stats.table import RatingTable


def answers(rows):
    """From (rater, item, side A, side B, score)."""
    names = sorted({name for row in rows for name in row[2:4]})
    table = RatingTable.from_rows((rater, "", item, score) for rater, item, _, _, score in rows)
    left, right = (np.array([names.index(row[side]) for row in rows]) for side in (2, 3))
    return replace(table, system=right, versus=left, system_names=tuple(names))


def random_rows(names, limit, count=200):
    rng = np.random.default_rng(1)
    rows = []
    for _ in range(count):
        a, b = rng.choice(len(names), 2, replace=False)
        score = np.clip(round(0.4 * (b - a) + rng.normal()), -limit, limit)
        rows.append((rng.integers(9), rng.integers(12), names[a], names[b], score))
    return rows


def values(ranking):
    return {name: system.estimate.value for name, system in ranking.systems.items()}


def test_least_squares_shares_out_what_the_pairs_disagree_on():
    # b leads a by 1, c leads b by 1, and c leads a by 3 and not 2. Each score is its total lead over 3.
    ranking = rank_jointly(answers([(1, 1, "a", "b", 1), (1, 1, "c", "b", -1), (1, 1, "a", "c", 3)]))
    assert values(ranking) == pytest.approx({"c": 4 / 3, "b": 0, "a": -4 / 3})
    assert list(ranking.systems) == ["c", "b", "a"]
    assert ranking.systems["a"].estimate.caveat == Limitation.ONE_RATER


def test_bradley_terry_is_the_most_likely_fit():
    table = answers(random_rows("abcd", 1))

    def surprise(strengths):
        gap, won = strengths[table.system] - strengths[table.versus], (table.score + 1) / 2
        return -(won * special.log_expit(gap) + (1 - won) * special.log_expit(-gap)).sum()

    best = optimize.minimize(surprise, np.zeros(4)).x
    expected = dict(zip("abcd", best - best.mean(), strict=True))
    assert values(rank_jointly(table, as_share=True)) == pytest.approx(expected, abs=1e-4)


def test_with_two_systems_the_interval_is_the_pairs_own():
    table = answers(random_rows("ab", 3))
    pair, ranked = (
        analyze_pairs(table).differences[0].seen_from("b").estimate.interval,
        rank_jointly(table).systems["b"],
    )
    interval = ranked.estimate.interval
    assert (2 * interval.centre, 2 * interval.se, interval.df) == pytest.approx(
        (pair.centre, pair.se, pair.df)
    )
    assert (ranked.n, ranked.raters, ranked.items) == (200, 9, 12)

    table = answers(random_rows("ab", 1))
    share = analyze_pairs(table, as_share=True).differences[0].seen_from("b").estimate.interval
    interval = rank_jointly(table, as_share=True).systems["b"].estimate.interval
    p = share.centre
    assert 2 * interval.centre == pytest.approx(math.log(p / (1 - p)))
    assert (2 * interval.se, interval.df) == pytest.approx((share.se / (p * (1 - p)), share.df))


def test_a_system_that_always_wins_or_loses_has_no_strength_and_moves_no_other():
    rows = random_rows("abc", 1)
    extremes = [(n, n, "a", "human", 1) for n in range(5)] + [(n, n, "c", "robot", -1) for n in range(5)]
    ranking = rank_jointly(answers([*rows, *extremes, (1, 1, "x", "y", 0)]), as_share=True)
    assert (ranking.above, ranking.below, ranking.unlinked) == (["human"], ["robot"], ["x", "y"])
    assert values(ranking) == pytest.approx(values(rank_jointly(answers(rows), as_share=True)))


def test_a_nearly_certain_win_still_converges():
    rows = [(n % 7, n % 11, a, b, 1 if n else 0) for n in range(2000) for a, b in ("ab", "bc")]
    step = math.log(1999.5 / 0.5)
    assert values(rank_jointly(answers(rows), as_share=True)) == pytest.approx(
        {"c": step, "b": 0, "a": -step}, abs=1e-6
    )


def test_unanimous_answers_get_no_interval():
    rows = [(rater, item, a, b, 1) for rater in range(3) for item in range(3) for a, b in ("ab", "bc")]
    assert {each.estimate.caveat for each in rank_jointly(answers(rows)).systems.values()} == {
        Limitation.NO_VARIATION
    }
    assert not rank_jointly(answers(rows), as_share=True).systems
