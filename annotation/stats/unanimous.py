"""A difference that never varies has no standard error: it is tested with one answer a step nearer even.

So it is never weaker than the same ratings with one dissent, and still needs enough raters and items.
"""

import math
from collections.abc import Sequence

import numpy as np
import scipy

from annotation.stats.table import Codes, Floats, RatingTable, joint_codes

_NO_GAP = 1e-9


def unanimous_p(
    table: RatingTable, systems: Sequence[int], *, gap: float, df: float, by_item: bool, step: float
) -> float | None:
    """The least p that moving any one answer gives. `gap` is how far the estimate is from even."""
    if abs(gap) < _NO_GAP:
        return None
    table = table.select(np.isin(table.system, systems))
    groupings = [table.rater, table.item, joint_codes(table.rater, table.item)] if by_item else [table.rater]
    strongest = 0.0
    for system in systems:
        move = -math.copysign(step, gap) / np.count_nonzero(table.system == system)
        variance, *others = (_variances(table, group, systems, system, move) for group in groupings)
        if others:
            variance = np.maximum.reduce([variance + others[0] - others[1], variance, others[0]])
        strongest = max(strongest, (abs(gap) - abs(move)) / math.sqrt(variance.min()))
    return 2 * float(scipy.special.stdtr(df, -strongest))


def _variances(table: RatingTable, group: Codes, systems: Sequence[int], moved: int, move: float) -> Floats:
    """One grouping's variance, for each of `moved`'s answers that might shift the estimate by `move`."""
    size = int(group.max()) + 1
    sums, slopes, own_slopes = np.zeros((3, size))
    for sign, system in zip((1, -1), systems, strict=False):
        rows = table.system == system
        scores = table.score[rows]
        share = np.bincount(group[rows], minlength=size) / len(scores)
        leverage = np.sqrt(np.where(share < 1, 1 - share, np.inf))
        sums += sign * np.bincount(group[rows], scores - scores.mean(), size) / len(scores) / leverage
        if system == moved:
            slopes, own_slopes = -share / leverage, (1 - share) / leverage
    # Every group feels the mean move. The answer's own group feels the answer move too.
    others, own = (sums + move * slopes) ** 2, (sums + move * own_slopes) ** 2
    variances: Floats = (others.sum() - others + own)[group[table.system == moved]]
    return variances
