"""How often two equal systems get a verdict in small studies, where answers can be unanimous by chance.

The studies are simulated. Exits 1 if over 6.5% of any kind and size get a false verdict.
"""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import astuple

import numpy as np

from annotation.stats.analysis import Analysis, analyze
from annotation.stats.pairs import analyze_pairs
from annotation.stats.planner import TYPICAL
from annotation.stats.table import Floats, RatingTable

_SIZES = ((2, 2), (3, 2), (3, 3), (5, 1), (5, 4), (15, 2), (15, 4), (15, 6))
_MOST = 6.5
# Raters who nearly always agree, about items that differ a lot: where unanimity by chance is likeliest.
_AGREEING = (0.02, 0.07, 0.01, 0.5, 0.02)


def _opinions(raters: int, items: int, variances: tuple[float, ...], rng: np.random.Generator) -> Floats:
    """By rater, item and system."""
    shapes = ((raters, 1, 1), (1, items, 1), (raters, 1, 2), (1, items, 2), (raters, items, 2))
    effects = (rng.normal(0, part**0.5, shape) for part, shape in zip(variances, shapes, strict=True))
    return np.asarray(sum(effects))


def _rated(opinions: Floats) -> Analysis:
    rater, item, system = np.indices(opinions.shape).reshape(3, -1)
    return analyze(RatingTable(rater, system, item, np.clip(np.rint(3 + opinions), 1, 5).ravel(), ("a", "b")))


def _chosen(opinions: Floats) -> Analysis:
    """Every answer takes a side."""
    rater, item = np.indices(opinions.shape[:2]).reshape(2, -1)
    choice = np.sign(opinions[..., 1] - opinions[..., 0]).ravel()
    table = RatingTable(rater, np.ones_like(rater), item, choice, ("a", "b"), versus=np.zeros_like(rater))
    return analyze_pairs(table, as_share=True)


_CASES: dict[str, tuple[Callable[[Floats], Analysis], tuple[float, ...]]] = {
    "ratings": (_rated, astuple(TYPICAL)),
    "preferences": (_chosen, astuple(TYPICAL)),
    "ratings_in_agreement": (_rated, _AGREEING),
    "preferences_in_agreement": (_chosen, _AGREEING),
}


def _measure(case: str, raters: int, items: int, studies: int, rng: np.random.Generator) -> dict[str, float]:
    analyse, variances = _CASES[case]
    if items == 1:  # a verdict on one item is about that item, on which the systems must then be equal
        variances = (*variances[:3], 0, variances[4])
    pairs = [analyse(_opinions(raters, items, variances, rng)).differences[0] for _ in range(studies)]
    false = [pair for pair in pairs if pair.reliable]
    unanimous = sum(pair.estimate.interval is None for pair in false)
    return {"false": round(100 * len(false) / studies, 2), "unanimous": round(100 * unanimous / studies, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", action="store_true", help="print one line")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    results = {
        case: {
            f"{raters}x{items}": _measure(case, raters, items, options.studies, rng)
            for raters, items in _SIZES
        }
        for case in _CASES
    }
    print(json.dumps({"simulated": True, **results}, indent=None if options.json else 2))
    sys.exit(0 if all(each["false"] <= _MOST for sizes in results.values() for each in sizes.values()) else 1)


if __name__ == "__main__":
    main()
