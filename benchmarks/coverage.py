"""How often the product's 95% intervals hold the truth, and how well the planner predicts their width.

The studies are simulated, with the variances of real listening tests. Exits 1 if coverage leaves 93.5–97%,
if that of a mean of 4.8 is under 93.5%, or if the planner is more than 15% off.
"""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import astuple
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import ndtr

from annotation.stats.intervals import ClusteredMeans, Interval
from annotation.stats.planner import TYPICAL, Planner
from annotation.stats.table import RatingTable

_TRUE_MEANS = np.array([3.3, 3.0])
_PLANNED_STUDIES = 200
_NEAR_THE_TOP = 4.8

# Which rater hears which item, for both systems.
_Design = Callable[[np.random.Generator], NDArray[np.bool_]]


def _random_raters(rng: np.random.Generator, raters: int, items: int, per_item: int) -> NDArray[np.bool_]:
    return np.asarray(rng.random((raters, items)).argsort(axis=0) < per_item)


def _crowd(rng: np.random.Generator) -> NDArray[np.bool_]:
    """120 raters of very uneven diligence; 15 of them hear each of 60 items."""
    diligence = rng.lognormal(0, 0.7, (120, 1))
    return np.asarray((rng.exponential(size=(120, 60)) / diligence).argsort(axis=0).argsort(axis=0) < 15)


_DESIGNS: dict[str, _Design] = {
    "crossed": lambda rng: np.ones((15, 20), np.bool_),
    "sparse": lambda rng: _random_raters(rng, 20, 100, 3),
    "crowd": _crowd,
}


def _simulate(
    heard: NDArray[np.bool_], rng: np.random.Generator, opinions: NDArray[np.float64] = _TRUE_MEANS
) -> RatingTable:
    rater, item = (np.tile(codes, 2) for codes in np.nonzero(heard))
    system = np.repeat([0, 1], heard.sum())
    (raters, items), deviations = heard.shape, np.sqrt(astuple(TYPICAL))
    effects = [
        rng.normal(size=(raters,))[rater],
        rng.normal(size=(items,))[item],
        rng.normal(size=(raters, 2))[rater, system],
        rng.normal(size=(items, 2))[item, system],
        rng.normal(size=len(system)),
    ]
    score = np.clip(np.rint(opinions[system] + deviations @ np.array(effects)), 1, 5)
    return RatingTable(rater, system, item, score, ("a", "b"))


def _true_means(opinions: NDArray[np.float64] = _TRUE_MEANS) -> NDArray[np.float64]:
    """Of the answers, which are rounded and kept within 1 to 5."""
    steps = (opinions[:, None] - np.arange(1.5, 5)) / np.sqrt(sum(astuple(TYPICAL)))
    return np.asarray(1 + ndtr(steps).sum(axis=1))


def _holds(interval: Interval | None, truth: float) -> bool:
    return interval is not None and interval.low <= truth <= interval.high


def _near_the_top(design: _Design, studies: int, rng: np.random.Generator) -> float:
    """How often the interval that is shown holds a true mean of 4.8."""
    opinions = np.full(2, brentq(lambda opinion: _true_means(np.array([opinion]))[0] - _NEAR_THE_TOP, 4, 9))
    means = (ClusteredMeans(_simulate(design(rng), rng, opinions)).mean(0) for _ in range(studies))
    shown = (mean.on_scale(1, 5).ends for mean in means)
    held = sum(low is not None and high is not None and low <= _NEAR_THE_TOP <= high for low, high in shown)
    return round(100 * held / studies, 2)


def _measure(design: _Design, studies: int, rng: np.random.Generator) -> dict[str, Any]:
    truth, held, widths, predicted = _true_means(), [], [], []
    for number in range(studies):
        heard = design(rng)
        table = _simulate(heard, rng)
        means = ClusteredMeans(table)
        mean, difference = means.mean(0), means.difference(0, 1)
        cases = ((mean, truth[0]), (difference, truth[0] - truth[1]))
        held.append(
            [
                _holds(getattr(estimate, which), true)
                for which in ("interval", "naive")
                for estimate, true in cases
            ]
        )
        widths.append(difference.interval.half_width if difference.interval else 0)
        size = (int(heard.any(axis=1).sum()), heard.shape[1], float(heard.sum(axis=0).mean()))
        if number < _PLANNED_STUDIES and (planner := Planner.from_ratings(table)):
            predicted.append(planner.half_width(*size))
    names = ("mean", "difference", "naive_mean", "naive_difference")
    result: dict[str, Any] = dict(zip(names, np.round(100 * np.mean(held, axis=0), 2).tolist(), strict=True))
    ratios = {
        "planned_from_ratings": np.mean(predicted) / np.mean(widths),
        "planned_from_typical": Planner.from_components(TYPICAL).half_width(*size) / np.mean(widths),
    }
    result["mean_of_4.8"] = _near_the_top(design, studies, rng)
    covers = all(93.5 <= result[name] <= 97 for name in names[:2]) and result["mean_of_4.8"] >= 93.5
    met = covers and all(abs(ratio - 1) <= 0.15 for ratio in ratios.values())
    figures = {"half_width": np.mean(widths), **ratios}
    return result | {name: round(float(value), 3) for name, value in figures.items()} | {"met": bool(met)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", action="store_true", help="print one line")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    results = {name: _measure(design, options.studies, rng) for name, design in _DESIGNS.items()}
    print(json.dumps({"simulated": True, **results}, indent=None if options.json else 2))
    sys.exit(0 if all(result["met"] for result in results.values()) else 1)


if __name__ == "__main__":
    main()
