"""The planner over many shapes of study, with missing outputs and raters who leave."""

from collections import Counter
from dataclasses import replace
from itertools import combinations
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.listening.kinds.base import KINDS
from annotation.listening.planning.plans import Playable, Pool, plan_trials
from annotation.listening.planning.workload import Pace

pytestmark = pytest.mark.slow

seeded = settings(max_examples=25, derandomize=True, deadline=None, database=None)
systems, items, seeds = st.integers(2, 12), st.integers(1, 8), st.integers(0, 999)
chances = st.sampled_from([0, 0.15, 0.4])


def make_pool(systems, items, rng, *, missing=0, kind="cmos", minutes=20, target=15):
    clips = [
        Playable(item * 100 + system, item, system, 5.0)
        for item in range(items)
        for system in range(systems)
        if system == item % systems or rng.random() >= missing
    ]
    return Pool.of(clips, target=target, pace=Pace(2, minutes, KINDS[kind]))


def rebuilt(empty, answered):
    """As the database does: only what was answered is remembered, so a leaver's other trials come back."""
    pool = Pool.of([c for clips in empty.items.values() for c in clips], target=empty.target, pace=empty.pace)
    pool = replace(pool, system_target=empty.system_target)
    for trials in answered:
        for trial in trials:
            pool.record(trial)
        pool.system_raters.update({clip.system for trial in trials for clip in trial.clips})
    return pool


def is_done(pool):
    return not pool.short_systems and all(pool.need(c) <= 0 for clips in pool.items.values() for c in clips)


def run(empty, rng, *, leaving=0):
    """Each rater's answered trials, once the test has reached its target."""
    answered = []
    while not is_done(rebuilt(empty, answered)):
        assert len(answered) < 100
        answered.append(own := [])
        rated = set()
        while not own or rebuilt(empty, answered).needs_more_from(rated):
            trials = plan_trials(rebuilt(empty, answered), rated=rated, rng=rng)
            leaves = rng.random() < leaving
            own += trials[: rng.randrange(len(trials))] if leaves else trials
            rated = {clip.clip for trial in own for clip in trial.clips}
            if leaves:
                break
    return answered


def shown(answered):
    pairs = (trial.clips for trials in answered for trial in trials if len(trial.clips) == 2)
    return Counter((left.system, right.system) for left, right in pairs)


@seeded
@given(systems, items, seeds, chances, chances, st.sampled_from(list(KINDS)), st.sampled_from([5, 20]))
def test_every_clip_reaches_its_target_and_nobody_rates_one_twice(
    systems, items, seed, missing, leaving, kind, minutes
):
    rng = Random(seed)
    pool = make_pool(systems, items, rng, missing=missing, kind=kind, minutes=minutes)
    answered = run(pool, rng, leaving=leaving)
    raters = Counter()
    for trials in answered:
        counted = [c for t in trials for c, counts in zip(t.clips, t.counted, strict=True) if counts]
        assert len(counted) == len(set(counted)) == len({c for t in trials for c in t.clips})
        raters.update(counted)
    assert min(raters[clip] for clips in pool.items.values() for clip in clips) >= 15
    assert leaving or len(answered) == 15


@seeded
@given(systems, items, seeds)
def test_with_every_output_and_rater_pairs_and_sides_are_even(systems, items, seed):
    rng = Random(seed)
    counts = shown(run(make_pool(systems, items, rng), rng))
    pairs = list(combinations(range(systems), 2))
    together = [counts[a, b] + counts[b, a] for a, b in pairs]
    # An odd clip out brings a filler, which can take a pair one further ahead.
    assert max(together) - min(together) <= 1 + systems % 2
    assert all(abs(counts[a, b] - counts[b, a]) <= 1 for a, b in pairs)


@seeded
@given(systems, items, seeds, chances, chances)
def test_a_plan_always_takes_the_less_used_side(systems, items, seed, missing, leaving):
    """Outputs and leavers decide which counts are possible; each plan must move them towards even."""
    rng = Random(seed)
    empty = make_pool(systems, items, rng, missing=missing)
    answered = run(empty, rng, leaving=leaving)
    before = shown(answered)
    planned = plan_trials(rebuilt(empty, answered), rated=set(), rng=rng)
    after = before + shown([planned])
    for a, b in combinations(range(systems), 2):
        lead, added = (
            abs(before[a, b] - before[b, a]),
            after[a, b] + after[b, a] - before[a, b] - before[b, a],
        )
        assert abs(after[a, b] - after[b, a]) == (lead - added if added <= lead else (added - lead) % 2)


@seeded
@given(systems, seeds, chances, chances)
def test_pairs_that_share_the_same_items_are_heard_about_equally_often(systems, seed, missing, leaving):
    rng = Random(seed)
    pool = make_pool(systems, 6, rng, missing=missing)
    counts = shown(run(pool, rng, leaving=leaving))
    by_items = {}
    for a, b in combinations(range(systems), 2):
        has = [
            frozenset(i for i, clips in pool.items.items() if s in {c.system for c in clips}) for s in (a, b)
        ]
        by_items.setdefault(frozenset(has), []).append(counts[a, b] + counts[b, a])
    # The limits that the manual states. Nobody follows the last leavers to even things out.
    allowed = 4 if leaving else 2 if missing or systems % 2 else 1
    assert all(max(alike) - min(alike) <= allowed for alike in by_items.values())


@seeded
@given(systems, st.integers(10, 40), seeds, chances, chances)
def test_the_spread_design_gives_every_system_fifteen_raters(systems, items, seed, missing, leaving):
    rng = Random(seed)
    pool = replace(make_pool(systems, items, rng, missing=missing, target=3), system_target=15)
    answered = run(pool, rng, leaving=leaving)
    for system in {clip.system for clips in pool.items.values() for clip in clips}:
        assert sum(any(c.system == system for t in trials for c in t.clips) for trials in answered) >= 15
    assert leaving or missing or len(answered) == 15
