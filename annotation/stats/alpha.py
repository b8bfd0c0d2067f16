"""Krippendorff's alpha: how far raters agree about single clips."""

from dataclasses import dataclass

import krippendorff
import numpy as np

from annotation.stats.table import Codes, Floats, RatingTable, joint_codes

# The krippendorff package allocates clips × values × values numbers.
_MOST_NUMBERS_FOR_PACKAGE = 200_000


@dataclass(frozen=True)
class Alpha:
    """Both are None when no clip has two raters, or when all their scores are equal."""

    ordinal: float | None
    interval: float | None


def krippendorff_alpha(table: RatingTable) -> Alpha:
    """The unit is the clip, and only a rater's first rating of it is used."""
    clip, score = _pairable_ratings(table)
    values, totals = np.unique(score, return_counts=True)
    value = np.searchsorted(values, score)
    if len(values) < 2:
        return Alpha(None, None)
    cells = (clip.max() + 1) * len(values)
    if cells * len(values) > _MOST_NUMBERS_FOR_PACKAGE:
        # The ordinal distance between two values is the squared gap between their mid-ranks.
        mid_ranks = np.cumsum(totals) - totals / 2
        return Alpha(_alpha_from_squares(clip, mid_ranks[value]), _alpha_from_squares(clip, score))
    counts = np.bincount(clip * len(values) + value, minlength=cells).reshape(-1, len(values))
    return Alpha(
        float(krippendorff.alpha(value_counts=counts, value_domain=values, level_of_measurement="ordinal")),
        float(krippendorff.alpha(value_counts=counts, value_domain=values, level_of_measurement="interval")),
    )


def _pairable_ratings(table: RatingTable) -> tuple[Codes, Floats]:
    clip, _, score = table.first_ratings()
    pairable = np.bincount(clip)[clip] > 1
    return joint_codes(clip[pairable], np.zeros_like(clip[pairable])), score[pairable]


def _alpha_from_squares(clip: Codes, score: Floats) -> float:
    """With a squared distance, the coincidence matrix's two sums reduce to sums of squares."""
    sizes = np.bincount(clip)
    within = np.bincount(clip, (score - (np.bincount(clip, score) / sizes)[clip]) ** 2)
    observed = (within * sizes / (sizes - 1)).sum() / len(score)
    return float(1 - observed / score.var(ddof=1))
