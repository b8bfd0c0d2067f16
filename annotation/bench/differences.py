"""Differences between models on a suite, paired by item."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from annotation.stats.analysis import Difference
from annotation.stats.holm import holm_adjusted
from annotation.stats.intervals import Estimate, Interval
from annotation.stats.paired import paired_differences
from annotation.stats.unanimous import steady_gap_p
from autometrics.suites.base import Graded, Suite

_RESAMPLES = 1000
_SLOW_RESAMPLES = 200
_NO_SPREAD = 1e-9


def compare_models(suite: Suite, grades: Mapping[str, Sequence[Graded]]) -> dict[str, list[Difference]]:
    """From each model's grades. By scope, which is "" unless the suite keeps languages or sets apart.

    `a` is the better model. Holm's adjustment covers the pairs of every scope together.
    """
    scopes: dict[str, dict[str, dict[str, Graded]]] = {}
    for model, graded in grades.items():
        for each in graded:
            groups = {"language": each.item.language, **each.item.groups}
            scope = ", ".join(filter(None, map(groups.get, suite.never_mixed)))
            scopes.setdefault(scope, {}).setdefault(model, {})[each.item.key] = each
    found = [
        (scope if len(scopes) > 1 else "", pair)
        for scope, models in sorted(scopes.items())
        for a, b in itertools.combinations(models, 2)
        if (pair := _compare(suite, a, b, models))
    ]
    differences: dict[str, list[Difference]] = {}
    for (scope, pair), p in zip(found, holm_adjusted([pair.p for _, pair in found]), strict=True):
        differences.setdefault(scope, []).append(replace(pair, p_holm=p))
    return differences


def _compare(suite: Suite, a: str, b: str, models: Mapping[str, Mapping[str, Graded]]) -> Difference | None:
    shared = sorted(models[a].keys() & models[b].keys())
    if not shared:
        return None
    sides = {model: [models[model][key] for key in shared] for model in (a, b)}
    lower_is_better = suite.best < suite.worst
    is_pooled = all(_is_pooled(suite, side) for side in sides.values())
    if is_pooled and len({suite.weight(each) for side in sides.values() for each in side}) == 1:
        values = {(model, each.item.key): each.measurement.value for model in sides for each in sides[model]}
        return paired_differences(values, lower_is_better=lower_is_better)[0]
    gap = suite.value(sides[a]) - suite.value(sides[b])
    if gap and (gap < 0) != lower_is_better:
        a, b, gap = b, a, -gap
    resample = _pooled_resamples if is_pooled else _slow_resamples
    # Both sides are drawn with one seed, which is what pairs them.
    gaps = np.subtract(resample(suite, sides[a]), resample(suite, sides[b]))
    error = float(gaps.std(ddof=1))
    interval = Interval(gap, error, len(shared) - 1) if error > _NO_SPREAD else None
    p = None if interval else steady_gap_p(gap, len(shared))
    return Difference(a, b, Estimate(gap, interval, None, unanimous_p=p), len(shared))


def _is_pooled(suite: Suite, graded: Sequence[Graded]) -> bool:
    """Whether the suite's figure is a weighted mean of the items, as a mean of categories need not be."""
    weights = [suite.weight(each) for each in graded]
    values = [each.measurement.value for each in graded]
    return min(weights) > 0 and math.isclose(suite.value(graded), np.average(values, weights=weights))


def _pooled_resamples(suite: Suite, graded: Sequence[Graded]) -> list[float]:
    weights = np.array([suite.weight(each) for each in graded])
    amounts = weights * [each.measurement.value for each in graded]
    random = np.random.default_rng(0)
    draws = (random.integers(len(graded), size=len(graded)) for _ in range(_RESAMPLES))
    return [amounts[drawn].sum() / weights[drawn].sum() for drawn in draws]


def _slow_resamples(suite: Suite, graded: Sequence[Graded]) -> list[float]:
    random = np.random.default_rng(0)
    draws = (random.integers(len(graded), size=len(graded)).tolist() for _ in range(_SLOW_RESAMPLES))
    return [suite.value([graded[place] for place in drawn]) for drawn in draws]
