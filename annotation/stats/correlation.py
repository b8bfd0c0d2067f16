"""Pearson's and Spearman's correlations with 95% intervals, over systems or over clips that share items."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from annotation.stats.table import Codes, Floats

FEWEST_SYSTEMS = 5
FEWEST_ITEMS = 4
_MOST_GROUPS = 50
_PERFECT = 1 - 1e-12

_Coefficient = Callable[[NDArray[np.bool_]], float | None]


@dataclass(frozen=True)
class Correlation:
    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Correlations:
    """Both are None when there are too few points, or one side never varies."""

    n: int
    spearman: Correlation | None = None
    pearson: Correlation | None = None


def spearman(x: Floats, y: Floats) -> float | None:
    return _pearson(_ranks(_places(x)), _ranks(_places(y)))


def by_system(x: Floats, y: Floats) -> Correlations:
    """Fisher's interval, with Bonett and Wright's variance for Spearman's coefficient."""
    size = len(x)
    if size < FEWEST_SYSTEMS or (rho := spearman(x, y)) is None or (r := _pearson(x, y)) is None:
        return Correlations(size)
    reach = float(scipy.special.ndtri(0.975)) / math.sqrt(size - 3)
    return Correlations(size, _around(rho, reach * math.sqrt(1 + rho**2 / 2)), _around(r, reach))


def by_clip(x: Floats, y: Floats, item: Codes) -> Correlations:
    """A jackknife that leaves out whole items, so the interval is for these systems on other items."""
    items, item = np.unique(item, return_inverse=True)
    if len(items) < FEWEST_ITEMS:
        return Correlations(len(x))
    group = item % _MOST_GROUPS
    # Sorted once. Ranks within any part of the clips then take only a count.
    x_places, y_places = _places(x), _places(y)
    rho = _jackknifed(lambda rows: _pearson(_ranks(x_places[rows]), _ranks(y_places[rows])), group)
    return Correlations(len(x), rho, _jackknifed(lambda rows: _pearson(x[rows], y[rows]), group))


def _jackknifed(coefficient: _Coefficient, group: Codes) -> Correlation | None:
    if (value := coefficient(np.ones(len(group), np.bool_))) is None:
        return None
    groups = int(group.max()) + 1
    partial = [coefficient(group != each) for each in range(groups)]
    z = [math.atanh(r) for r in partial if r is not None and abs(r) < _PERFECT]
    if len(z) < groups:
        return Correlation(value)
    return _around(value, float(scipy.special.stdtrit(groups - 1, 0.975) * np.sqrt((groups - 1) * np.var(z))))


def _around(value: float, reach: float) -> Correlation:
    """`reach` is the half-width on Fisher's scale."""
    if abs(value) >= _PERFECT or reach < 1e-9:
        return Correlation(value)
    return Correlation(value, math.tanh(math.atanh(value) - reach), math.tanh(math.atanh(value) + reach))


def _pearson(x: Floats, y: Floats) -> float | None:
    if len(x) < 2 or min(np.ptp(x), np.ptp(y)) < 1e-12:
        return None
    x, y = x - x.mean(), y - y.mean()
    # Not `@`, which hands long vectors to threads that spin while a busy machine keeps one of them waiting.
    return float(np.clip((x * y).sum() / math.sqrt((x * x).sum() * (y * y).sum()), -1, 1))


def _places(values: Floats) -> Codes:
    # Means that are equal on paper can differ in their last bits.
    return np.unique(values.round(10), return_inverse=True)[1]


def _ranks(places: Codes) -> Floats:
    ties = np.bincount(places)
    ranks: Floats = (np.cumsum(ties) - ties / 2)[places]
    return ranks
