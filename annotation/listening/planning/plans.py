"""Choosing and ordering a sitting's trials. No database: the same inputs and seed give the same plan."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from random import Random

from annotation.listening.kinds.base import Layout
from annotation.listening.planning.pairing import Balance, planned_pairs
from annotation.listening.planning.workload import ItemLength, Pace, Workload
from annotation.stats.looks import SHARED
from autometrics.ordering import group_values

# The systems that MUSHRA's anchors belong to, by their clips' variant.
ANCHORS = {"anchor": -1, "mid_anchor": -2}


@dataclass(frozen=True)
class Playable:
    clip: int
    item: int
    """To the planner, each excerpt of an item is an item: see `excerpts.PASSAGE`."""
    system: int
    seconds: float
    answer: int | None = None


@dataclass(frozen=True)
class PlannedTrial:
    clips: tuple[Playable, ...]
    counted: tuple[bool, ...]
    purpose: str = "scored"

    @property
    def item(self) -> int:
        return self.clips[0].item


@dataclass
class Pool:
    """A test's clips, and how often each has been rated or is held by a rater at work."""

    items: dict[int, list[Playable]]
    target: int
    pace: Pace
    raters: Counter[int] = field(default_factory=Counter)
    balance: Balance = field(default_factory=Balance)
    context_seconds: dict[int, float] = field(default_factory=dict)
    system_target: int = 0
    """The raters that each system needs, where that is more than any clip does."""
    system_raters: Counter[int] = field(default_factory=Counter)
    baseline: int | None = None
    """The system that is on every page, if the pace is against a baseline."""
    fresh_items: int = 0
    """How many each rater hears, if they sit once and the test ends by its looks rather than by a target."""

    @classmethod
    def of(cls, clips: Iterable[Playable], *, target: int, pace: Pace) -> "Pool":
        return cls(dict(group_values((clip.item, clip) for clip in clips)), target, pace)

    def copy(self, *, system_raters: Counter[int]) -> "Pool":
        """With counts of its own; the clips never change, so they are shared."""
        return replace(self, raters=+self.raters, balance=self.balance.copy(), system_raters=system_raters)

    @property
    def workload(self) -> Workload:
        lengths = [
            ItemLength([clip.seconds for clip in clips], self.context_seconds.get(item, 0))
            for item, clips in self.items.items()
        ]
        raters = self.system_target or self.target
        return Workload(
            lengths, self.pace, clip_target=self.target, raters=raters, fresh_items=self.fresh_items
        )

    @property
    def short_systems(self) -> set[int]:
        systems = {clip.system for clips in self.items.values() for clip in clips} - {*ANCHORS.values()}
        return {system for system in systems if self.system_raters[system] < self.system_target}

    def record(self, trial: PlannedTrial, times: int = 1) -> None:
        for clip, counted in zip(trial.clips, trial.counted, strict=True):
            self.raters[clip.clip] += counted * times
        if len(trial.clips) == 2:
            self.balance.record(trial.item, trial.clips[0].system, trial.clips[1].system, times)

    def need(self, clip: Playable) -> int:
        return self.target - self.raters[clip.clip]

    def room_for(self, rated: Set[int]) -> int:
        """How many more items this rater may take. Keen raters must leave enough for those still needed."""
        if self.fresh_items:
            return 0 if rated else self.fresh_items
        if not self.short_systems:
            return len(self.items)
        return self.workload.items - sum(any(c.clip in rated for c in clips) for clips in self.items.values())

    def needs_more_from(self, rated: Set[int]) -> bool:
        unrated = (clip for clips in self.items.values() for clip in clips if clip.clip not in rated)
        return any(self.need(clip) > 0 for clip in unrated) and self.room_for(rated) > 0


def plan_trials(pool: Pool, *, rated: Set[int], rng: Random) -> list[PlannedTrial]:
    """The scored trials of the next sitting of a rater who has rated these clips, neediest items first.

    A first sitting is always of full length, so that no recruited rater is turned away; later ones hold
    only items that are still short of the target.
    """
    load = pool.workload
    chosen: list[tuple[Playable, ...]] = []
    items = _neediest_items(pool, rated, rng)
    if pool.fresh_items:
        items = _shared_items_first(pool, items)
    for unrated in _short_systems_first(pool, items, rated)[: pool.room_for(rated)]:
        if len(chosen) >= load.trials_per_sitting:
            break
        spare = rated and max(map(pool.need, unrated)) <= 0
        clips = _baseline_first(pool, unrated)
        if spare or (chosen and len(chosen) + pool.pace.trials(len(clips)) > load.most_trials):
            continue
        chosen += _pages(pool, clips[: pool.pace.clips_on(load.most_trials, len(clips))], rng)
    return _mark_fillers(_spread_out(chosen, rng), rated)


def _neediest_items(pool: Pool, rated: Set[int], rng: Random) -> list[list[Playable]]:
    """Each item's clips that this rater has not rated, the neediest first in both."""
    items = [
        sorted(unrated, key=lambda clip: (-pool.need(clip), rng.random()))
        for clips in pool.items.values()
        if (unrated := [clip for clip in clips if clip.clip not in rated])
    ]
    rng.shuffle(items)
    return sorted(items, key=lambda clips: (-pool.need(clips[0]), -sum(map(pool.need, clips)) / len(clips)))


def _shared_items_first(pool: Pool, items: list[list[Playable]]) -> list[list[Playable]]:
    """Bring forward items that one rater has heard, so that agreement has something to compare."""
    heard = [min(pool.raters[clip.clip] for clip in clips) for clips in items]
    again = sum(heard) - sum(map(bool, heard))
    # Hearing an item again makes it a shared one for both raters.
    owed = round((sum(heard) + pool.fresh_items) * SHARED / 2) - again
    due = {*[place for place, times in enumerate(heard) if times == 1][: max(0, owed)]}
    return [items[place] for place in sorted(range(len(items)), key=lambda place: place not in due)]


def _short_systems_first(pool: Pool, items: list[list[Playable]], rated: Set[int]) -> list[list[Playable]]:
    """Bring forward an item for each system that needs raters and that this one has not heard."""
    heard = {clip.system for clips in pool.items.values() for clip in clips if clip.clip in rated}
    wanted = pool.short_systems - heard
    first: list[list[Playable]] = []
    rest: list[list[Playable]] = []
    for clips in items:
        systems = {clip.system for clip in clips}
        (first if systems & wanted else rest).append(clips)
        wanted -= systems
    return first + rest


def _baseline_first(pool: Pool, unrated: list[Playable]) -> list[Playable]:
    """The baseline is heard again even by a rater who has rated it."""
    baseline = [clip for clip in pool.items[unrated[0].item] if clip.system == pool.baseline]
    return baseline + [clip for clip in unrated if clip.system != pool.baseline]


def _pages(pool: Pool, clips: Sequence[Playable], rng: Random) -> list[tuple[Playable, ...]]:
    if pool.pace.kind.layout == Layout.SINGLE:
        return [(clip,) for clip in clips]
    if pool.pace.kind.layout == Layout.ALL:
        return [tuple(rng.sample(clips, len(clips)))]
    item = clips[0].item
    by_system = {clip.system: clip for clip in pool.items[item]}
    if len(by_system) == 1:
        return [(clips[0],)]
    systems = [clip.system for clip in clips]
    if pool.baseline in by_system:
        pairs = pool.balance.place(item, planned_pairs(systems, pool.baseline), rng)
    else:
        pairs = pool.balance.pair_up(item, systems, list(by_system), rng)
    return [(by_system[left], by_system[right]) for left, right in pairs]


def _spread_out(trials: list[tuple[Playable, ...]], rng: Random) -> list[tuple[Playable, ...]]:
    """A random order with no item twice in a row, where that can be avoided."""
    waiting = rng.sample(trials, len(trials))
    left = Counter(trial[0].item for trial in waiting)
    ordered: list[tuple[Playable, ...]] = []
    while waiting:
        previous = ordered[-1][0].item if ordered else None
        commonest, count = left.most_common(1)[0]
        # An item with over half of what is left must take every other place from here on.
        due = commonest if 2 * count > len(waiting) and commonest != previous else None
        allowed = (t for t in waiting if t[0].item != previous and due in (None, t[0].item))
        trial = next(allowed, waiting[0])
        waiting.remove(trial)
        left[trial[0].item] -= 1
        ordered.append(trial)
    return ordered


def _mark_fillers(trials: Sequence[tuple[Playable, ...]], rated: Set[int]) -> list[PlannedTrial]:
    """Only a rater's first hearing of a clip counts."""
    heard = set(rated)
    planned = []
    for clips in trials:
        planned.append(PlannedTrial(clips, tuple(clip.clip not in heard for clip in clips)))
        heard.update(clip.clip for clip in clips)
    return planned
