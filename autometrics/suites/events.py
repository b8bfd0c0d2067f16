"""Naming a sound or a scene, on AudioSet, CochlScene or a plain table."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from autometrics.audio.sound import AUDIO_SUFFIXES
from autometrics.errors import InputError
from autometrics.reading.layouts.texts import Hints
from autometrics.reading.tables.rows import read_table
from autometrics.reading.tables.text import InputFile, TableError
from autometrics.recipes import Recipe
from autometrics.samples import Measurement
from autometrics.suites.base import Prompt, RuleSuite
from autometrics.suites.data import BenchItem, Dataset, files_under, left_out
from autometrics.suites.mentions import Vocabulary, stated_answer
from autometrics.suites.plain import is_plain, read_labelled

_PROMPTS = {
    "en": ("What sound or scene is this?", "Reply with exactly one of these labels, and nothing else:"),
    "zh": ("这段音频里是什么声音或场景？", "请从以下标签中选出一个，只回答标签原文："),
}
_NAMES = "class_labels_indices.csv"
# A spreadsheet spreads the quoted labels over several cells, so the line's tail is searched for their ids.
_SEGMENT = re.compile(r'\s*"?([\w-]+)"?\s*[,;\t|][\s"]*(\d+)(?:[.,]\d+)?"?\s*[,;\t|][\s"]*\d(.*)')
_LABEL_ID = re.compile(r"/[a-z]/\w+")
# The names are listed branch by branch of the ontology. These labels open each branch.
_BRANCHES = {
    "Speech": "Human sounds",
    "Animal": "Animals",
    "Music": "Music",
    "Wind": "Natural sounds",
    "Vehicle": "Sounds of things",
    "Bang": "Source-ambiguous sounds",
    "Inside, small room": "Channel and background",
}


class Events(RuleSuite):
    title = "Sound events and scenes"
    rule = Recipe({"rule": 1}, "Earwitness's rule: the reply names any gold label, and no other label")

    def read(self, path: Path, language: str | None, hints: Hints) -> Dataset:
        if is_plain(path):
            return read_labelled(path, language)
        # The evaluation list, or else the only list that there is.
        lists = sorted(path.glob("eval_segments.csv")) or sorted(path.glob("[!.]*segments*.csv"))
        if len(lists) > 1:
            raise InputError(f"{path} has both {lists[0].name} and {lists[1].name}. Name the one to use.")
        if lists or not path.is_dir():
            return read_audioset(lists[0] if lists else path, language or "en")
        return read_class_folders(path, language or "en")

    def prompt(self, item: BenchItem) -> Prompt:
        question, ask = _PROMPTS.get(item.language, _PROMPTS["en"])
        return Prompt(text="\n".join([item.question or question, ask, *item.facts["choices"]]))

    def grade_one(self, item: BenchItem, response: str) -> Measurement:
        named, gold = labels_named(response, item.facts["choices"]), set(item.labels)
        if not named:
            verdict = "no_label"
        elif gold.issuperset(named):
            verdict = "right"
        else:
            verdict = "wrong" if gold.isdisjoint(named) else "mixed"
        return Measurement(float(verdict == "right"), {"verdict": verdict, "named": named})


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


def read_audioset(path: Path, language: str) -> Dataset:
    segments = list(_segments(path))
    names = _names(path.parent / _NAMES)
    branches, choices = _branches(names), list(names.values())
    audio = files_under(path.parent, AUDIO_SUFFIXES)
    # Downloaders name a clip ID, YID or ID_START_END.
    by_stem = {
        name: file for file in audio for name in (file.stem[:11], file.stem.removeprefix("Y")[:11], file.stem)
    }
    uses = Counter(video for _, video, _, _ in segments)
    items = []
    for line, video, start, ids in segments:
        if unknown := [each for each in ids if each not in names]:
            raise TableError(str(path), line, f"has the label {unknown[0]}, which {_NAMES} lacks.")
        gold, kinds = [names[each] for each in ids], {branches[each] for each in ids}
        key = video if uses[video] == 1 else f"{video}_{start}"
        file = by_stem.get(key)
        items.append(
            BenchItem(
                key=key,
                language=language,
                reference="; ".join(gold),
                facts={"references": gold, "choices": choices},
                groups={"category": kinds.pop() if len(kinds) == 1 else "Several kinds"},
                audio=file or path.parent / "audio" / f"{key}.wav",
                file_name=file.name if file else "",
            )
        )
    return Dataset(items)


def _segments(path: Path) -> Iterator[tuple[int, str, str, list[str]]]:
    for number, line in InputFile(path).with_warning().lines():
        text = line.strip(' \t",;|')
        if not text or text.startswith(("#", "sep=")) or text.lower().startswith("ytid"):
            continue
        found = _SEGMENT.match(line)
        if not found or not (ids := _LABEL_ID.findall(found[3])):
            fault = "is not an AudioSet segment: a video's id, a start, an end, then label ids like /m/09x0r."
            raise TableError(str(path), number, f"{fault} A table of your own needs 'id' and 'reference'.")
        yield number, found[1], found[2], ids


def _names(path: Path) -> dict[str, str]:
    if not path.is_file():
        raise InputError(f"{path} does not exist. Download it from AudioSet, and put it beside the segments.")
    names = {}
    for line, values in read_table(path, required=["mid", "display_name"]):
        if not values.get("mid") or not values.get("display_name"):
            raise TableError(str(path), line, "needs both a 'mid' and a 'display_name'.")
        names[str(values["mid"])] = str(values["display_name"])
    return names


def _branches(names: Mapping[str, str]) -> dict[str, str]:
    """A list that was cut down or sorted no longer shows the branches, so each label stands for itself."""
    if [name for name in names.values() if name in _BRANCHES] != list(_BRANCHES):
        return dict(names)
    branches, current = {}, "Other"
    for label_id, name in names.items():
        current = branches[label_id] = _BRANCHES.get(name, current)
    return branches


def read_class_folders(folder: Path, language: str) -> Dataset:
    """Where there are several splits, the test split."""
    clips = files_under(folder, AUDIO_SUFFIXES)
    splits = sorted({clip.parent.parent for clip in clips if clip.parent != folder})
    chosen = [split for split in splits if split.name.lower() == "test"] or splits
    if len(chosen) > 1:
        raise InputError(f"{folder} has both {chosen[0]} and {chosen[1]}. Name the split to use.")
    clips = [clip for clip in clips if clip.parent.parent in chosen]
    labels = {name: re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name) for name in {c.parent.name for c in clips}}
    if len(labels) < 2:
        raise InputError(
            f"{folder} holds no AudioSet segments, no items.jsonl, and no folder of clips for each class, "
            "such as CochlScene's Test/Bus and Test/Cafe."
        )
    facts = {"choices": sorted(labels.values())}
    items = [
        BenchItem(
            key=f"{clip.parent.name}/{clip.stem}",
            language=language,
            reference=labels[clip.parent.name],
            facts=facts,
            groups={"category": labels[clip.parent.name]},
            audio=clip,
            file_name=f"{clip.parent.name}/{clip.name}",
        )
        for clip in clips
    ]
    others = [split.name for split in splits if split not in chosen]
    return Dataset(items, left_out("they are not the test split", others))
