"""Speech translation, judged from 1 to 10 by direction, with BLEU and chrF beside it."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from autometrics.errors import InputError
from autometrics.reading.tables.rows import cell_text
from autometrics.samples import Outcome
from autometrics.scoring.tables import Cell, Table, figure_cell, number_cell
from autometrics.suites.base import Extras, Graded, Prompt
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.judged import TenPointSuite
from autometrics.suites.plain import read_plain, require_references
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
            "reference": "\nOr: ".join(_references(item)),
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


def _references(item: BenchItem) -> list[str]:
    return list(item.facts.get("references", [item.reference]))


def _figures(group: Sequence[Graded]) -> dict[str, Any]:
    from autometrics.suites.overlap import overlap_scores  # only scoring needs sacrebleu

    # Tidied as the references were, or an accent in another code would count as another letter.
    translations = [cell_text(each.measurement.details.get("translation")) for each in group]
    references = [_references(each.item) for each in group]
    return {
        "judge": statistics.fmean(each.measurement.value for each in group),
        **overlap_scores(translations, references, group[0].item.language),
        "n": len(group),
    }


def _signatures(figures: Mapping[str, Mapping[str, Any]]) -> list[str]:
    directions: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, label in _METRICS.items():
        for direction, found in figures.items():
            directions[label, found[name]["signature"]].append(direction)
    return [f"{label} ({', '.join(names)}): {signature}" for (label, signature), names in directions.items()]


SUITE = _Translation()
