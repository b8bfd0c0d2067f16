"""Putting sources side by side. Systems share a column only if their items and recipes agree."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from annotation.paper.columns import Column, Entry, Results
from autometrics.errors import InputError
from autometrics.text.edits import is_unspaced


def named_set(results: Results, name: str) -> Results:
    """Puts a source in the test set `name`. If it has several, that name goes before each of theirs."""
    has_several = len({column.test_set for column in results.columns} - {""}) > 1
    for column in results.columns:
        column.test_set = f"{name} {column.test_set}".strip() if has_several else name
    return results


def joined(sources: Sequence[Results]) -> Results:
    given = [column for source in sources for column in source.columns]
    _tell_unnamed_sets_apart(column for column in given if column.joins_others and not column.test_set)
    columns: list[Column] = []
    for column in given:
        alike = [each for each in columns if is_same_measure(each, column)]
        for each in alike:
            _check_items(each, column)
        if home := next((each for each in alike if not recipe_differences(each, column)), None):
            _add(home, column)
        else:
            columns.append(column)
    _give_ids(columns)
    _hide_repeats_of_cer(columns)
    retired = {name for source in sources for name in source.retired}
    in_use = {name for source in sources for name in source.systems if name not in source.retired}
    return Results(columns, {name for source in sources for name in source.references}, retired - in_use)


def is_same_measure(first: Column, second: Column) -> bool:
    facts = [(each.joins_others, each.test_set, each.key, each.language) for each in (first, second)]
    return first.joins_others and facts[0] == facts[1]


def recipe_differences(first: Column, second: Column) -> list[str]:
    """Each setting that differs, with its two values."""
    return [
        f"{name} is {ours.get(name, 'not set')} in {first.source} "
        f"and {theirs.get(name, 'not set')} in {second.source}"
        for part, ours in first.recipe.items()
        if (theirs := second.recipe.get(part))
        for name in {**ours, **theirs}
        if name not in ("id", "description") and ours.get(name) != theirs.get(name)
    ] or [
        f"it is {ours['id']} in {first.source} and {theirs['id']} in {second.source}"
        for part, ours in first.recipe.items()
        if (theirs := second.recipe.get(part, {})).get("id") and ours.get("id", theirs["id"]) != theirs["id"]
    ]


def _changed_item(first: Column, second: Column) -> str | None:
    return next(
        (
            item
            for item, text in first.texts.items()
            if text and second.texts.get(item) not in (None, "", text)
        ),
        None,
    )


def _tell_unnamed_sets_apart(columns: Iterable[Column]) -> None:
    """Two files of other items are two sets, though both may number their items from 1."""
    families: dict[tuple[str, str], list[list[Column]]] = defaultdict(list)
    for column in columns:
        sets = families[column.subject, column.language]
        for members in sets:
            shares = any(each.texts.keys() & column.texts.keys() for each in members)
            if shares and not any(_changed_item(each, column) for each in members):
                members.append(column)
                break
        else:
            sets.append([column])
    for sets in families.values():
        sources = [members[0].source for members in sets]
        stems = [PurePath(source).stem for source in sources]
        if len(sets) > 1:
            for members, name in zip(sets, stems if len(set(stems)) == len(sets) else sources, strict=True):
                for column in members:
                    column.test_set = name


def _check_items(first: Column, second: Column) -> None:
    if item := _changed_item(first, second):
        raise InputError(
            f"Item {item} of the test set '{first.test_set}' is not the same in {first.source} and "
            f"{second.source}. If they are two sets, write each source as SET=SOURCE."
        )


def _add(home: Column, column: Column) -> None:
    for system, entry in column.entries.items():
        if system not in home.entries or home.entries[system].value is None:
            home.entries[system] = entry
        elif entry.value is not None and not _is_same(home.entries[system], entry):
            home.clashes[system] = column.source
    home.texts = {**column.texts, **home.texts}
    home.recipe = {**column.recipe, **home.recipe}
    home.notes = list(dict.fromkeys([*home.notes, *column.notes]))
    home.provisional |= column.provisional
    home.simulated |= column.simulated


def _is_same(first: Entry, second: Entry) -> bool:
    """Another machine's arithmetic may differ in the last places."""
    return first.values.keys() == second.values.keys() and all(
        math.isclose(value, second.values[item], abs_tol=1e-4) for item, value in first.values.items()
    )


def _hide_repeats_of_cer(columns: Sequence[Column]) -> None:
    """In a language written without spaces, WER counts characters too."""
    for wer in (each for each in columns if each.key == "wer" and is_unspaced(each.language)):
        wer.by_default = not any(
            (cer.key, cer.test_set, cer.language) == ("cer", wer.test_set, wer.language)
            and all(
                name in cer.entries and _is_same(cer.entries[name], own) for name, own in wer.entries.items()
            )
            for cer in columns
        )


def _give_ids(columns: Sequence[Column]) -> None:
    languages = defaultdict(set)
    for column in columns:
        languages[column.test_set, column.key].add(column.language)
    seen: Counter[str] = Counter()
    for column in columns:
        language = column.language if len(languages[column.test_set, column.key]) > 1 else ""
        name = "/".join(filter(None, [column.test_set, language, column.key]))
        seen[name] += 1
        column.id = name if seen[name] == 1 else f"{name}-{seen[name]}"
