"""The unscored trials among and before the scored ones. Each looks like any other page of its test."""

import itertools
from collections.abc import Sequence
from random import Random

from annotation.listening.kinds import Layout
from annotation.listening.planning.plans import ANCHOR, PlannedTrial, Playable, Pool
from annotation.models import Trial

__all__ = ["training_trials", "with_attention_checks", "with_gold_check", "with_repeat"]

_Purpose = Trial.Purpose


def with_attention_checks(
    trials: Sequence[PlannedTrial], *, count: int, cut_clips: Sequence[Playable], pool: Pool, rng: Random
) -> list[PlannedTrial]:
    """Put one check at a random place in each of `count` equal stretches, with differing answers."""
    answers = sorted({clip.answer or 0 for clip in cut_clips})
    rng.shuffle(answers)
    planned = list(trials)
    used: set[int] = set()
    for stretch, answer in zip(reversed(range(count)), itertools.cycle(answers), strict=False):
        place = max(1, round((stretch + rng.random()) * len(trials) / count))
        fitting = [clip for clip in cut_clips if clip.answer == answer]
        near = _neighbours(planned, place)
        cut = min(fitting, key=lambda clip: (clip.item in near, clip.item in used, rng.random()))
        used.add(cut.item)
        planned.insert(place, _page([cut], _Purpose.ATTENTION, pool, rng))
    return planned


def with_gold_check(
    trials: Sequence[PlannedTrial], *, degraded: Sequence[Playable], pool: Pool, rng: Random
) -> list[PlannedTrial]:
    """A clip and its degraded copy: on one page, or on two where a page holds one clip."""
    planned = list(trials)
    if not degraded:
        return planned
    spoiled = rng.choice(degraded)
    source = next(clip for clip in pool.items[spoiled.item] if clip.system == spoiled.system)
    single = pool.pace.kind.layout == Layout.SINGLE
    for clips in [[source], [spoiled]] if single else [[source, spoiled]]:
        _insert(planned, _page(clips, _Purpose.GOLD, pool, rng), earliest=1, rng=rng)
    return planned


def with_repeat(trials: Sequence[PlannedTrial], *, rng: Random) -> list[PlannedTrial]:
    """A trial from the first half again in the second, with its sides swapped."""
    planned = list(trials)
    half = (len(planned) + 1) // 2
    first = rng.choice([trial for trial in planned[:half] if trial.purpose == _Purpose.SCORED])
    _insert(planned, _unscored(first.clips[::-1], _Purpose.REPEAT), earliest=half, rng=rng)
    return planned


def training_trials(
    pool: Pool, *, ranked_systems: Sequence[int], avoid: set[int], rng: Random
) -> list[PlannedTrial]:
    """Pages that cover the systems from best to worst, on items outside `avoid` where there are any."""
    count, size = pool.pace.training_trials, 2 if pool.pace.kind.layout == Layout.PAIR else 1
    places = count * size
    systems = [
        ranked_systems[round(n * (len(ranked_systems) - 1) / max(1, places - 1))] for n in range(places)
    ]
    used, planned = set(avoid), []
    for page in rng.sample(range(count), count):
        wanted = set(systems[page::count])
        options = ([clip for clip in clips if clip.system in wanted] for clips in pool.items.values())
        clips = min(filter(None, options), key=lambda each: (-len(each), each[0].item in used, rng.random()))
        used.add(clips[0].item)
        planned.append(_page(clips, _Purpose.TRAINING, pool, rng))
    return planned


def _page(clips: Sequence[Playable], purpose: str, pool: Pool, rng: Random) -> PlannedTrial:
    """These clips, and as many others of their item as its page would have anyway."""
    of_item = pool.items[clips[0].item]
    others = [clip for clip in of_item if clip.system not in {shown.system for shown in clips}]
    # On a full page, the anchor is the one to give way to a degraded copy.
    others.sort(key=lambda clip: (clip.system == ANCHOR, rng.random()))
    shown = [*clips, *others[: max(0, pool.pace.page_size(len(of_item)) - len(clips))]]
    return _unscored(rng.sample(shown, len(shown)), purpose)


def _unscored(clips: Sequence[Playable], purpose: str) -> PlannedTrial:
    return PlannedTrial(tuple(clips), (False,) * len(clips), purpose)


def _insert(planned: list[PlannedTrial], trial: PlannedTrial, *, earliest: int, rng: Random) -> None:
    places = range(earliest, len(planned) + 1)
    planned.insert(min(places, key=lambda at: (trial.item in _neighbours(planned, at), rng.random())), trial)


def _neighbours(planned: Sequence[PlannedTrial], place: int) -> set[int]:
    return {trial.item for trial in planned[place - 1 : place + 1]}
