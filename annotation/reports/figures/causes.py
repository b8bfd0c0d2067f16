"""How often raters marked each system's clips, by cause. Needs no database."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from annotation.stats.intervals import ClusteredMeans, Estimate
from annotation.stats.table import RatingTable


class Hearing(NamedTuple):
    """A rater's first scored hearing of a clip. Later ones would give a baseline more chances."""

    rater: str
    system: str
    item: str
    causes: Collection[str]
    has_words: bool


class Share(NamedTuple):
    marked: int
    estimate: Estimate


@dataclass(frozen=True)
class SystemCauses:
    """Shares of its `n` hearings."""

    n: int
    any_mark: Share
    by_cause: dict[str, Share]

    def shares(self) -> Iterator[tuple[str, Share]]:
        """By cause, after that for any mark, whose name is empty."""
        yield "", self.any_mark
        yield from self.by_cause.items()


@dataclass(frozen=True)
class Causes:
    names: Sequence[str]
    systems: dict[str, SystemCauses]
    raters: int
    marking_raters: int


def count_causes(hearings: Sequence[Hearing], names: Sequence[str]) -> Causes:
    table = RatingTable.from_rows(
        (each.rater, each.system, each.item, bool(each.causes) or each.has_words) for each in hearings
    )

    def shares(marked: RatingTable) -> list[Share]:
        means, counts = ClusteredMeans(marked), np.bincount(marked.system, marked.score)
        return [Share(int(count), means.mean(code)) for code, count in enumerate(counts)]

    if not hearings:
        return Causes(names, {}, 0, 0)
    any_mark, heard = shares(table), np.bincount(table.system).tolist()
    by_cause = {
        name: shares(replace(table, score=np.array([name in each.causes for each in hearings], np.float64)))
        for name in names
    }
    systems = {
        system: SystemCauses(heard[code], any_mark[code], {name: by_cause[name][code] for name in names})
        for code, system in enumerate(table.system_names)
    }
    return Causes(names, systems, len(table.rater_names), len(np.unique(table.rater[table.score > 0])))
