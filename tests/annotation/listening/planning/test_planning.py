from collections import Counter
from itertools import combinations, pairwise
from random import Random

import pytest

from annotation.listening.kinds.base import KINDS, kind_of
from annotation.listening.planning.designs import design_of
from annotation.listening.planning.plans import Playable, Pool, plan_trials
from annotation.listening.planning.workload import Pace
from annotation.models import ListeningTest
from tests.annotation.listening.helpers import with_attention_checks


def make_pool(systems, items, *, seconds=4.0, target=15, missing=()):
    clips = [
        Playable(item * 1000 + system, item, system, seconds)
        for item in range(items)
        for system in range(systems)
        if (item, system) not in missing
    ]
    return Pool.of(clips, target=target, pace=Pace(questions=2, sitting_minutes=20, kind=KINDS["cmos"]))


def sit_until_done(pool, seed):
    rated, sittings = set(), []
    while not sittings or pool.needs_more_from(rated):
        sittings.append(plan_trials(pool, rated=rated, rng=Random(f"{seed}/{len(sittings)}")))
        for trial in sittings[-1]:
            for clip, counted in zip(trial.clips, trial.counted, strict=True):
                pool.raters[clip.clip] += counted
                rated.add(clip.clip)
    return sittings


@pytest.mark.parametrize(
    ("systems", "items"), [(1, 5), (2, 20), (3, 7), (4, 20), (5, 30), (12, 30), (130, 2)]
)
def test_fifteen_raters_finish_any_test(systems, items):
    pool = make_pool(systems, items)
    for rater in range(15):
        sit_until_done(pool, rater)
    assert len(pool.raters) == systems * items
    assert set(pool.raters.values()) == {15}


@pytest.mark.parametrize("systems", [2, 3, 4, 6, 8])
def test_pairs_and_sides_differ_by_at_most_one(systems):
    pool = make_pool(systems, 11)
    trials = [trial for rater in range(15) for sitting in sit_until_done(pool, rater) for trial in sitting]
    shown = Counter(tuple(clip.system for clip in trial.clips) for trial in trials)
    pairs = list(combinations(range(systems), 2))
    together = [shown[a, b] + shown[b, a] for a, b in pairs]
    assert max(together) - min(together) <= 1
    assert all(abs(shown[a, b] - shown[b, a]) <= 1 for a, b in pairs)


def test_the_odd_clip_out_meets_a_filler_that_the_rater_has_rated():
    (trials,) = sit_until_done(make_pool(3, 6), 0)
    rated, fillers = set(), 0
    for trial in trials:
        for clip, counted in zip(trial.clips, trial.counted, strict=True):
            assert counted == (clip not in rated)
            fillers += not counted
            rated.add(clip)
    assert (len(rated), fillers) == (18, 6)


def test_an_item_that_one_system_has_is_played_alone():
    (trials,) = sit_until_done(make_pool(2, 3, missing={(0, 1)}), 0)
    assert sorted(len(trial.clips) for trial in trials) == [1, 2, 2]


@pytest.mark.parametrize("seed", range(10))
def test_no_item_comes_twice_in_a_row(seed):
    (trials,) = sit_until_done(make_pool(8, 2), seed)
    assert all(a.item != b.item for a, b in pairwise(trials))


def test_a_seed_repeats_its_plan_and_another_seed_does_not():
    first, again, other = (sit_until_done(make_pool(4, 10), seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(("systems", "items", "seconds"), [(4, 200, 6.0), (7, 40, 12.0), (62, 3, 20.0)])
def test_a_large_test_is_cut_into_sittings_of_at_most_twenty_minutes(systems, items, seconds):
    sittings = sit_until_done(make_pool(systems, items, seconds=seconds), 0)
    per_trial = 2 * seconds + 4 * 2 + 3
    assert len(sittings) > 1
    assert max(90 + (len(s) + max(4, round(len(s) / 10))) * per_trial for s in sittings) <= 20 * 60


@pytest.mark.parametrize("items", [1, 2, 9, 40])
def test_checks_are_spread_out_with_differing_answers(items):
    pool = make_pool(2, items)
    trials = plan_trials(pool, rated=set(), rng=Random(0))
    cut = [Playable(9000 + answer, 0, 0, 4.0, answer) for answer in range(1, 6)]
    planned = with_attention_checks(trials, cut_clips=cut, pool=pool, rng=Random(0))
    checks = [trial for trial in planned if trial.purpose == "attention"]
    assert [trial for trial in planned if trial not in checks] == trials
    assert len({clip.answer for trial in checks for clip in trial.clips} - {None}) == 4
    assert not any(counted for trial in checks for counted in trial.counted)
    if items == 40:
        assert 0 < planned.index(checks[0]) < 22 <= planned.index(checks[-1])


@pytest.mark.parametrize(
    ("kind", "options", "checks", "answers"),
    [
        ("cmos", "", 4, (1, 2, 3, 4, 5)),
        ("comparative", "", 4, (-3, -2, -1, 0, 1)),
        ("mushra", "", 4, (20, 40, 60, 80, 100)),
        ("preference", "", 5, (-1, 0, 1)),
        ("xab", "", 6, (-1, 1)),
        ("abx", "", 6, (1, 2)),
        ("choice", "", 6, (1, 2)),
        ("choice", "abc", 4, (1, 2, 3)),
        ("choice", "abcdefg", 4, (1, 2, 3, 4, 5)),
    ],
)
def test_a_kinds_answers_decide_how_many_checks_it_has_and_what_they_ask_for(kind, options, checks, answers):
    kind = kind_of(ListeningTest(kind=kind, options=list(options)))
    assert (Pace(1, 20, kind).checks(10), kind.check_answers) == (checks, answers)


def test_a_design_speaks_of_one_item_in_the_singular():
    assert "about 1 item," in design_of(ListeningTest(design="spread", items_per_rater=1)).rule
