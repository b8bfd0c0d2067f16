"""Comparing each system with one baseline, and not with every other."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from annotation.stats.analysis import Analysis, Difference
from annotation.stats.holm import holm_adjusted
from annotation.stats.looks import Verdict
from annotation.stats.pairs import PairMean, mirrored

_Pair = TypeVar("_Pair", bound=Difference)


def only_against(baseline: str, analysis: Analysis) -> Analysis:
    """The pairs that hold the baseline, with Holm's adjustment over them alone."""
    pairs = [pair for pair in analysis.differences if baseline in (pair.a, pair.b)]
    adjusted = holm_adjusted([pair.p for pair in pairs])
    differences = [replace(pair, p_holm=p) for pair, p in zip(pairs, adjusted, strict=True)]
    return replace(analysis, differences=differences)


def baseline_second(baseline: str, pairs: Sequence[_Pair]) -> Sequence[_Pair]:
    """For showing. If there is a baseline, it is `b` even where it won, and the best system comes first."""
    if not baseline:
        return pairs
    turned = (_turned(pair) if pair.a == baseline else pair for pair in pairs)
    return sorted(turned, key=lambda pair: -pair.estimate.value)


def _turned(pair: _Pair) -> _Pair:
    shares: dict[str, Any] = {"shares": pair.shares[::-1]} if isinstance(pair, PairMean) else {}
    verdict = Verdict.WORSE if pair.verdict == Verdict.BETTER else pair.verdict
    return replace(
        pair, a=pair.b, b=pair.a, verdict=verdict, estimate=mirrored(pair.estimate, pair.even), **shares
    )
