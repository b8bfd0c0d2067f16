"""How often the joint ranking's 95% intervals hold the truth, over new raters and new items.

The studies are simulated, with the variances of real listening tests, and planned by the product's own
pairing. Exits 1 if coverage leaves 93.5–97.5%.
"""

import argparse
import itertools
import json
import sys
from dataclasses import replace
from random import Random

import numpy as np
from numpy.typing import NDArray

from annotation.listening.planning.pairing import Balance
from annotation.stats.pairs import rank_jointly
from annotation.stats.planner import TYPICAL
from annotation.stats.table import RatingTable

_SIDE_BIAS = 0.1
# Systems, the gap between the best and the worst, raters, items, and items for each rater.
_DESIGNS = {
    "crossed": (4, 0.9, 15, 20, 20),
    "few items": (4, 0.9, 15, 8, 8),
    "far apart": (5, 3.0, 15, 20, 20),
    "fresh items": (4, 0.9, 20, 200, 12),
    "many systems": (10, 1.5, 30, 30, 8),
}


def _pages(systems: int, raters: int, items: int, each: int) -> NDArray[np.int64]:
    """Rater, item, side A and side B."""
    balance, rng, everyone, queue = Balance(), Random(1), range(systems), itertools.cycle(range(items))
    return np.array(
        [
            (rater, item, *pair)
            for rater in range(raters)
            for item in itertools.islice(queue, each)
            for pair in balance.pair_up(item, everyone, everyone, rng)
        ]
    )


def _answers(
    pages: NDArray[np.int64], quality: NDArray[np.float64], limit: int, rng: np.random.Generator
) -> RatingTable:
    rater, item, left, right = pages.T
    taste = rng.normal(0, TYPICAL.rater_system**0.5, (rater.max() + 1, len(quality)))
    luck = rng.normal(0, TYPICAL.item_system**0.5, (item.max() + 1, len(quality)))
    a, b = (
        quality[side] + taste[rater, side] + luck[item, side] + rng.normal(0, TYPICAL.noise**0.5, len(side))
        for side in (left, right)
    )
    score = np.clip(np.rint(b - a + _SIDE_BIAS), -limit, limit)
    return RatingTable(rater, right, item, score, tuple(map(str, range(len(quality)))), versus=left)


def _measure(name: str, as_share: bool, studies: int, rng: np.random.Generator) -> dict[str, float]:
    systems, span, *size = _DESIGNS[name]
    pages, quality, limit = _pages(systems, *size), np.linspace(0, span, systems), 1 if as_share else 3
    # The truth is the ranking from a vast number of answers, each by a new rater on a new item.
    vast = np.tile(pages, (400_000 // len(pages), 1))
    vast[:, 0] = vast[:, 1] = np.arange(len(vast))
    truth = rank_jointly(_answers(vast, quality, limit, rng), as_share=as_share).systems
    held: dict[str, list[bool]] = {"clustered": [], "naive": []}
    for _ in range(studies):
        table = _answers(pages, quality, limit, rng)
        alone = np.arange(len(table))
        independent = replace(table, rater=alone, item=alone)
        for which, answers in (("clustered", table), ("naive", independent)):
            found = rank_jointly(answers, as_share=as_share).systems
            for system, true in truth.items():
                # A system left without a figure counts as a miss.
                interval = found[system].estimate.interval if system in found else None
                held[which].append(bool(interval and interval.low <= true.estimate.value <= interval.high))
    return {which: round(100 * float(np.mean(each)), 1) for which, each in held.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    results = {
        f"{name}, {method}": _measure(name, as_share, options.studies, rng)
        for name in _DESIGNS
        for method, as_share in (("least squares", False), ("Bradley-Terry", True))
    }
    print(json.dumps({"simulated": True, **results}, indent=2))
    sys.exit(0 if all(93.5 <= result["clustered"] <= 97.5 for result in results.values()) else 1)


if __name__ == "__main__":
    main()
