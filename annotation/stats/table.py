"""Ratings as columns of integer codes: what every analysis reads, wherever the ratings came from."""

from array import array
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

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
