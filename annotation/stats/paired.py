"""Differences between systems on a metric, which has no raters: paired by item."""

import itertools
import math
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from annotation.stats.analysis import Difference
from annotation.stats.holm import holm_adjusted
from annotation.stats.intervals import Estimate, Interval
from annotation.stats.table import Floats
from annotation.stats.unanimous import steady_gap_p
from autometrics.ordering import natural_order

_NO_VARIANCE = 1e-12


def paired_differences(
    values: Mapping[tuple[str, str], float], *, lower_is_better: bool, baselines: Collection[str] = ()
) -> list[Difference]:
    """From values by (system, item). `a` is the better system, so its lead is negative if lower is better.

    With `baselines`, only the pairs that hold one of them.
    """
    items = {item: column for column, item in enumerate(sorted({item for _, item in values}))}
    rows = {system: np.full(len(items), np.nan) for system in {system for system, _ in values}}
    for (system, item), value in values.items():
        rows[system][items[item]] = value
    sign = -1 if lower_is_better else 1
    ranked = sorted(
        rows, key=lambda system: (-sign * np.nanmean(rows[system]), natural_order(system), system)
    )
    pairs = []
    for a, b in itertools.combinations(ranked, 2):
        if baselines and a not in baselines and b not in baselines:
            continue
        pair = _difference(a, b, rows)
        pairs.append(pair if sign * pair.estimate.value >= 0 else _difference(b, a, rows))
    adjusted = holm_adjusted([pair.p for pair in pairs])
    return [replace(pair, p_holm=p) for pair, p in zip(pairs, adjusted, strict=True)]


def _difference(a: str, b: str, rows: Mapping[str, Floats]) -> Difference:
    gaps = rows[a] - rows[b]
    gaps = gaps[~np.isnan(gaps)]
    shared = len(gaps)
    value = float(gaps.mean() if shared else np.nanmean(rows[a]) - np.nanmean(rows[b]))
    variance = float(gaps.var(ddof=1)) / shared if shared > 1 else 0.0
    interval = Interval(value, math.sqrt(variance), shared - 1) if variance >= _NO_VARIANCE else None
    p = None if interval else steady_gap_p(value, shared)
    return Difference(a, b, Estimate(value, interval, None, unanimous_p=p), shared)
