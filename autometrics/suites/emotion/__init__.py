"""Speech emotion recognition, on EmoBox's folds or a plain table."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from autometrics.errors import InputError
from autometrics.recipes import Recipe
from autometrics.samples import Measurement, Outcome
from autometrics.suites.base import Extras, Graded, Prompt, Suite
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.emotion.emobox import read_emobox
from autometrics.suites.emotion.figures import class_figures
from autometrics.suites.mentions import Vocabulary, stated_answer
from autometrics.suites.plain import is_plain, labels_of, read_labelled
from autometrics.toolkit import Toolkit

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

    def extras(self, graded: Sequence[Graded]) -> Extras:
        return class_figures(graded, self.cell)


def _grade(item: BenchItem, response: str) -> Measurement:
    choices = item.facts["choices"]
    named = emotions_named(response, choices)
    label = named[0] if len(named) == 1 and named[0] in choices else None
    return Measurement(float(label == item.reference), {"label": label, "named": named})


SUITE = _Emotion()
