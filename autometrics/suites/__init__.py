"""Benchmark suites. Each is a reader and a scoring rule; the rest of the pipeline is shared."""

import importlib
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from autometrics.errors import InputError
from autometrics.reading.layouts.texts import NO_HINTS, Hints
from autometrics.suites.base import Suite
from autometrics.suites.data import Dataset
from autometrics.text.languages import language_code

SUITES = ("asr", "qa", "translation", "mmau", "emotion", "events", "instructions", "paralinguistic")


@cache
def find_suite(key: str) -> Suite:
    if key not in SUITES:
        raise InputError(f"There is no suite '{key}'. Choose from: {', '.join(SUITES)}.")
    suite: Suite = getattr(importlib.import_module(f"{__name__}.{key}"), key.capitalize())()
    return suite


def read_suite(
    key: str, path: Path, language: str | None = None, hints: Hints = NO_HINTS
) -> tuple[Suite, Dataset]:
    suite = find_suite(key)
    if not path.exists():
        raise InputError(f"{path} does not exist. Name the folder or file that holds the {key} data.")
    dataset = suite.read(path, language_code(language) if language else None, hints)
    if not dataset.items:
        raise InputError(f"{path} holds no items for the {key} suite.")
    [(commonest, count)] = Counter(item.key for item in dataset.items).most_common(1)
    if count > 1:
        raise InputError(f"{path} has {count} items with the id '{commonest}'. Give each its own.")
    dataset.warnings += _split_groups(dataset)
    return suite, dataset


def _split_groups(dataset: Dataset) -> Iterator[str]:
    spellings: dict[tuple[str, str], str] = {}
    for field, name in dict.fromkeys(pair for item in dataset.items for pair in item.groups.items()):
        folded = unicodedata.normalize("NFKC", name).casefold().strip(" .。")
        if (first := spellings.setdefault((field, folded), name)) != name:
            yield f"In {field}, '{first}' and '{name}' are counted apart. Spell them alike if they are one."
