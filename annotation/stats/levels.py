"""When to look at a test's ratings, and at what level, so that all the looks together keep one error rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from annotation.stats.table import Floats

ERROR_RATE = 0.05
FEWEST_RATERS = 15
SHARED = 1 / 6
"""Of a rater's items, the share that one other rater hears too."""
_MOST_LOOKS = 5
_NODES = 160


@dataclass(frozen=True)
class Look:
    raters: int
    level: float
    """Two-sided, for each comparison."""


def plan_looks(most_raters: int, comparisons: int) -> tuple[Look, ...]:
    steps = range(1, _MOST_LOOKS + 1)
    raters = sorted({max(FEWEST_RATERS, round(most_raters * step / _MOST_LOOKS)) for step in steps})
    levels = look_levels([count / raters[-1] for count in raters], ERROR_RATE / comparisons)
    return tuple(map(Look, raters, levels))


def look_levels(shares: Sequence[float], alpha: float) -> list[float]:
    """Levels that spend alpha · t² by the look with a share t of the raters (Kim and DeMets 1987).

    The looks' statistics are jointly normal with independent increments, so the density of the tests that
    go on is carried from look to look. That is exact and repeatable, as sampling the joint normal is not.
    """
    from scipy.optimize import brentq

    def overspent(bound: float, points: Floats, mass: Floats, step: float, allowed: float) -> float:
        return 2 * float(mass @ scipy.special.ndtr((points - bound) / step)) - allowed

    nodes, weights = scipy.special.roots_legendre(_NODES)
    points, mass, before, levels = np.zeros(1), np.ones(1), 0.0, []
    for share in shares:
        step = math.sqrt(share - before)
        bound = brentq(overspent, 0, 10, args=(points, mass, step, alpha * (share**2 - before**2)))
        levels.append(2 * float(scipy.special.ndtr(-bound / math.sqrt(share))))
        moves = (bound * nodes[:, np.newaxis] - points) / step
        density = np.exp(-(moves**2) / 2) @ mass / (step * math.sqrt(2 * math.pi))
        points, mass, before = bound * nodes, bound * weights * density, share
    return levels
