"""Which of a study's items a test plays."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from django.db.models import Count, QuerySet

from annotation.listening.kinds import kind_of
from annotation.models import Item, ListeningTest, Output, System
from autometrics.errors import InputError

__all__ = ["ItemChoice", "choose_items"]

_MOST_IN_MUSHRA = 12
_NEEDS_PAIRS = "A comparison needs items that at least two of the chosen systems have."
_NOTHING_TO_PLAY = {
    "comparative": _NEEDS_PAIRS,
    "preference": _NEEDS_PAIRS,
    "similarity": "A similarity test needs items with a speaker prompt, and these systems have none.",
    "mushra": "The reference system has no audio.",
}


@dataclass(frozen=True)
class ItemChoice:
    mode: str = "all"
    """One of all, list, tag and sample."""
    keys: Sequence[str] = ()
    tag: str = ""
    size: int = 30


def choose_items(test: ListeningTest, systems: Sequence[System], choice: ItemChoice) -> Sequence[Item]:
    study = test.study
    spoken = _playable(test, systems).filter(outputs__system__in=systems, outputs__audio__isnull=False)
    fewest = 2 if kind_of(test).compares else 1
    items = list(spoken.annotate(systems=Count("outputs")).filter(systems__gte=fewest).order_by("key"))
    if not items:
        raise InputError(
            _NOTHING_TO_PLAY.get(test.kind, "The chosen systems have no audio. Upload a batch first.")
        )
    if choice.mode == "list":
        return _listed(items, choice.keys)
    if choice.mode == "tag":
        if tagged := [item for item in items if choice.tag in item.tags]:
            return tagged
        raise InputError(f"No item with audio from these systems has the tag '{choice.tag}'.")
    if choice.mode == "sample":
        Random(test.seed).shuffle(items)
        # Native raters need items in their language, and a comparison needs items that the systems share.
        return sorted(items, key=lambda item: (item.language != study.language, -item.systems))[: choice.size]
    return items


def _playable(test: ListeningTest, systems: Sequence[System]) -> QuerySet[Item]:
    """The items that have what this kind of test needs besides the outputs."""
    items = test.study.items.all()
    if test.kind == "similarity":
        return items.filter(prompt_audio__isnull=False)
    if test.kind != "mushra":
        return items
    if test.reference_system not in list(systems):
        raise InputError(
            "MUSHRA needs a reference: choose one of the test's systems, such as the recordings."
        )
    if not 2 <= len(systems) <= _MOST_IN_MUSHRA:
        raise InputError(
            f"A MUSHRA page holds from 2 to {_MOST_IN_MUSHRA} systems, the reference among them."
        )
    references = Output.objects.filter(system=test.reference_system, audio__isnull=False)
    return items.filter(pk__in=references.values("item"))


def _listed(items: Sequence[Item], keys: Sequence[str]) -> list[Item]:
    by_key = {item.key: item for item in items}
    if not keys:
        raise InputError("List at least one item id.")
    if unknown := [key for key in keys if key not in by_key]:
        more = f" and {len(unknown) - 10} more" if len(unknown) > 10 else ""
        raise InputError(f"These ids name no item that this test can play: {', '.join(unknown[:10])}{more}.")
    return [by_key[key] for key in dict.fromkeys(keys)]
