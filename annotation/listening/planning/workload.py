"""How long a test takes, and how it is cut into sittings."""

import math
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from annotation.listening.kinds import cmos
from annotation.listening.kinds.base import Kind, Layout

_INTRODUCTION_SECONDS = 90
_SECONDS_PER_ANSWER = 2
_SECONDS_BETWEEN_TRIALS = 3
_SECONDS_TO_MARK_A_CLIP = 4
_TRIALS_PER_CHECK = 10
_TRAINING_TRIALS = {Layout.SINGLE: 5, Layout.PAIR: 3, Layout.ALL: 1}


class ItemLength(NamedTuple):
    """In seconds: each of an item's clips, and all that is heard before them on every page."""

    clips: Sequence[float]
    context: float = 0


@dataclass(frozen=True)
class Pace:
    """The settings of a test that decide how long it takes."""

    questions: int
    sitting_minutes: int
    kind: Kind = cmos.KIND
    training: bool = False
    gold: bool = False
    repeats: bool = False
    screening_seconds: float = 0
    against_baseline: bool = False
    marks: bool = False

    @property
    def training_trials(self) -> int:
        return _TRAINING_TRIALS[self.kind.layout] * self.training

    def page_size(self, clips: int) -> int:
        """How many of an item's clips share a page."""
        return min(clips, {Layout.SINGLE: 1, Layout.PAIR: 2, Layout.ALL: clips}[self.kind.layout])

    def trials(self, clips: int) -> int:
        return max(1, clips - 1) if self.against_baseline else math.ceil(clips / self.page_size(clips))

    def clips_on(self, trials: int, clips: int) -> int:
        """How many of an item's clips so many pages can hold."""
        return trials + 1 if self.against_baseline else trials * self.page_size(clips)

    def seconds(self, item: ItemLength) -> float:
        """One rater's time on one item."""
        size = self.page_size(len(item.clips))
        listening = item.context + size * sum(item.clips) / len(item.clips)
        answering = (1 if self.kind.compares else size) * self.questions * _SECONDS_PER_ANSWER
        answering += self.marks * size * _SECONDS_TO_MARK_A_CLIP
        return self.trials(len(item.clips)) * (listening + answering + _SECONDS_BETWEEN_TRIALS)

    def checks(self, trials: int) -> int:
        return max(self.kind.fewest_checks, round(trials / _TRIALS_PER_CHECK))

    def with_unscored(self, trials: int) -> int:
        gold_pages = self.gold * (2 if self.kind.layout == Layout.SINGLE else 1)
        return trials + self.checks(trials) + self.training_trials + gold_pages + self.repeats


@dataclass(frozen=True)
class Workload:
    """What each rater has to do, if the test is to need no more raters than its target."""

    pace: Pace
    clips: int
    items: int
    trials: int
    seconds_per_trial: float
    most_trials: int
    """The scored trials that fit in a sitting."""
    longest_trial: float = 0
    """In seconds."""

    @property
    def sittings(self) -> int:
        return math.ceil(self.trials / self.most_trials)

    @property
    def trials_per_sitting(self) -> int:
        return math.ceil(self.trials / self.sittings)

    @property
    def checks_per_sitting(self) -> int:
        return self.pace.checks(self.trials_per_sitting)

    @property
    def minutes_per_sitting(self) -> int:
        return math.ceil(self.seconds_for(self.trials_per_sitting) / 60)

    @property
    def fewest_minutes(self) -> int:
        """Of a sitting that holds nothing but the longest trial, and the pages that every sitting has."""
        return math.ceil((self.seconds_for(1) - self.seconds_per_trial + self.longest_trial) / 60)

    def seconds_for(self, trials: int) -> float:
        """A whole sitting with so many scored trials."""
        rating = self.pace.with_unscored(trials) * self.seconds_per_trial
        return _INTRODUCTION_SECONDS + self.pace.screening_seconds + rating


def workload(
    items: Iterable[ItemLength], pace: Pace, *, clip_target: int, raters: int, fresh_items: int = 0
) -> Workload:
    """With `fresh_items`, each rater hears so many, in one sitting."""
    items = list(items)
    trials = [pace.trials(len(item.clips)) for item in items]
    seconds = [pace.seconds(item) for item in items]
    seconds_per_trial = sum(seconds) / sum(trials)
    own_items = fresh_items or math.ceil(len(items) * clip_target / raters)
    own_trials = math.ceil(sum(trials) * own_items / len(items))
    budget = pace.sitting_minutes * 60 - _INTRODUCTION_SECONDS - pace.screening_seconds
    fitting = int(budget / seconds_per_trial)
    most = next((n for n in range(fitting, 0, -1) if pace.with_unscored(n) <= fitting), 1)
    if fresh_items:
        most = max(most, own_trials)
    # Sittings hold whole items where they can, so that each rater hears every system on an item.
    if max(trials) <= most < own_trials:
        most -= most % max(trials)
    clips = sum(len(item.clips) for item in items)
    longest = max(map(operator.truediv, seconds, trials))
    return Workload(pace, clips, own_items, own_trials, seconds_per_trial, most, longest)
