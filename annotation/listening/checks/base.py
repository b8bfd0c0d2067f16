"""What a check does, and how its pages are made to look like any other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from random import Random

from annotation.listening.planning.plans import ANCHORS, PlannedTrial, Playable, Pool
from annotation.listening.playback import Playback
from annotation.models import ListeningTest, Rating, Trial

# Where the items of a rater's earlier sittings are taken to have been heard.
_LONG_AGO = -1000
# Systems differ in pace by about this much anyway.
_UNNOTICED_STRETCH = 1.15


@dataclass(frozen=True)
class Draw:
    """What one sitting is planned from."""

    test: ListeningTest
    pool: Pool
    clips: Mapping[str, Sequence[Playable]]
    """By variant."""
    scored: Sequence[PlannedTrial]
    ranked_systems: Sequence[int]
    rng: Random
    is_first: bool
    is_preview: bool
    earlier_items: Set[int]
    """Those that the rater has rated in earlier sittings."""


class Check:
    """Unscored pages. Failing the marked ones that stand among the scored pages excludes the sitting."""

    switch = ""
    """The test's field that turns it on, if it has one."""

    def is_on(self, test: ListeningTest) -> bool:
        return not self.switch or bool(getattr(test, self.switch))

    def render(self, playback: Playback) -> None:
        """Add the clips that it needs."""

    def place(self, planned: list[PlannedTrial], draw: Draw) -> None:
        """Add its pages to these."""

    def mark(self, trial: Trial, ratings: Sequence[Rating], typed: str) -> bool | None:
        """None where it cannot be marked. The right answers never leave the server."""
        return None

    def failure(self, trial: Trial) -> str:
        """Why this answer, already marked and stored, turns the rater away; empty if it does not."""
        return ""


def full_page(
    clips: Sequence[Playable], purpose: str, draw: Draw, heard: Set[int] = frozenset()
) -> PlannedTrial:
    """These clips, and as many others of their item as its page would have. `heard` systems come last."""
    pool, rng = draw.pool, draw.rng
    of_item = pool.items[clips[0].item]
    others = [clip for clip in of_item if clip.system not in {shown.system for shown in clips}]
    # On a full page, an anchor is the one to give way to a degraded copy.
    others.sort(key=lambda clip: (clip.system in ANCHORS.values(), clip.system in heard, rng.random()))
    # Where every other page holds the baseline, one without it would be known for a check.
    others.sort(key=lambda clip: clip.system != pool.baseline)
    shown = [*clips, *others[: max(0, pool.pace.page_size(len(of_item)) - len(clips))]]
    return unscored(rng.sample(shown, len(shown)), purpose)


def unscored(clips: Sequence[Playable], purpose: str) -> PlannedTrial:
    return PlannedTrial(tuple(clips), (False,) * len(clips), purpose)


def insert(planned: list[PlannedTrial], trial: PlannedTrial, *, earliest: int, rng: Random) -> None:
    places = range(earliest, len(planned) + 1)
    planned.insert(min(places, key=lambda at: (trial.item in neighbours(planned, at), rng.random())), trial)


def neighbours(planned: Sequence[PlannedTrial], place: int) -> set[int]:
    return {trial.item for trial in planned[place - 1 : place + 1]}


class Disguise:
    """What a rater will have heard on reaching this place, and which check would not stand out there.

    A check is made from the test's own items, so picked at random it would mostly be a sentence that comes
    again. Instead it is picked to be as familiar, at its place, as the page that it pushes back.
    """

    def __init__(self, planned: Sequence[PlannedTrial], place: int, draw: Draw) -> None:
        self._place, self._draw = place, draw
        self._heard_at = defaultdict[int, list[int]](list, {item: [_LONG_AGO] for item in draw.earlier_items})
        for position, trial in enumerate(planned[:place]):
            self._heard_at[trial.item].append(position)
        self._heard = {(clip.item, clip.system) for trial in planned[:place] for clip in trial.clips}
        self._near = neighbours(planned, place)
        # At the very end there is no page to push back, and the last one stands in for it.
        at = min(place, len(planned) - 1)
        model, before = planned[at], planned[:at]
        self._times, self._recency = self._familiarity(model.item, at)
        voices = {clip.system for trial in before if trial.item == model.item for clip in trial.clips}
        self._same_voice = any(clip.system in voices - {draw.pool.baseline} for clip in model.clips)

    def best_of(self, clips: Sequence[Playable], *, avoid: Set[int] = frozenset()) -> Playable:
        """No item comes twice in a row, or is one to `avoid`, where there is a choice."""
        near, rng = self._near, self._draw.rng
        return min(clips, key=lambda c: (c.item in near, c.item in avoid, self._oddness(c), rng.random()))

    def page(self, clips: Sequence[Playable], purpose: str) -> PlannedTrial:
        heard = {system for item, system in self._heard if item == clips[0].item}
        return full_page(clips, purpose, self._draw, heard)

    def _oddness(self, clip: Playable) -> tuple[int, ...]:
        times, recency = self._familiarity(clip.item, self._place)
        longest = max(each.seconds for each in self._draw.pool.items[clip.item])
        return (
            bool(times) != bool(self._times),
            clip.seconds > _UNNOTICED_STRETCH * longest,
            ((clip.item, clip.system) in self._heard) != self._same_voice,
            abs(times - self._times) + abs(recency - self._recency),
        )

    def _familiarity(self, item: int, place: int) -> tuple[int, int]:
        """How often the item was heard before this place, and roughly how long ago."""
        positions = [position for position in self._heard_at.get(item, ()) if position < place]
        return len(positions), (place - positions[-1]).bit_length() if positions else 0
