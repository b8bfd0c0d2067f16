"""95% intervals over items, for figures that have no raters."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Interval = tuple[float, float] | tuple[None, None]

Z_95 = 1.959963984540054
_RESAMPLES = 2000
_DRAWS_AT_ONCE = 100_000
_NO_SPREAD = 1e-12
_MOST_ITEMS_KEPT = 5000  # 10 MB


def mean_interval(values: Sequence[float]) -> Interval:
    """Student's interval for one value per item. Values with no spread give none, rather than ± 0."""
    from scipy.special import stdtrit

    if len(values) < 2 or (variance := np.var(values, ddof=1) / len(values)) < _NO_SPREAD:
        return None, None
    mean, half_width = np.mean(values), stdtrit(len(values) - 1, 0.975) * np.sqrt(variance)
    return float(mean - half_width), float(mean + half_width)


def wilson_interval(right: float, total: int) -> Interval:
    """For right-or-wrong accuracy. Unlike Student's, it stays honest at 0% and 100%."""
    z = Z_95
    centre = (right + z**2 / 2) / (total + z**2)
    half_width = z * (right * (total - right) / total + z**2 / 4) ** 0.5 / (total + z**2)
    return max(0.0, centre - half_width), min(1.0, centre + half_width)


def pooled_interval(values: Sequence[float], weights: Sequence[float]) -> Interval:
    """A seeded percentile bootstrap of the weighted mean."""
    if len(values) < 2 or np.var(values) < _NO_SPREAD:
        return None, None
    # Sorted, so that the order in which items arrive cannot move the interval.
    value, weight = np.array([values, weights])[:, np.lexsort([weights, values])]
    amounts, totals = resampled_sums(np.array([value * weight, weight]))
    return percentile_interval(amounts / totals)


def resampled_sums(columns: NDArray[Any], seed: int = 0) -> NDArray[np.float64]:
    """The one bootstrap. Each row has a value for every item, and gives its sum in every resample of them."""
    items = columns.shape[1]
    resamples = (_kept_resamples if items <= _MOST_ITEMS_KEPT else _resamples)(items, seed)
    return np.hstack([columns @ times.astype(float).T for times in resamples])


def percentile_interval(resampled: ArrayLike) -> Interval:
    low, high = map(float, np.percentile(np.asarray(resampled), [2.5, 97.5]))
    return (low, high) if high - low > _NO_SPREAD else (None, None)


def _resamples(items: int, seed: int) -> Iterator[NDArray[np.intp]]:
    """How often each resample draws each item, some resamples at a time."""
    random, at_once = np.random.default_rng(seed), max(1, _DRAWS_AT_ONCE // items)
    for done in range(0, _RESAMPLES, at_once):
        drawn = random.integers(items, size=(min(at_once, _RESAMPLES - done), items))
        drawn += items * np.arange(len(drawn))[:, None]
        yield np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)


@lru_cache(maxsize=2)
def _kept_resamples(items: int, seed: int) -> list[NDArray[np.uint8]]:
    """Systems mostly have the same number of items, and so the same draws."""
    return [times.astype(np.uint8) for times in _resamples(items, seed)]
