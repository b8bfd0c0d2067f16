"""Corpus BLEU and chrF, by sacreBLEU, with a seeded bootstrap over items."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from autometrics.intervals import percentile_interval, resampled_sums
from autometrics.text.edits import is_unspaced


def overlap_scores(
    translations: Sequence[str], references: Sequence[Sequence[str]], language: str
) -> dict[str, dict[str, Any]]:
    """The keys are "bleu" and "chrf", each with a value from 0 to 100, an interval and a signature."""
    # Sorted, so that the order in which items arrive cannot move the interval.
    ordered, accepted = zip(*sorted(zip(translations, map(tuple, references), strict=True)), strict=True)
    streams = list(itertools.zip_longest(*accepted))
    metrics = {"bleu": BLEU(tokenize=_tokeniser(language), force=True), "chrf": CHRF()}
    return {name: _score(metric, ordered, streams) for name, metric in metrics.items()}


def _tokeniser(language: str) -> str:
    if language in ("zh", "yue"):
        return "zh"
    return "char" if is_unspaced(language) else "13a"


def _score(metric: Metric, translations: Sequence[str], streams: Sequence[Sequence[str]]) -> dict[str, Any]:
    # sacreBLEU's own bootstrap holds every resample at once, which is a gigabyte for a large test set.
    counts = np.array(metric._extract_corpus_statistics(translations, streams))

    def score(sums: NDArray[Any]) -> float:
        return float(metric._compute_score_from_stats(sums.astype(int).tolist()).score)

    low, high = percentile_interval([score(sums) for sums in resampled_sums(counts.T).T])
    return {
        "value": score(counts.sum(axis=0)),
        "low": low,
        "high": high,
        "signature": str(metric.get_signature()),
    }
