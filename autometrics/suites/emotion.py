"""Speech emotion recognition, on EmoBox's folds or a plain table."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from zhconv import convert

from autometrics.errors import InputError
from autometrics.reading.layouts.texts import Hints
from autometrics.reading.tables.header import column_key
from autometrics.reading.tables.rows import read_table
from autometrics.reading.tables.text import TableError, read_text
from autometrics.recipes import Recipe
from autometrics.samples import Measurement
from autometrics.suites.base import Prompt, RuleSuite
from autometrics.suites.cells import prediction_in
from autometrics.suites.data import BenchItem, Dataset, audio_root, files_under, left_out, safe_name
from autometrics.suites.mentions import Vocabulary, stated_answer, words_of
from autometrics.suites.plain import is_plain, read_labelled

# The first Chinese word is the one that prompts use.
_WORDS = {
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
}
# Sets that lack the first emotion file it under the second.
_NEAREST = {"calm": "neutral", "excited": "happy", "anxious": "fear"}
_EMOTION_OF = {word: emotion for emotion, words in _WORDS.items() for word in (emotion, *words.split())}
_IN_ENGLISH = "cremad emovdb enterface iemocap jlcorpus mead meld msppodcast ravdess savee tess"
_LANGUAGES = dict.fromkeys(_IN_ENGLISH.split(), "en") | dict.fromkeys(("casia", "m3ed", "mer2023"), "zh")
_REQUIRED = ("key", "wav", "emo")
# As in some of EmoDB's folds.
_OTHER_NAMES = {"wav": "audio", "emo": "label"}


def chinese_name(label: str) -> str:
    words = _WORDS.get(_EMOTION_OF.get(label.casefold(), ""), "") if label.isascii() else ""
    return next((word for word in words.split() if not word.isascii()), label)


def emotions_named(reply: str, labels: Sequence[str]) -> list[str]:
    """The set's labels that a reply asserts, and any other emotion that it asserts beside them."""
    vocabulary, text = _vocabulary(tuple(labels)), convert(reply, "zh-hans")
    return vocabulary.asserted(stated_answer(text)) or vocabulary.asserted(text)


@lru_cache(maxsize=64)
def _vocabulary(labels: tuple[str, ...]) -> Vocabulary:
    spelt = [(convert(label, "zh-hans").casefold(), label) for label in labels]
    label_of = {_EMOTION_OF.get(word): label for word, label in reversed(spelt)}
    for word, emotion in _EMOTION_OF.items():
        spelt.append((word, label_of.get(emotion) or label_of.get(_NEAREST.get(emotion, emotion), emotion)))
    return Vocabulary(spelt)


class Emotion(RuleSuite):
    title = "Emotion recognition"
    metric = "WA"
    rule = Recipe({"rule": 1}, "Earwitness's rule: the reply asserts one emotion, and it is the gold one")

    def read(self, path: Path, language: str | None, hints: Hints) -> Dataset:
        if not is_plain(path):
            return _read_emobox(path, language)
        table = read_labelled(path, language)
        if several := next((item.key for item in table.items if len(item.labels) > 1), None):
            raise InputError(f"{path} gives '{several}' several emotions. Give each clip one.")
        return table

    def prompt(self, item: BenchItem) -> Prompt:
        if item.language == "zh":
            choices = "、".join(map(chinese_name, item.facts["choices"]))
            question = item.question or "说话人的情绪是什么？"
            return Prompt(text=f"{question}\n请只回答以下选项中的一个：{choices}。")
        question = item.question or "What emotion does the speaker's voice convey?"
        return Prompt(text=f"{question}\nReply with exactly one of: {', '.join(item.facts['choices'])}.")

    def grade_one(self, item: BenchItem, response: str) -> Measurement:
        choices = item.facts["choices"]
        named = emotions_named(response, choices)
        label = named[0] if len(named) == 1 and named[0] in choices else None
        return Measurement(float(label == item.reference), {"label": label, "named": named})


def _read_emobox(path: Path, language: str | None) -> Dataset:
    """A fold's file, in JSON Lines or one JSON object by key, or every test fold under a folder."""
    items: dict[str, BenchItem] = {}
    unmapped: list[str] = []
    unknown: set[str] = set()
    for file in _test_folds(path) if path.is_dir() else [path]:
        records = list(_records(file))
        written = _label_map(file) or {record["emo"]: record["emo"] for record in records}
        names = [*((label, label) for label in written.values()), *written.items()]
        label_map = {words_of(name): label for name, label in names}
        facts = {"choices": sorted(set(label_map.values()))}
        root = audio_root(file, records[0]["wav"]) if records else file.parent
        for record in records:
            if words_of(record["emo"]) not in label_map:
                unmapped.append(f"{record['key']} ({record['emo']})")
                continue
            dataset, label = str(record.get("dataset") or file.stem), label_map[words_of(record["emo"])]
            spoken = language or _LANGUAGES.get(re.sub(r"[\W_]", "", column_key(dataset)))
            unknown |= set() if spoken else {dataset}
            item = BenchItem(
                key=record["key"],
                language=spoken or "en",
                reference=label,
                facts=facts,
                groups={"category": label, "dataset": dataset},
                audio=root / record["wav"],
                span=record["span"],
                file_name="" if record["span"] else safe_name(record["wav"]),
                prediction=record["prediction"],
            )
            if items.setdefault(item.key, item).reference != label:
                raise InputError(f"{file} gives '{item.key}' a second emotion, {label}. Keep one.")
    warnings = left_out("label_map.json lacks their emotion", unmapped)
    for dataset in sorted(unknown):
        warnings.append(f"{dataset} is taken to be in English. If it is not, give --language.")
    return Dataset(list(items.values()), warnings)


def _test_folds(folder: Path) -> list[Path]:
    found = {file for file in files_under(folder) if re.search(r"(^|_)test(_.*)?\.jsonl?$", file.name)}
    if not found:
        raise InputError(f"{folder} holds no EmoBox test fold, such as ravdess_test_fold_1.jsonl. Name one.")
    return sorted(found - {file.with_suffix(".json") for file in found if file.suffix == ".jsonl"})


def _records(file: Path) -> Iterator[dict[str, Any]]:
    rows: Iterator[tuple[int | None, dict[str, Any]]]
    if re.match(r'\s*\{\s*"[^"]*"\s*:\s*\{', read_text(file)):
        rows = ((None, {**(v if isinstance(v, dict) else {}), "key": k}) for k, v in _object(file).items())
    else:
        rows = read_table(file, required=["key"])
    for line, written in rows:
        values = {name: written.get(other) for name, other in _OTHER_NAMES.items()} | dict(written)
        try:
            if lacking := next((name for name in _REQUIRED if values.get(name) in (None, "")), None):
                raise InputError(f"has no '{lacking}'. An EmoBox record has key, wav and emo.")
            span, said = _span(values.get("start_time"), values.get("end_time")), prediction_in(values)
        except InputError as error:
            raise TableError(str(file), line, f"'{values.get('key', '')}' {error}") from error
        values |= {name: str(values[name]).strip() for name in _REQUIRED}
        yield values | {"span": span, "prediction": None if said is None else str(said)}


def _span(start: Any, end: Any) -> tuple[float, float] | None:
    """PAVOQUE's clips are parts of a few long recordings."""
    if start in (None, "") and end in (None, ""):
        return None
    with suppress(TypeError, ValueError):
        if 0 <= float(start) < float(end) < math.inf:
            return float(start), float(end)
    raise InputError("needs a start_time and a later end_time, in seconds, or neither.")


def _label_map(fold: Path) -> dict[str, str]:
    beside = (folder / "label_map.json" for folder in fold.absolute().parents[:2])
    file = next((file for file in beside if file.is_file()), None)
    labels = _object(file) if file else {}
    for written, label in labels.items():
        if not isinstance(label, str) or not label.strip():
            raise TableError(str(file), None, f"gives '{written}' no name. Name its label, or remove it.")
    return {written: label.strip() for written, label in labels.items()}


def _object(file: Path) -> dict[str, Any]:
    try:
        found = json.loads(read_text(file))
    except json.JSONDecodeError as error:
        raise TableError(str(file), error.lineno, f"is not JSON ({error.msg}).") from error
    if not isinstance(found, dict):
        raise TableError(str(file), None, 'must be one JSON object, such as {"Fearful": "Fear"}.')
    return found
