"""Comparing each system with one baseline, and not with every other."""

from dataclasses import replace

from annotation.stats.analysis import Analysis
from annotation.stats.holm import holm_adjusted


def only_against(baseline: str, analysis: Analysis) -> Analysis:
    """The pairs that hold the baseline, with Holm's adjustment over them alone."""
    pairs = [pair for pair in analysis.differences if baseline in (pair.a, pair.b)]
    adjusted = holm_adjusted([pair.p for pair in pairs])
    differences = [replace(pair, p_holm=p) for pair, p in zip(pairs, adjusted, strict=True)]
    return replace(analysis, differences=differences)
