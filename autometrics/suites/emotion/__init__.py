"""Speech emotion recognition, on EmoBox's folds or a plain table."""

from collections.abc import Sequence
from pathlib import Path

from autometrics.errors import InputError
from autometrics.recipes import Recipe
from autometrics.samples import Measurement, Outcome
from autometrics.suites.base import Extras, Graded, Prompt, Suite
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.emotion.emobox import read_emobox
from autometrics.suites.emotion.figures import class_figures
from autometrics.suites.emotion.words import chinese_name, emotions_named
from autometrics.suites.labelled import labels_of, read_labelled
from autometrics.suites.plain import is_plain
from autometrics.toolkit import Toolkit


class _Emotion(Suite):
    key = "emotion"
    title = "Emotion recognition"

    def read(self, path: Path, language: str | None) -> Dataset:
        if not is_plain(path):
            return read_emobox(path, language)
        table = read_labelled(path, language)
        if several := next((item.key for item in table.items if len(labels_of(item)) > 1), None):
            raise InputError(f"{path} gives '{several}' several emotions. Give each clip one.")
        return table

    def prompt(self, item: BenchItem) -> Prompt:
        if item.language == "zh":
            choices = "、".join(map(chinese_name, item.facts["choices"]))
            return Prompt(
                text=f"{item.question or '说话人的情绪是什么？'}\n请只回答以下选项中的一个：{choices}。"
            )
        question = item.question or "What emotion does the speaker's voice convey?"
        return Prompt(text=f"{question}\nReply with exactly one of: {', '.join(item.facts['choices'])}.")

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        return Recipe({"rule": 1}, "Earwitness's rule: the reply asserts one emotion, and it is the gold one")

    def grade(self, items: Sequence[BenchItem], responses: Sequence[str], toolkit: Toolkit) -> list[Outcome]:
        return [_grade(item, response) for item, response in zip(items, responses, strict=True)]

    def metric_name(self, items: Sequence[BenchItem]) -> str:
        return "WA"

    def extras(self, graded: Sequence[Graded], system: str) -> Extras:
        return class_figures(graded, self.format)


def _grade(item: BenchItem, response: str) -> Measurement:
    choices = item.facts["choices"]
    named = emotions_named(response, choices)
    label = named[0] if len(named) == 1 and named[0] in choices else None
    return Measurement(float(label == item.reference), {"label": label, "named": named})


SUITE = _Emotion()
