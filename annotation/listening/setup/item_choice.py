"""Which of a study's items a test plays."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from django.db.models import Count

from annotation.listening.kinds import kind_of
from annotation.models import Item, ListeningTest, Output, System
from autometrics.errors import InputError

__all__ = ["ItemChoice", "choose_items"]


@dataclass(frozen=True)
class ItemChoice:
    mode: str = "all"
    """One of all, list, tag and sample."""
    keys: Sequence[str] = ()
    tag: str = ""
    size: int = 30


def choose_items(test: ListeningTest, systems: Sequence[System], choice: ItemChoice) -> Sequence[Item]:
    study, kind = test.study, kind_of(test)
    spoken = kind.playable(test, systems).filter(outputs__system__in=systems, outputs__audio__isnull=False)
    if test.baseline:
        spoken = spoken.filter(pk__in=_beside_the_baseline(test, test.baseline, systems))
    fewest = 2 if kind.compares else 1
    items = list(spoken.annotate(systems=Count("outputs")).filter(systems__gte=fewest).order_by("key"))
    if not items:
        raise InputError(kind.nothing_to_play)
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


def _beside_the_baseline(test: ListeningTest, baseline: System, systems: Sequence[System]) -> set[int]:
    """The items for which the baseline and some other system have audio."""
    if not kind_of(test).is_paired:
        raise InputError("Only a test that plays two systems on a page can have a baseline.")
    if baseline not in systems:
        raise InputError(f"The baseline, {baseline}, must be one of the chosen systems.")
    if len(systems) < 2:
        raise InputError(f"Choose at least one system to compare with the baseline, {baseline}.")
    spoken = Output.objects.filter(system__in=systems, audio__isnull=False).values_list("item", flat=True)
    if shared := set(spoken.filter(system=baseline)) & set(spoken.exclude(system=baseline)):
        return shared
    raise InputError(f"The baseline, {baseline}, has audio for none of the other systems' items.")


def _listed(items: Sequence[Item], keys: Sequence[str]) -> list[Item]:
    by_key = {item.key: item for item in items}
    if not keys:
        raise InputError("List at least one item id.")
    if unknown := [key for key in keys if key not in by_key]:
        more = f" and {len(unknown) - 10} more" if len(unknown) > 10 else ""
        raise InputError(f"These ids name no item that this test can play: {', '.join(unknown[:10])}{more}.")
    return [by_key[key] for key in dict.fromkeys(keys)]
