"""Speech emotion recognition, on EmoBox's folds or a plain table."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autometrics.errors import InputError
from autometrics.intervals import percentile_interval, resampled_sums, wilson_interval
from autometrics.recipes import Recipe
from autometrics.samples import Measurement
from autometrics.scoring.tables import Cell, Table, number_cell
from autometrics.suites.base import Extras, Graded, Prompt, RuleSuite
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.emotion.emobox import read_emobox
from autometrics.suites.mentions import Vocabulary, stated_answer
from autometrics.suites.plain import is_plain, labels_of, read_labelled

# The first Chinese word is the one that prompts use.
_WORDS = {
    emotion: f"{emotion} {words}".split()
    for emotion, words in {
        "angry": "anger angrily angered mad furious enraged rage ang 生气 愤怒 气愤 恼怒 发怒 恼火 发火",
        "happy": "happiness happily joy joyful joyous cheerful glad delighted hap 开心 高兴 快乐 喜悦 愉快",
        "sad": "sadness sadly saddened sorrow sorrowful unhappy grief 悲伤 难过 伤心 哀伤 悲痛 忧伤 悲哀",
        "fear": "fearful fearfully afraid scared frightened terrified 害怕 恐惧 惊恐 惧怕 恐慌",
        "surprise": "surprised astonished astonishment amazed shocked 惊讶 吃惊 惊奇 震惊 诧异 惊喜",
        "disgust": "disgusted revulsion repulsed revolted 厌恶 恶心 反感 嫌弃",
        "neutral": "neutrally neutrality emotionless neu 中性 中立 平淡",
        "calm": "calmly calmness relaxed serene 平静 冷静 平和 镇定",
        "excited": "excitement excitedly exc 兴奋 激动",
        "contempt": "contemptuous scornful disdain 轻蔑 鄙视 蔑视",
        "bored": "boredom 无聊 厌倦",
        "anxious": "anxiety worried worry nervous 焦虑 担心 担忧 紧张",
        "frustrated": "frustration 沮丧 挫败",
    }.items()
}
# Sets that lack the first emotion file it under the second.
_NEAREST = {"calm": "neutral", "excited": "happy", "anxious": "fear"}
_EMOTION_OF = {word: emotion for emotion, words in _WORDS.items() for word in words}
_NAMES = {"wa": "WA", "ua": "UA", "macro_f1": "Macro-F1"}
_NO_LABEL = "No label"


def chinese_name(label: str) -> str:
    words = _WORDS.get(_EMOTION_OF.get(label.casefold(), ""), []) if label.isascii() else []
    return next((word for word in words if not word.isascii()), label)


def emotions_named(reply: str, labels: Sequence[str]) -> list[str]:
    """The set's labels that a reply asserts, and any other emotion that it asserts beside them."""
    from zhconv import convert

    vocabulary, text = _vocabulary(tuple(labels)), convert(reply, "zh-hans")
    return vocabulary.asserted(stated_answer(text)) or vocabulary.asserted(text)


@lru_cache(maxsize=64)
def _vocabulary(labels: tuple[str, ...]) -> Vocabulary:
    return Vocabulary(_phrases(labels))


def _phrases(labels: Sequence[str]) -> Iterator[tuple[str, str]]:
    from zhconv import convert

    spelt = [(convert(label, "zh-hans").casefold(), label) for label in labels]
    yield from spelt
    label_of = {_EMOTION_OF.get(word): label for word, label in reversed(spelt)}
    for word, emotion in _EMOTION_OF.items():
        yield word, label_of.get(emotion) or label_of.get(_NEAREST.get(emotion, emotion), emotion)


class _Emotion(RuleSuite):
    key = "emotion"
    title = "Emotion recognition"
    rule = Recipe({"rule": 1}, "Earwitness's rule: the reply asserts one emotion, and it is the gold one")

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

    def grade_one(self, item: BenchItem, response: str) -> Measurement:
        choices = item.facts["choices"]
        named = emotions_named(response, choices)
        label = named[0] if len(named) == 1 and named[0] in choices else None
        return Measurement(float(label == item.reference), {"label": label, "named": named})

    def metric_name(self, items: Sequence[BenchItem]) -> str:
        return "WA"

    def extras(self, graded: Sequence[Graded]) -> Extras:
        return class_figures(graded, self.cell)


def class_figures(graded: Sequence[Graded], shown: Callable[[float, float, float], Cell]) -> Extras:
    """Data sets differ in their labels, so with several, each has its own figures as well."""
    names = sorted({each.item.groups.get("dataset", "") for each in graded})
    by_dataset = {
        name: _figures([each for each in graded if each.item.groups.get("dataset") == name])
        for name in (names if len(names) > 1 else ())
    }
    overall = _figures(graded)
    rows = [
        [Cell(f"{name} {title}".strip()), shown(figure["value"], figure["low"], figure["high"])]
        for name, figures in {"": overall, **by_dataset}.items()
        for title, figure in ((title, figures[key]) for key, title in _NAMES.items())
    ]
    note = "WA is accuracy. UA is the mean of the emotions' recalls."
    tables = [Table("Across emotions", "With 95% intervals.", ["Figure", "Value"], rows, [note])]
    tables += [_matrix(name, each["confusion"]) for name, each in (by_dataset or {"": overall}).items()]
    return Extras({**overall, "by_dataset": by_dataset} if by_dataset else overall, tables)


def _figures(graded: Sequence[Graded]) -> dict[str, Any]:
    pairs = [(item.reference, measurement.details.get("label")) for item, measurement in graded]
    labels = sorted({label for pair in pairs for label in pair if label is not None})
    columns = [*labels, None]
    counts = np.zeros((len(labels), len(columns)), dtype=np.int64)
    for gold, said in pairs:
        counts[labels.index(gold), columns.index(said)] += 1
    # The items go in the order of the matrix's cells, whatever order they came in.
    cell_of_item = np.repeat(np.arange(counts.size), counts.ravel())
    resampled = resampled_sums(np.arange(counts.size)[:, None] == cell_of_item).T.reshape(-1, *counts.shape)
    right = int(np.trace(counts))
    low, high = wilson_interval(right, len(pairs))
    return {
        "wa": {"value": right / len(pairs), "low": low, "high": high},
        "ua": _estimate(_mean_recall(counts), _mean_recall(resampled)),
        "macro_f1": _estimate(_macro_f1(counts), _macro_f1(resampled)),
        "confusion": {
            "labels": labels,
            "counts": counts[:, :-1].tolist(),
            "no_label": counts[:, -1].tolist(),
        },
    }


def _mean_recall(counts: NDArray[Any]) -> Any:
    return _mean_ratio(counts.diagonal(axis1=-2, axis2=-1), counts.sum(axis=-1))


def _macro_f1(counts: NDArray[Any]) -> Any:
    gold_and_said = counts.sum(axis=-1) + counts.sum(axis=-2)[..., :-1]
    return _mean_ratio(2 * counts.diagonal(axis1=-2, axis2=-1), gold_and_said)


def _mean_ratio(parts: NDArray[Any], wholes: NDArray[Any]) -> Any:
    """Over the labels that occur."""
    return (parts / np.maximum(wholes, 1)).sum(axis=-1) / (wholes > 0).sum(axis=-1)


def _estimate(value: float, resampled: NDArray[np.float64]) -> dict[str, float | None]:
    low, high = percentile_interval(resampled)
    return {"value": float(value), "low": low, "high": high}


def _matrix(dataset: str, confusion: dict[str, Any]) -> Table:
    rows = [
        [Cell(label), *map(number_cell, (*counts, unlabelled))]
        for label, counts, unlabelled in zip(*confusion.values(), strict=True)
    ]
    note = f"Rows are gold labels, and columns are replies. {_NO_LABEL}: missing, or none or several named."
    title = f"Confusion matrix, {dataset}" if dataset else "Confusion matrix"
    return Table(title, note, ["Gold", *confusion["labels"], _NO_LABEL], rows)


SUITE = _Emotion()
