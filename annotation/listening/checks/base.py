"""What a check does, and how its pages are made to look like any other."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from random import Random

from django.utils.translation import gettext_lazy as _

from annotation.listening.planning.plans import ANCHOR, PlannedTrial, Playable, Pool
from annotation.listening.playback import Playback
from annotation.models import ListeningTest, Rating, Trial
from autometrics.errors import InputError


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
    """Unscored pages among the scored ones. Failing those that are marked excludes the sitting."""

    is_marked = False

    def render(self, playback: Playback) -> None:
        """Add the clips that it needs."""

    def place(self, planned: list[PlannedTrial], draw: Draw) -> list[PlannedTrial]:
        raise NotImplementedError

    def mark(self, test: ListeningTest, trial: Trial, ratings: Sequence[Rating]) -> bool | None:
        """None where it cannot be marked. The right answers never leave the server."""
        return None


class Screening:
    """An announced step before a rater's first sitting. Its clips' variant is its trials' purpose."""

    is_marked = True
    pages = 1
    seconds: float

    def is_on(self, test: ListeningTest) -> bool:
        raise NotImplementedError

    def render(self, playback: Playback) -> None:
        raise NotImplementedError

    def mark(
        self, test: ListeningTest, trial: Trial, answers: Mapping[str, object], typed: str
    ) -> bool | None:
        return None

    def failure(self, trial: Trial, passed: bool | None) -> str:
        """Why this answer, already stored, turns the rater away; empty if it does not."""
        return ""


def whole_number(value: object, low: int, high: int) -> int:
    if type(value) is not int or not low <= value <= high:
        raise InputError(_("Please answer every question."))
    return value


def full_page(
    clips: Sequence[Playable], purpose: str, pool: Pool, rng: Random, *, last_resort: Set[int] = frozenset()
) -> PlannedTrial:
    """These clips, and as many others of their item as its page would have anyway."""
    of_item = pool.items[clips[0].item]
    others = [clip for clip in of_item if clip.system not in {shown.system for shown in clips}]
    # On a full page, the anchor is the one to give way to a degraded copy.
    others.sort(key=lambda clip: (clip.system == ANCHOR, clip.system in last_resort, rng.random()))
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
