"""Answers to one or more questions, from which each measure's table of ratings is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from annotation.stats.table import Codes, RatingTable


@dataclass(frozen=True, eq=False)
class Answers:
    """Every answer to a scored clip or pair, from any rater. The arrays run beside the table's rows."""

    table: RatingTable
    question_keys: Sequence[str]
    question: Codes
    hearing: Codes
    """Shared by the answers that a rater gave about one clip or pair on one page."""
    kept: NDArray[np.bool_]

    @classmethod
    def to_one_question(cls, table: RatingTable, key: str) -> Self:
        """Each row is a hearing of its own, and every rater is kept."""
        size = len(table)
        return cls(table, [key], np.zeros(size, np.int64), np.arange(size), np.ones(size, np.bool_))

    def scores(self, keys: Sequence[str], *, kept_only: bool) -> RatingTable:
        """One value for each hearing: the mean of its answers to these questions."""
        wanted = np.isin(self.question, [self.question_keys.index(key) for key in keys])
        rows = np.flatnonzero(wanted & self.kept if kept_only else wanted)
        _, first, hearing = np.unique(self.hearing[rows], return_index=True, return_inverse=True)
        means = np.bincount(hearing, self.table.score[rows]) / np.bincount(hearing)
        return replace(self.table.select(rows[first]), score=means)
