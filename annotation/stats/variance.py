"""Where the variation in ratings comes from, for complete and sparse designs alike."""

import itertools
from dataclasses import dataclass

import numpy as np

from annotation.stats.table import Codes, RatingTable, joint_codes


@dataclass(frozen=True)
class Components:
    rater: float
    item: float
    rater_system: float
    item_system: float
    noise: float


def variance_components(table: RatingTable) -> Components | None:
    """By the method of moments. None unless some system has several raters and items, and repeats both.

    Two ratings covary by the components that they share. Each class of pairs is measured against the pairs
    that share neither rater nor item, which cancels the bias of having subtracted the systems' means.
    """
    if not len(table):
        return None
    means = np.bincount(table.system, table.score) / np.maximum(np.bincount(table.system), 1)
    residual = table.score - means[table.system]
    covariance = _covariances({"r": table.rater, "i": table.item, "s": table.system}, residual)
    if not {"s", "rs", "is"} <= covariance.keys():
        return None
    by_rater, by_item = (max(0, covariance[shared] - covariance["s"]) for shared in ("rs", "is"))
    total = float(np.mean(residual**2)) - covariance["s"]

    def common_to_systems(shared: str, whole: float) -> float:
        if shared not in covariance or "" not in covariance:
            # One system has no interaction; where systems share nothing, it is all that can be seen.
            return whole if len(np.unique(table.system)) == 1 else 0.0
        return min(whole, max(0, covariance[shared] - covariance[""]))

    rater, item = common_to_systems("r", by_rater), common_to_systems("i", by_item)
    return Components(rater, item, by_rater - rater, by_item - item, max(0, total - by_rater - by_item))


def _covariances(factors: dict[str, Codes], residual: np.ndarray) -> dict[str, float]:
    """The mean product over the pairs of ratings that share exactly these factors."""
    subsets = ["".join(names) for size in range(4) for names in itertools.combinations(factors, size)]
    groups = {"": np.zeros(len(residual), np.int64), **factors}
    at_least = {}
    for shared in subsets:
        if shared not in groups:
            groups[shared] = joint_codes(groups[shared[:-1]], factors[shared[-1]])
        sums, sizes = np.bincount(groups[shared], residual), np.bincount(groups[shared])
        at_least[shared] = np.array([sums @ sums, sizes @ sizes], dtype=np.float64)
    found = {}
    for shared in subsets:
        wider = [other for other in subsets if set(shared) <= set(other)]
        product, pairs = np.sum(
            [(-1) ** (len(other) - len(shared)) * at_least[other] for other in wider], axis=0
        )
        if pairs > 0:
            found[shared] = float(product / pairs)
    return found
