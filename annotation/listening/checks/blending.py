"""Choosing a check that its sentence does not give away.

A check is made from the test's own items, so picked at random it would mostly be a sentence that comes again.
Instead it is picked to be as familiar, at its place, as the page that it pushes back.
"""

from collections import defaultdict
from collections.abc import Sequence, Set
from random import Random

from annotation.listening.checks.base import full_page, neighbours
from annotation.listening.planning.plans import PlannedTrial, Playable, Pool

# Where the items of a rater's earlier sittings are taken to have been heard.
_LONG_AGO = -1000
# Systems differ in pace by about this much anyway.
_UNNOTICED_STRETCH = 1.15


class Disguise:
    """What a rater will have heard on reaching this place, and which check would not stand out there."""

    def __init__(
        self, planned: Sequence[PlannedTrial], place: int, pool: Pool, earlier_items: Set[int]
    ) -> None:
        self._place, self._pool = place, pool
        self._heard_at = defaultdict[int, list[int]](list, {item: [_LONG_AGO] for item in earlier_items})
        for position, trial in enumerate(planned[:place]):
            self._heard_at[trial.item].append(position)
        self._heard = {(clip.item, clip.system) for trial in planned[:place] for clip in trial.clips}
        self._near = neighbours(planned, place)
        # At the very end there is no page to push back, and the last one stands in for it.
        at = min(place, len(planned) - 1)
        model, before = planned[at], planned[:at]
        self._times, self._recency = self._familiarity(model.item, at)
        voices = {clip.system for trial in before if trial.item == model.item for clip in trial.clips}
        self._same_voice = any(clip.system in voices - {pool.baseline} for clip in model.clips)

    def best_of(self, clips: Sequence[Playable], rng: Random, *, avoid: Set[int] = frozenset()) -> Playable:
        """No item comes twice in a row, or is one to `avoid`, where there is a choice."""
        return min(
            clips, key=lambda c: (c.item in self._near, c.item in avoid, self._oddness(c), rng.random())
        )

    def page(self, clips: Sequence[Playable], purpose: str, rng: Random) -> PlannedTrial:
        heard = {system for item, system in self._heard if item == clips[0].item}
        return full_page(clips, purpose, self._pool, rng, last_resort=heard)

    def _oddness(self, clip: Playable) -> tuple[int, ...]:
        times, recency = self._familiarity(clip.item, self._place)
        longest = max(each.seconds for each in self._pool.items[clip.item])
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
