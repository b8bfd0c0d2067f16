"""Ratings as columns of integer codes: what every analysis reads, wherever the ratings came from."""

from array import array
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from autometrics.ordering import group_values

Codes = NDArray[np.int64]
Floats = NDArray[np.float64]

# Up to this many possible pairs for each row, ticking them off is quicker than sorting.
_SPARSEST = 4


@dataclass(frozen=True, eq=False)
class RatingTable:
    """One row for each rating, oldest first. Codes start at 0, and index the names."""

    rater: Codes
    system: Codes
    item: Codes
    score: Floats
    system_names: tuple[str, ...]
    rater_names: tuple[str, ...] = ()
    item_names: tuple[str, ...] = ()
    versus: Codes | None = None
    """For answers about a pair: side A's system. `system` is side B's, which a positive score favours."""

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[Hashable, str, Hashable, float]]) -> Self:
        """Code (rater, system, item, score) rows as they stream past."""
        raters: dict[Hashable, int] = {}
        systems: dict[str, int] = {}
        items: dict[Hashable, int] = {}
        rater_codes, system_codes, item_codes, scores = array("q"), array("q"), array("q"), array("d")
        for rater, system, item, score in rows:
            rater_codes.append(raters.setdefault(rater, len(raters)))
            system_codes.append(systems.setdefault(system, len(systems)))
            item_codes.append(items.setdefault(item, len(items)))
            scores.append(score)
        return cls(
            rater=np.asarray(rater_codes, dtype=np.int64),
            system=np.asarray(system_codes, dtype=np.int64),
            item=np.asarray(item_codes, dtype=np.int64),
            score=np.asarray(scores, dtype=np.float64),
            system_names=tuple(systems),
            rater_names=tuple(map(str, raters)),
            item_names=tuple(map(str, items)),
        )

    def __len__(self) -> int:
        return len(self.score)

    @property
    def names_items(self) -> bool:
        """Ratings that do not say what was spoken share one item with no name."""
        return self.item_names != ("",)

    def clip_means(self) -> dict[tuple[str, str], tuple[float, int]]:
        """By system and item, with the count. A pair's answer is for one clip and against the other."""
        system, item, score = self.system, self.item, self.score
        if self.versus is not None:
            system, item, score = np.r_[system, self.versus], np.r_[item, item], np.r_[score, -score]
        clip = joint_codes(system, item)
        first, counts = first_rows(clip), np.bincount(clip)
        clips = zip(system[first].tolist(), item[first].tolist(), strict=True)
        means = zip((np.bincount(clip, score) / counts).tolist(), counts.tolist(), strict=True)
        names = ((self.system_names[s], self.item_names[i]) for s, i in clips)
        return dict(zip(names, means, strict=True))

    def first_ratings(self) -> tuple[Codes, Codes, Floats]:
        """The clip, rater and score of each rater's first rating of each clip."""
        clip = joint_codes(self.system, self.item)
        first = first_rows(joint_codes(clip, self.rater))
        return clip[first], self.rater[first], self.score[first]

    def select(self, rows: NDArray[np.bool_] | Codes) -> Self:
        """The rows picked by a mask or by position. Codes keep their meaning."""
        return replace(
            self,
            rater=self.rater[rows],
            system=self.system[rows],
            item=self.item[rows],
            score=self.score[rows],
            versus=None if self.versus is None else self.versus[rows],
        )


def joint_codes(first: Codes, second: Codes) -> Codes:
    """Number the distinct pairs of two columns, from 0 and with no gaps."""
    keys = first * (second.max(initial=0) + 1) + second
    size = int(keys.max(initial=0)) + 1
    if size > _SPARSEST * len(keys):
        return _ranks(keys, size)
    is_used = np.zeros(size, np.bool_)
    is_used[keys] = True
    codes: Codes = (np.cumsum(is_used) - 1)[keys]
    return codes


def first_rows(codes: Codes) -> Codes:
    """Where each code first appears. The codes must have no gaps."""
    first = np.full(codes.max(initial=-1) + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first


def _ranks(keys: Codes, size: int) -> Codes:
    bits = len(keys).bit_length()
    if size.bit_length() + bits > 63:
        return np.unique(keys, return_inverse=True)[1]
    # Sorting keys that carry their row in their low bits is several times quicker than argsort.
    packed = np.sort(keys << bits | np.arange(len(keys)))
    ordered, ranks = packed >> bits, np.empty_like(keys)
    ranks[packed & ((1 << bits) - 1)] = np.cumsum(np.diff(ordered, prepend=ordered[:1]) > 0)
    return ranks


@dataclass(frozen=True)
class RaterCounts:
    """Raters who answered at least one trial. A rater is kept if any of their sittings counts."""

    kept: int
    excluded: int = 0
    pending: int = 0
    reasons: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, sittings: Iterable[tuple[Hashable, bool, str]]) -> Self:
        """From each sitting's rater, whether it counts, and any reason for its exclusion."""
        by_rater = group_values((rater, None if counts else why) for rater, counts, why in sittings)
        uncounted = [[*filter(None, own)] for own in by_rater.values() if None not in own]
        reasons = Counter(min(own) for own in uncounted if own)
        return cls(len(by_rater) - len(uncounted), reasons.total(), uncounted.count([]), dict(reasons))

    @property
    def everyone(self) -> int:
        return self.kept + self.excluded + self.pending


@dataclass(frozen=True, eq=False)
class Answers:
    """Every answer to a scored clip or pair, from any rater. The arrays run beside the table's rows."""

    table: RatingTable
    question_keys: Sequence[str]
    question: Codes
    hearing: Codes | None
    """Shared by the answers that a rater gave about one clip or pair on one page. None if none share."""
    kept: NDArray[np.bool_]

    def scores(self, keys: Sequence[str], *, kept_only: bool) -> RatingTable:
        """One value for each hearing: the mean of its answers to these questions."""
        wanted = np.isin(self.question, [code for code, key in enumerate(self.question_keys) if key in keys])
        rows = np.flatnonzero(wanted & self.kept if kept_only else wanted)
        if self.hearing is None:
            return self.table if len(rows) == len(self.table) else self.table.select(rows)
        _, first, hearing = np.unique(self.hearing[rows], return_index=True, return_inverse=True)
        means = np.bincount(hearing, self.table.score[rows]) / np.bincount(hearing)
        return replace(self.table.select(rows[first]), score=means)
