"""Naming a sound or a scene, on AudioSet, CochlScene or a plain table."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from autometrics.recipes import Recipe
from autometrics.samples import Measurement, Outcome
from autometrics.scoring.tables import Cell, Table, number_cell
from autometrics.suites.base import Extras, Graded, Prompt, Suite
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.events.audioset import read_audioset, read_class_folders, segments_in
from autometrics.suites.mentions import Vocabulary, stated_answer
from autometrics.suites.plain import is_plain, labels_of, read_labelled
from autometrics.toolkit import Toolkit

_VERDICTS = {
    "right": "Only gold labels",
    "mixed": "A gold label among others",
    "wrong": "Only other labels",
    "no_label": "No label, or missing",
}


class _Events(Suite):
    key = "events"
    title = "Sound events and scenes"

    def read(self, path: Path, language: str | None) -> Dataset:
        if is_plain(path):
            return read_labelled(path, language)
        if segments := segments_in(path) if path.is_dir() else path:
            return read_audioset(segments, language or "en")
        return read_class_folders(path, language or "en")

    def prompt(self, item: BenchItem) -> Prompt:
        choices = "\n".join(item.facts["choices"])
        if item.language == "zh":
            question = item.question or "这段音频里是什么声音或场景？"
            return Prompt(text=f"{question}\n请从以下标签中选出一个，只回答标签原文：\n{choices}")
        question = item.question or "What sound or scene is this?"
        return Prompt(
            text=f"{question}\nReply with exactly one of these labels, and nothing else:\n{choices}"
        )

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        return Recipe({"rule": 1}, "Earwitness's rule: the reply names any gold label, and no other label")

    def grade(self, items: Sequence[BenchItem], responses: Sequence[str], toolkit: Toolkit) -> list[Outcome]:
        return [_grade(item, response) for item, response in zip(items, responses, strict=True)]

    def extras(self, graded: Sequence[Graded]) -> Extras:
        verdicts = [each.measurement.details.get("verdict", "no_label") for each in graded]
        counts = {verdict: verdicts.count(verdict) for verdict in _VERDICTS}
        rows = [
            [Cell(_VERDICTS[v]), number_cell(count), self.cell(count / len(graded))]
            for v, count in counts.items()
        ]
        table = Table(
            "What replies name", "Only the first row is right.", ["Reply names", "Items", "Share"], rows
        )
        return Extras({"replies": counts}, [table])


def _grade(item: BenchItem, response: str) -> Measurement:
    named, gold = labels_named(response, item.facts["choices"]), set(labels_of(item))
    if not named:
        verdict = "no_label"
    elif gold.issuperset(named):
        verdict = "right"
    else:
        verdict = "wrong" if gold.isdisjoint(named) else "mixed"
    return Measurement(float(verdict == "right"), {"verdict": verdict, "named": named})


SUITE = _Events()


def labels_named(reply: str, labels: Sequence[str]) -> list[str]:
    """Other forms of a word count only if no label is written out: "a dog barking" names Dog alone."""
    exact, inflected = _vocabularies(tuple(labels))
    for text in (stated_answer(reply), reply):
        if named := exact.asserted(text) or inflected.asserted(text):
            return named
    return []


@lru_cache(maxsize=64)
def _vocabularies(labels: tuple[str, ...]) -> tuple[Vocabulary, Vocabulary]:
    aliases = [(alias, label) for label in labels for alias in _aliases(label)]
    owners = Counter(alias for alias, _ in aliases)
    names = [(label, label) for label in labels] + [pair for pair in aliases if owners[pair[0]] == 1]
    forms = [(form, label) for name, label in names for form in _inflections(name)]
    return Vocabulary(names), Vocabulary([*names, *forms])


def _aliases(label: str) -> list[str]:
    """AudioSet writes synonyms with commas and remarks in brackets. CochlScene's folders join words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", re.sub(r"\s*\(.*?\)", "", label)).casefold()
    parts = (part.strip().removeprefix("and ") for part in spaced.split(","))
    return sorted({spaced, spaced.replace(" ", ""), *parts} - {"", "etc."})


def _inflections(name: str) -> Iterator[str]:
    if re.fullmatch(r"[A-Za-z -]{3,}", name):
        yield from (f"{name}s", f"{name}es", f"{name.removesuffix('e')}ing", f"{name}{name[-1]}ing")
        if name.endswith("s"):
            yield name.removesuffix("s")
