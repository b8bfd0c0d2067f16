"""Raters who disagree with the others far more than is usual in their test. A flag is only advice."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from annotation.stats.table import Codes, Floats, RatingTable, joint_codes

FEWEST_CLIPS = 20
_CLAMP = 0.999
_LOW_CORRELATION = 0.25
_STANDARD_ERRORS = 2.5


@dataclass(frozen=True)
class Agreement:
    clips: int
    """Clips that others rated too."""
    correlation: float | None
    """With the others' means; None when either side never varies."""
    all_equal: bool
    flagged: bool


def flag_raters(table: RatingTable) -> dict[int, Agreement]:
    """By rater code, for raters with enough shared clips. Several scores of one clip count as their mean."""
    rater, score, others = _beside_the_others(table)
    codes, rater, clips = np.unique(rater, return_inverse=True, return_counts=True)
    judged = clips >= FEWEST_CLIPS
    all_equal = _never_varies(score, rater)
    defined = judged & ~all_equal & ~_never_varies(others, rater)

    correlation = np.full(len(codes), np.nan)
    flagged = all_equal.copy()
    if defined.any():
        x, y = (values - (np.bincount(rater, values) / clips)[rater] for values in (score, others))
        xy, xx, yy = (np.bincount(rater, products)[defined] for products in (x * y, x * x, y * y))
        r = correlation[defined] = np.clip(xy / np.sqrt(xx * yy), -_CLAMP, _CLAMP)
        shortfall = (np.arctanh(np.median(r)) - np.arctanh(r)) * np.sqrt(clips[defined] - 3)
        flagged[defined] = (r < _LOW_CORRELATION) & (shortfall > _STANDARD_ERRORS)
    return {
        int(codes[each]): Agreement(
            clips=int(clips[each]),
            correlation=float(correlation[each]) if defined[each] else None,
            all_equal=bool(all_equal[each]),
            flagged=bool(flagged[each]),
        )
        for each in np.flatnonzero(judged)
    }


def _beside_the_others(table: RatingTable) -> tuple[Codes, Floats, Floats]:
    """For each rater and shared clip: the rater, their score and the mean of everyone else's."""
    clip = joint_codes(table.system, table.item)
    hearing = joint_codes(table.rater, clip)
    row = np.empty(hearing.max(initial=-1) + 1, dtype=np.int64)
    row[hearing] = np.arange(len(table))
    rater, clip, score = table.rater[row], clip[row], np.bincount(hearing, table.score) / np.bincount(hearing)
    other_raters = np.bincount(clip)[clip] - 1
    shared = other_raters > 0
    others_total = np.bincount(clip, score)[clip] - score
    return rater[shared], score[shared], others_total[shared] / other_raters[shared]


def _never_varies(values: Floats, rater: Codes) -> NDArray[np.bool_]:
    any_one = np.empty(rater.max(initial=-1) + 1)
    any_one[rater] = values
    # Means that are equal on paper can differ in their last bits.
    differs = ~np.isclose(values, any_one[rater], rtol=1e-9, atol=1e-9)
    never: NDArray[np.bool_] = np.bincount(rater, differs) == 0
    return never
