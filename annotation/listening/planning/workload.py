"""How long a test takes, and how it is cut into sittings."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from annotation.listening.kinds.base import Kind, Layout

_INTRODUCTION_SECONDS = 90
_SECONDS_PER_ANSWER = 2
_SECONDS_BETWEEN_TRIALS = 3
_SECONDS_TO_MARK_A_CLIP = 4
_TRIALS_PER_CHECK = 10
# Two failures exclude a sitting, so no fewer will do.
_FEWEST_CHECKS_OF_LONG_CLIPS = 2
_SHORT_PRACTICE_SECONDS = 20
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
    kind: Kind
    training: bool = False
    gold: bool = False
    repeats: bool = False
    screening_seconds: float = 0
    against_baseline: bool = False
    marks: bool = False
    long_clips: bool = False
    """Practice then has short clips, and a sitting has no more checks than leave half of it scored."""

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
        listening = item.context + (size + self.kind.replays_one) * sum(item.clips) / len(item.clips)
        answering = (1 if self.kind.compares else size) * self.questions * _SECONDS_PER_ANSWER
        answering += self.marks * size * _SECONDS_TO_MARK_A_CLIP
        return self.trials(len(item.clips)) * (listening + answering + _SECONDS_BETWEEN_TRIALS)

    def checks(self, trials: int) -> int:
        # The fewer the answers, the more attention checks it takes to catch a guesser.
        for_a_guesser = 10 - 2 * len(self.kind.valid_answers)
        usual = max(self.kind.fewest_checks, for_a_guesser, round(trials / _TRIALS_PER_CHECK))
        room = self._room(trials) - self.gold_pages(trials)
        return int(min(usual, max(_FEWEST_CHECKS_OF_LONG_CLIPS, room)))

    def gold_pages(self, trials: int) -> int:
        pages = self.gold * (2 if self.kind.layout == Layout.SINGLE else 1)
        return pages if self._room(trials) >= _FEWEST_CHECKS_OF_LONG_CLIPS + pages else 0

    def has_repeat(self, trials: int) -> bool:
        return self.repeats and self._room(trials) > self.checks(trials) + self.gold_pages(trials)

    def with_unscored(self, trials: int) -> int:
        """The pages that are as long as a scored one."""
        practice = 0 if self.long_clips else self.training_trials
        return trials + self.checks(trials) + self.gold_pages(trials) + self.has_repeat(trials) + practice

    @property
    def fixed_seconds(self) -> float:
        practice = self.long_clips * self.training_trials * _SHORT_PRACTICE_SECONDS
        return _INTRODUCTION_SECONDS + self.screening_seconds + practice

    @property
    def fewest_trials(self) -> int:
        return _FEWEST_CHECKS_OF_LONG_CLIPS + self._practice_in_pages if self.long_clips else 1

    def _room(self, trials: int) -> float:
        """For checks, beside so many scored trials."""
        return trials - self._practice_in_pages if self.long_clips else math.inf

    @property
    def _practice_in_pages(self) -> int:
        """The short clips of the practice and the volume step last no longer than so many long pages."""
        return 2 if self.kind.layout == Layout.SINGLE else 1


class Workload:
    """What each rater has to do, if the test is to need no more raters than its target.

    With `fresh_items`, each rater hears so many, in one sitting.
    """

    def __init__(
        self, items: Sequence[ItemLength], pace: Pace, *, clip_target: int, raters: int, fresh_items: int = 0
    ) -> None:
        trials = [pace.trials(len(item.clips)) for item in items]
        seconds = [pace.seconds(item) for item in items]
        self.pace, self.clips = pace, sum(len(item.clips) for item in items)
        self.seconds_per_trial = sum(seconds) / sum(trials)
        self.items = fresh_items or math.ceil(len(items) * clip_target / raters)
        self.trials = math.ceil(sum(trials) * self.items / len(items))

        # The scored trials that fit in a sitting.
        fitting = int((pace.sitting_minutes * 60 - pace.fixed_seconds) / self.seconds_per_trial)
        most = next((n for n in range(fitting, 0, -1) if pace.with_unscored(n) <= fitting), 1)
        if fresh_items:
            most = max(most, self.trials)
        # Sittings hold whole items where they can, so that each rater hears every system on an item.
        if max(trials) <= most < self.trials:
            most -= most % max(trials)
        self.most_trials = max(most, pace.fewest_trials)

        self.sittings = math.ceil(self.trials / self.most_trials)
        self.trials_per_sitting = math.ceil(self.trials / self.sittings)
        self.checks_per_sitting = pace.checks(self.trials_per_sitting)
        self.minutes_per_sitting = math.ceil(self.seconds_for(self.trials_per_sitting) / 60)
        # Of the shortest sitting that holds the longest trial.
        shortest = self.seconds_for(min(self.trials, pace.fewest_trials))
        longest_trial: float = max(map(operator.truediv, seconds, trials))
        self.fewest_minutes = math.ceil((shortest - self.seconds_per_trial + longest_trial) / 60)

    def seconds_for(self, trials: int) -> float:
        """A whole sitting with so many scored trials."""
        return self.pace.fixed_seconds + self.pace.with_unscored(trials) * self.seconds_per_trial
