"""Which of a study's items a test plays."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from django.db.models import Count

from annotation.listening.kinds.base import INSTRUCTION_FOLLOWING, TURN_TAKING, kind_of
from annotation.models import Item, ListeningTest, Output, Study, System
from annotation.studies.sets import set_names, sets_played
from autometrics.errors import InputError
from autometrics.ordering import group_values
from autometrics.text.placeholders import check_placeholders, item_values, placeholder_name, placeholders_in


@dataclass(frozen=True)
class ItemChoice:
    mode: str = "all"
    """One of all, list, tag and sample."""
    keys: Sequence[str] = ()
    tag: str = ""
    size: int = 30


def choose_items(test: ListeningTest, systems: Sequence[System], choice: ItemChoice) -> Sequence[Item]:
    kind = kind_of(test)
    spoken = kind.playable(test, systems).filter(outputs__system__in=systems, outputs__audio__isnull=False)
    spoken = spoken.filter(test_set__in=chosen_sets(test))
    if test.baseline:
        spoken = spoken.filter(pk__in=_beside_the_baseline(test, test.baseline, systems))
    counted = spoken.annotate(systems=Count("outputs__system", distinct=True)).order_by("key")
    items: list[Item] = list(counted.filter(systems__gte=2 if kind.compares else 1))
    if not items:
        raise InputError(kind.nothing_to_play)
    items = _fit_for_the_questions(test, items)
    if choice.mode == "list":
        return _listed(items, choice.keys)
    if choice.mode == "tag":
        if tagged := [item for item in items if choice.tag in item.tags]:
            return tagged
        raise InputError(f"No item with audio from these systems has the tag '{choice.tag}'.")
    if choice.mode == "sample":
        return _sample(test, items, choice.size)
    return items


def _fit_for_the_questions(test: ListeningTest, items: list[Item]) -> list[Item]:
    """Those that have all that the questions ask about."""
    keys, texts = [each["key"] for each in test.questions], [each["text"] for each in test.questions]
    if TURN_TAKING in keys and not (items := [item for item in items if item.script]):
        raise InputError("The question on turn-taking needs dialogues, and none of these items is one.")
    needed = placeholders_in(" ".join(texts) + " {instruction}" * (INSTRUCTION_FOLLOWING in keys))
    if not needed:
        return items
    if test.answer_tag and {placeholder_name(test.answer_tag), "instruction"} & set(needed):
        raise InputError("The question would give the right answer away. Remove its placeholder.")
    values = {item: item_values(item.instruction, item.tags) for item in items}
    if INSTRUCTION_FOLLOWING in keys and not any(item.instruction for item in items):
        raise InputError("The question on following the instruction needs items that have an instruction.")
    check_placeholders(" ".join(texts), set().union(*values.values()), source="The question")
    if fit := [item for item in items if values[item].keys() >= set(needed)]:
        return fit
    raise InputError(f"No item has all that the questions name: {', '.join(needed)}.")


def chosen_sets(test: ListeningTest) -> list[str]:
    """A draft that never chose keeps to the sets that it has, whatever is imported later."""
    if test.sets:
        return list(test.sets)
    return sets_played(test) if test.pk and test.items.exists() else set_names(test.study)


def systems_in_sets(test: ListeningTest, systems: Sequence[System]) -> list[System]:
    """One that lacks all of the test's sets would be counted among its systems, and never be played."""
    if not any(sets := chosen_sets(test)):
        return list(systems)
    outputs = Output.objects.filter(system__in=systems, item__test_set__in=sets)
    answering = set(outputs.values_list("system", flat=True).distinct())
    return [system for system in systems if system.pk in answering]


def settle_language(test: ListeningTest) -> None:
    if not test.language and any(sets := chosen_sets(test)):
        test.language = language_of_sets(test.study, sets)


def language_of_sets(study: Study, sets: Sequence[str]) -> str:
    """The raters' language, unless the admin names one: that of most of these sets' items."""
    counts = study.items.filter(test_set__in=sets).exclude(language="und").values_list("language")
    ranked = sorted(counts.annotate(Count("pk")), key=lambda row: (-row[1], row[0] != study.language, row[0]))
    return str(ranked[0][0]) if ranked and any(sets) else study.language


def _sample(test: ListeningTest, items: list[Any], size: int) -> list[Item]:
    Random(test.seed).shuffle(items)
    # Native raters need items in their language, and a comparison needs items that the systems share.
    ranked = sorted(items, key=lambda item: (item.language != test.raters_language, -item.systems))
    turns: dict[str, Iterator[int]] = defaultdict(itertools.count)
    # Each set is reported by itself, so each gets an even share.
    return sorted(ranked, key=lambda item: next(turns[item.test_set]))[:size]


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
    """An id alone names its item in each of the sets."""
    by_key = group_values((name, item) for item in items for name in {item.key, item.id_in_set})
    if not keys:
        raise InputError("List at least one item id.")
    if unknown := [key for key in keys if key not in by_key]:
        more = f" and {len(unknown) - 10} more" if len(unknown) > 10 else ""
        raise InputError(f"These ids name no item that this test can play: {', '.join(unknown[:10])}{more}.")
    return list(dict.fromkeys(item for key in keys for item in by_key[key]))
