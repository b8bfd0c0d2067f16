"""Speech translation, judged from 1 to 10 by direction. Each grade keeps its text, for BLEU and chrF."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from autometrics.errors import InputError
from autometrics.reading.layouts.texts import Hints
from autometrics.samples import Outcome
from autometrics.suites.base import Prompt
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.judged import JudgedSuite
from autometrics.suites.plain import read_plain
from autometrics.text.languages import language_name
from autometrics.toolkit import Toolkit


class Translation(JudgedSuite):
    title = "Speech translation"
    metric, worst, best = "score", 1, 10

    def read(self, path: Path, language: str | None, hints: Hints) -> Dataset:
        dataset = read_plain(path, language, needs_references=True)
        for item in dataset.items:
            # A `language` column may well be the source's.
            source, target = item.facts.get("source_language"), item.facts.get("target_language", language)
            if not source:
                cure = "Fill in 'source_language'"
                raise InputError(f"{path} has no source language for '{item.key}'. {cure}.")
            if not target:
                cure = "Fill in 'target_language', or give --language"
                raise InputError(f"{path} has no target language for '{item.key}'. {cure}.")
            if not (item.audio or item.question):
                cure = "Fill in 'audio' or 'question'"
                raise InputError(f"{path} has nothing to translate for '{item.key}'. {cure}.")
            item.language, item.groups = target, {"direction": f"{source}-{target}", **item.groups}
        return dataset

    def prompt(self, item: BenchItem) -> Prompt:
        ask = f"Translate this into {language_name(item.language)}. Reply with the translation alone."
        # The source's text would spare the model from listening.
        return Prompt(text=ask if item.audio else f"{ask}\n\n{item.question}")

    def context(self, item: BenchItem) -> Mapping[str, str]:
        return {
            "source_language": language_name(item.facts["source_language"]),
            "target_language": language_name(item.language),
            "source": item.question,
            "reference": "\nOr: ".join(item.labels),
        }

    def grade(self, items: Sequence[BenchItem], responses: Sequence[str], toolkit: Toolkit) -> list[Outcome]:
        graded = zip(super().grade(items, responses, toolkit), responses, strict=True)
        return [replace(each, details={**each.details, "translation": said}) for each, said in graded]
