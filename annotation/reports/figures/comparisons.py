"""Each metric beside the listeners' scores of the same clips. Needs no database."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from annotation.stats import correlation
from annotation.stats.correlation import Correlations
from annotation.stats.reliability import intraclass_correlation, split_half
from annotation.stats.table import Floats, RatingTable, joint_codes


@dataclass(frozen=True)
class Point:
    """A clip, or with an empty `item` a system's mean over its clips."""

    system: str
    item: str
    metric: float
    human: float


@dataclass(frozen=True)
class Comparison:
    """`name` is the label with its unit and, where a study has several, its language."""

    key: str
    name: str
    label: str
    unit: str
    lower_is_better: bool | None
    human_name: str
    clips: list[Point]
    ratings: RatingTable
    """Of those clips alone."""

    @cached_property
    def systems(self) -> list[Point]:
        grouped: dict[str, list[Point]] = {}
        for clip in self.clips:
            grouped.setdefault(clip.system, []).append(clip)
        return [
            Point(name, "", *(float(side.mean()) for side in _sides(clips)))
            for name, clips in grouped.items()
        ]

    @cached_property
    def by_clip(self) -> Correlations:
        item = np.unique([clip.item for clip in self.clips], return_inverse=True)[1]
        return correlation.by_clip(*_sides(self.clips), item)

    @cached_property
    def by_system(self) -> Correlations:
        return correlation.by_system(*_sides(self.systems))

    @cached_property
    def clip_ceiling(self) -> float | None:
        """The correlation that a perfect metric would have with means as noisy as these."""
        icc = intraclass_correlation(self.ratings)
        return math.sqrt(icc.signal_share) if icc else None

    @cached_property
    def system_ceiling(self) -> float | None:
        reliability = split_half(self.ratings) if len(self.systems) >= correlation.FEWEST_SYSTEMS else None
        return None if reliability is None else math.sqrt(reliability)


def matched_clips(
    values: Mapping[tuple[str, str], float], ratings: RatingTable
) -> tuple[list[Point], RatingTable]:
    """The clips that have both ratings and a value, which goes by (system, item); and their ratings."""
    clip = joint_codes(ratings.system, ratings.item)
    first = np.unique(clip, return_index=True)[1]
    means = (np.bincount(clip, ratings.score) / np.bincount(clip)).tolist()
    names = [
        (ratings.system_names[system], ratings.item_names[item])
        for system, item in zip(ratings.system[first].tolist(), ratings.item[first].tolist(), strict=True)
    ]
    points = [
        Point(*name, values[name], mean) for name, mean in zip(names, means, strict=True) if name in values
    ]
    return points, ratings.select(np.array([name in values for name in names], dtype=np.bool_)[clip])


def beside_rival(ratings: RatingTable, rival: str) -> RatingTable:
    """What people said of the other systems. Of pairs, those with the rival, as the other system's lead."""
    code = ratings.system_names.index(rival) if rival in ratings.system_names else -1
    is_rival = ratings.system == code
    if ratings.versus is None:
        return ratings.select(~is_rival)
    system, score = (
        np.where(is_rival, ratings.versus, ratings.system),
        np.where(is_rival, -1, 1) * ratings.score,
    )
    return replace(ratings, system=system, score=score, versus=None).select(
        is_rival ^ (ratings.versus == code)
    )


def _sides(points: list[Point]) -> tuple[Floats, Floats]:
    return np.array([point.metric for point in points]), np.array([point.human for point in points])
