"""A judge's agreement with raters, beside the raters' agreement with each other."""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from annotation.stats.reliability import krippendorff_alpha
from annotation.stats.table import RatingTable
from autometrics.intervals import pooled_interval

_Pairs = Sequence[Sequence[tuple[float, float]]]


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
