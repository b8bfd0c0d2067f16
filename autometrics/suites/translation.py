"""Speech translation, judged from 1 to 10 by direction, with BLEU and chrF beside it."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autometrics.errors import InputError
from autometrics.intervals import percentile_interval, resampled_sums
from autometrics.reading.tables.rows import cell_text
from autometrics.samples import Outcome
from autometrics.scoring.tables import Cell, Table, figure_cell, number_cell
from autometrics.suites.base import Extras, Graded, Prompt
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.judged import TenPointSuite
from autometrics.suites.plain import labels_of, read_plain, require_references
from autometrics.text.edits import is_unspaced
from autometrics.text.languages import language_name
from autometrics.toolkit import Toolkit

_METRICS = {"bleu": "BLEU", "chrf": "chrF"}
_NOTE = (
    "Here a missing response is an empty translation, and a failed item is left out of every column. "
    "BLEU and chrF count case and punctuation, which a transcript may lack."
)


class _Translation(TenPointSuite):
    key = "translation"
    title = "Speech translation"
    rubric_names = ("translation",)

    def read(self, path: Path, language: str | None) -> Dataset:
        dataset = require_references(read_plain(path, language), path)
        return replace(dataset, items=[_directed(item, path, language) for item in dataset.items])

    def prompt(self, item: BenchItem) -> Prompt:
        ask = f"Translate this into {language_name(item.language)}. Reply with the translation alone."
        # The source's text would spare the model from listening.
        return Prompt(text=ask if item.audio else f"{ask}\n\n{item.question}")

    def context(self, item: BenchItem) -> Mapping[str, str]:
        return {
            "source_language": language_name(item.facts["source_language"]),
            "target_language": language_name(item.language),
            "source": item.question,
            "reference": "\nOr: ".join(labels_of(item)),
        }

    def grade(self, items: Sequence[BenchItem], responses: Sequence[str], toolkit: Toolkit) -> list[Outcome]:
        return [
            replace(outcome, details={**outcome.details, "translation": response})
            for outcome, response in zip(super().grade(items, responses, toolkit), responses, strict=True)
        ]

    def extras(self, graded: Sequence[Graded]) -> Extras:
        by_direction: dict[str, list[Graded]] = defaultdict(list)
        for each in graded:
            by_direction[_direction(each.item)].append(each)
        figures = {direction: _figures(group) for direction, group in sorted(by_direction.items())}
        rows = [
            [
                Cell(direction),
                self.cell(found["judge"]),
                *(
                    figure_cell(found[name]["value"], found[name]["low"], found[name]["high"])
                    for name in _METRICS
                ),
                number_cell(found["n"]),
            ]
            for direction, found in figures.items()
        ]
        columns = ["Direction", "Judge", *_METRICS.values(), "Items"]
        table = Table("BLEU and chrF", "With 95% intervals.", columns, rows, [_NOTE, *_signatures(figures)])
        return Extras({"directions": figures}, [table])


def _directed(item: BenchItem, path: Path, language: str | None) -> BenchItem:
    if "source_language" not in item.facts:
        raise InputError(f"{path} has no source language for '{item.key}'. Fill in 'source_language'.")
    if "target_language" not in item.facts and not language:
        raise InputError(
            f"{path} has no target language for '{item.key}'. Fill in 'target_language', or give --language."
        )
    if not (item.audio or item.question):
        raise InputError(f"{path} has nothing to translate for '{item.key}'. Fill in 'audio' or 'question'.")
    # A `language` column may well be the source's.
    item = replace(item, language=item.facts.get("target_language", language))
    return replace(item, groups={"direction": _direction(item), **item.groups})


def _direction(item: BenchItem) -> str:
    return f"{item.facts['source_language']}-{item.language}"


def _figures(group: Sequence[Graded]) -> dict[str, Any]:
    # Tidied as the references were, or an accent in another code would count as another letter.
    translations = [cell_text(each.measurement.details.get("translation")) for each in group]
    references = [labels_of(each.item) for each in group]
    return {
        "judge": statistics.fmean(each.measurement.value for each in group),
        **_overlap_scores(translations, references, group[0].item.language),
        "n": len(group),
    }


def _signatures(figures: Mapping[str, Mapping[str, Any]]) -> list[str]:
    directions: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, label in _METRICS.items():
        for direction, found in figures.items():
            directions[label, found[name]["signature"]].append(direction)
    return [f"{label} ({', '.join(names)}): {signature}" for (label, signature), names in directions.items()]


def _overlap_scores(
    translations: Sequence[str], references: Sequence[Sequence[str]], language: str
) -> dict[str, dict[str, Any]]:
    """The keys are "bleu" and "chrf", each with a value from 0 to 100, an interval and a signature."""
    from sacrebleu.metrics.bleu import BLEU  # slow to import, and only scoring needs it
    from sacrebleu.metrics.chrf import CHRF

    # Sorted, so that the order in which items arrive cannot move the interval.
    ordered, accepted = zip(*sorted(zip(translations, map(tuple, references), strict=True)), strict=True)
    streams = list(itertools.zip_longest(*accepted))
    metrics = {"bleu": BLEU(tokenize=_tokeniser(language), force=True), "chrf": CHRF()}
    return {name: _score(metric, ordered, streams) for name, metric in metrics.items()}


def _tokeniser(language: str) -> str:
    if language in ("zh", "yue"):
        return "zh"
    return "char" if is_unspaced(language) else "13a"


def _score(metric: Any, translations: Sequence[str], streams: Sequence[Sequence[str]]) -> dict[str, Any]:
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


SUITE = _Translation()
