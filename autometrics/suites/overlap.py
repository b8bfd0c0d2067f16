"""Corpus BLEU and chrF, by sacreBLEU, with a seeded bootstrap over items."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from autometrics.text.edits import is_unspaced

_RESAMPLES = 1000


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

    def score(times: Any) -> float:
        return float(metric._compute_score_from_stats((times @ counts).tolist()).score)

    random, size = np.random.default_rng(0), len(counts)
    draws = [score(np.bincount(random.integers(size, size=size), minlength=size)) for _ in range(_RESAMPLES)]
    low, high = map(float, np.percentile(draws, [2.5, 97.5]))
    return {
        "value": score(np.ones(size, dtype=int)),
        "low": low if low < high else None,
        "high": high if low < high else None,
        "signature": str(metric.get_signature()),
    }
