"""How far raters agree with each other and with a judge, and how repeatable their ratings are."""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import krippendorff
import numpy as np
import scipy

from annotation.stats.correlation import spearman
from annotation.stats.table import Codes, Floats, RatingTable, first_rows, joint_codes
from autometrics.intervals import pooled_interval

# The krippendorff package allocates clips × values × values numbers.
_MOST_NUMBERS_FOR_PACKAGE = 200_000
_SPLITS = 100
_FEWEST_RATERS = 4
_FEWEST_SYSTEMS = 3
_Pairs = Sequence[Sequence[tuple[float, float]]]


@dataclass(frozen=True)
class Alpha:
    """Both are None when no clip has two raters, or when all their scores are equal."""

    ordinal: float | None
    interval: float | None


def krippendorff_alpha(table: RatingTable) -> Alpha:
    """The unit is the clip, and only a rater's first rating of it is used."""
    clip, _, score = table.first_ratings()
    pairable = np.bincount(clip)[clip] > 1
    clip, score = joint_codes(clip[pairable], np.zeros_like(clip[pairable])), score[pairable]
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


def _alpha_from_squares(clip: Codes, score: Floats) -> float:
    """With a squared distance, the coincidence matrix's two sums reduce to sums of squares."""
    sizes = np.bincount(clip)
    within = np.bincount(clip, (score - (np.bincount(clip, score) / sizes)[clip]) ** 2)
    observed = (within * sizes / (sizes - 1)).sum() / len(score)
    return float(1 - observed / score.var(ddof=1))


@dataclass(frozen=True)
class Icc:
    """ICC(2,1), ICC(2,k), and k: the harmonic mean of the clips' numbers of raters."""

    single: float
    average: float
    k: float
    signal_share: float
    """The share of the variance between clips' means that other raters would reproduce."""


def intraclass_correlation(table: RatingTable) -> Icc | None:
    """Henderson's first method, which in a complete design is Shrout and Fleiss's analysis of variance."""
    clip, rater, score = table.first_ratings()
    size, per_clip, per_rater = len(score), np.bincount(clip), np.bincount(rater)
    clips, raters = len(per_clip), np.count_nonzero(per_rater)
    if clips < 2 or size == clips or np.ptp(score) < 1e-12:
        return None
    score = score - score.mean()
    clip_means = np.bincount(clip, score) / per_clip
    between_raters = (np.bincount(rater, score) ** 2 / np.maximum(per_rater, 1)).sum()
    squares = [clip_means**2 @ per_clip, between_raters, score @ score]
    clip_weight, rater_weight = per_clip @ per_clip / size, per_rater @ per_rater / size
    expected = [
        [size - clip_weight, clips - rater_weight, clips - 1],
        [raters - clip_weight, size - rater_weight, raters - 1],
        [size - clip_weight, size - rater_weight, size - 1],
    ]
    # Least squares, because with one clip for each rater only the sum of the last two is known.
    solved = np.linalg.lstsq(np.array(expected), np.array(squares), rcond=1e-12)[0]
    of_clips, of_raters, noise = solved.tolist()
    signal, error = max(of_clips, 0.0), max(of_raters + noise, 0.0)
    if not signal + error:
        return None
    k, spread = float(1 / np.mean(1 / per_clip)), float(clip_means.var(ddof=1))
    share = min(1.0, signal / spread) if spread else 0.0
    return Icc(signal / (signal + error), signal / (signal + error / k), k, share)


def split_half(table: RatingTable) -> float | None:
    """The mean Spearman correlation of system means between random halves of the raters, stepped up to
    the whole panel by the Spearman–Brown formula."""
    raters = np.flatnonzero(np.bincount(table.rater))
    if len(raters) < _FEWEST_RATERS:
        return None
    if table.rater_names:
        # The halves go by name, so that the order of a file's rows cannot move the result.
        raters = np.array(sorted(raters.tolist(), key=table.rater_names.__getitem__))
    shape = (len(table.system_names), int(raters.max()) + 1)
    halves = np.zeros((shape[1], _SPLITS), dtype=np.bool_)
    first_half = np.tile(np.arange(len(raters))[:, None] % 2 == 0, _SPLITS)
    halves[raters] = np.random.default_rng(0).permuted(first_half, axis=0)

    # Summed into ordered cells first, which spares SciPy a sort of every rating.
    cell = joint_codes(table.system, table.rater)
    rows = first_rows(cell)
    places = table.system[rows], table.rater[rows]

    def by_half(values: Floats) -> Floats:
        cells = scipy.sparse.csr_array((np.bincount(cell, values), places), shape=shape)
        first = cells @ halves
        return np.stack([first, cells.sum(axis=1)[:, None] - first]).transpose(2, 0, 1)

    correlations = []
    for sums, counts in zip(by_half(table.score), by_half(np.ones(len(table))), strict=True):
        in_both = counts.all(axis=0)
        if in_both.sum() >= _FEWEST_SYSTEMS:
            correlations.append(spearman(*(sums[:, in_both] / counts[:, in_both])))
    defined = [each for each in correlations if each is not None]
    if len(defined) < _SPLITS / 2:
        return None
    half = max(0.0, float(np.mean(defined)))
    return 2 * half / (1 + half)


@dataclass(frozen=True)
class Share:
    """A mean over responses, with its bootstrapped 95% interval."""

    value: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Agreement:
    agree: Share
    distance: Share
    alpha: float | None


@dataclass(frozen=True)
class JudgeAgreement:
    """`gap` is the judge's share of agreement less the raters'. `lean` is the judge's score less theirs."""

    responses: int
    with_raters: Agreement
    among_raters: Agreement
    gap: Share
    lean: Share


def judge_agreement(
    verdicts: Sequence[tuple[float, Sequence[float]]], *, tolerance: float
) -> JudgeAgreement | None:
    """`verdicts` holds the judge's score and the raters' for each response.

    Both sides compare two single opinions, on the same responses: those with at least two raters. Against
    the raters' mean, which is steadier than any one of them, the judge would look better than it is.
    """
    usable = [(judge, raters) for judge, raters in verdicts if len(raters) > 1]
    if not usable:
        return None
    crossed = [[(judge, rater) for rater in raters] for judge, raters in usable]
    among = [list(itertools.combinations(raters, 2)) for _, raters in usable]

    def agreeing(pairs: _Pairs) -> list[float]:
        return [statistics.fmean(abs(a - b) <= tolerance for a, b in each) for each in pairs]

    def agreement(pairs: _Pairs) -> Agreement:
        distances = [statistics.fmean(abs(a - b) for a, b in each) for each in pairs]
        units = enumerate(itertools.chain.from_iterable(pairs))
        table = RatingTable.from_rows((side, "", unit, pair[side]) for unit, pair in units for side in (0, 1))
        return Agreement(_share(agreeing(pairs)), _share(distances), krippendorff_alpha(table).interval)

    gaps = [judge - raters for judge, raters in zip(agreeing(crossed), agreeing(among), strict=True)]
    leans = [judge - statistics.fmean(raters) for judge, raters in usable]
    return JudgeAgreement(len(usable), agreement(crossed), agreement(among), _share(gaps), _share(leans))


def _share(values: Sequence[float]) -> Share:
    return Share(statistics.fmean(values), *pooled_interval(values, [1] * len(values)))
