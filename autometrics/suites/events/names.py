"""Finding the labels of sounds and scenes in a reply."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from autometrics.suites.mentions import Vocabulary, stated_answer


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
