"""Naming a sound or a scene, on AudioSet, CochlScene or a plain table."""

from collections.abc import Sequence
from pathlib import Path

from autometrics.recipes import Recipe
from autometrics.samples import Measurement, Outcome
from autometrics.suites.base import Extras, Graded, Prompt, Suite, TextTable
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.events.audioset import read_audioset, segments_in
from autometrics.suites.events.names import labels_named
from autometrics.suites.events.scenes import read_class_folders
from autometrics.suites.labelled import labels_of, read_labelled
from autometrics.suites.plain import is_plain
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

    def extras(self, graded: Sequence[Graded], system: str) -> Extras:
        verdicts = [each.measurement.details.get("verdict", "no_label") for each in graded]
        counts = {verdict: verdicts.count(verdict) for verdict in _VERDICTS}
        rows = [[_VERDICTS[v], f"{count:,}", self.format(count / len(graded))] for v, count in counts.items()]
        table = TextTable("What replies name", ["", "Items", "Share"], rows, ["Only the first row is right."])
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
