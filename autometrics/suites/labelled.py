"""Sets in which each clip has a label, and the choices are the set's labels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.mentions import words_of
from autometrics.suites.plain import read_plain, require_references


def labels_of(item: BenchItem) -> Sequence[str]:
    """The gold labels."""
    labels: Sequence[str] = item.facts.get("references", [item.reference])
    return labels


def read_labelled(path: Path, language: str | None) -> Dataset:
    """A plain table. `dog` and `Dog` are one label, and it is the category of an item that has none."""
    table = require_references(read_plain(path, language), path)
    spellings: dict[tuple[str, ...], str] = {}
    by_language: dict[str, set[str]] = {}
    for item in table.items:
        for label in (*labels_of(item), *item.facts.get("choices", ())):
            by_language.setdefault(item.language, set()).add(spellings.setdefault(words_of(label), label))
    choices = {code: sorted(labels) for code, labels in by_language.items()}
    items = []
    for item in table.items:
        gold, own = (
            [spellings[words_of(label)] for label in labels]
            for labels in (labels_of(item), item.facts.get("choices", ()))
        )
        offered = list(dict.fromkeys([*own, *gold])) if own else choices[item.language]
        facts = {**item.facts, "references": gold, "choices": offered}
        items.append(
            replace(item, reference="; ".join(gold), facts=facts, groups={"category": gold[0], **item.groups})
        )
    return replace(table, items=items)
