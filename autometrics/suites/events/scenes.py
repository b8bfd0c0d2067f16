"""CochlScene, or any set with one folder of clips for each class."""

import re
from pathlib import Path

from autometrics.audio.sound import AUDIO_SUFFIXES
from autometrics.errors import InputError
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.layout import files_under, left_out


def read_class_folders(folder: Path, language: str) -> Dataset:
    """Where there are several splits, the test split."""
    clips = [file for file in files_under(folder) if file.suffix.lower() in AUDIO_SUFFIXES]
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
    return Dataset(
        items, left_out("they are not the test split", [s.name for s in splits if s not in chosen])
    )
