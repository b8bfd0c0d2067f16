"""A trial that comes twice, to measure how consistent a rater is."""

from collections.abc import Sequence
from random import Random

from annotation.listening.checks.base import Check, Draw, insert, unscored
from annotation.listening.planning.plans import PlannedTrial
from annotation.models import Trial


class Repeat(Check):
    def place(self, planned: list[PlannedTrial], draw: Draw) -> list[PlannedTrial]:
        return with_repeat(planned, rng=draw.rng) if draw.test.repeats else planned


def with_repeat(trials: Sequence[PlannedTrial], *, rng: Random) -> list[PlannedTrial]:
    """A trial from the first half again in the second, with its sides swapped."""
    planned = list(trials)
    half = (len(planned) + 1) // 2
    first = rng.choice([trial for trial in planned[:half] if trial.purpose == Trial.Purpose.SCORED])
    insert(planned, unscored(first.clips[::-1], Trial.Purpose.REPEAT), earliest=half, rng=rng)
    return planned
