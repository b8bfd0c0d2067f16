"""Test sets: the keys of their items, and what to call those of several tables."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

TABLE_STEMS = ("meta", "items", "metadata", "manifest")
_SHARD = re.compile(r"-\d+-of-\d+.*|^\d+$")


def key_in_study(test_set: str, item: str) -> str:
    """Ids are unique only within a set, so an item's key begins with its set."""
    return f"{test_set}/{item}" if test_set else item


def id_in_set(key: str, test_set: str) -> str:
    return key.removeprefix(f"{test_set}/") if test_set else key


def set_names(tables: Sequence[Path]) -> list[str]:
    """A name for each table's items, or none if they are all one set. A data set's shards are one."""
    places = [
        table.with_name(_SHARD.sub("", table.name.removesuffix(table.suffix)) or "_") for table in tables
    ]
    if len(set(places)) == 1:
        return [""] * len(tables)
    is_spread = len({place.parent for place in places}) > 1
    vague = (*TABLE_STEMS, "text", "_") if is_spread else ()
    names = [place.parent.name if place.name.lower() in vague else place.name for place in places]
    if len(set(names)) == len(set(places)):
        return names
    shared = len(Path(os.path.commonpath([place.parent for place in places])).parts)
    return ["-".join(place.parts[shared:]) for place in places]


def names_around(table: Path) -> list[str]:
    """Those that may state a table's language, the nearest first."""
    return [table.stem, *(folder.name for folder in table.absolute().parents[:2])]
