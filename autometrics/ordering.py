"""The order in which people expect names, and sorting values into groups."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
MOST_DIGITS = 30
_NUMBER = re.compile(f"[0-9]{{1,{MOST_DIGITS}}}")


def natural_order(name: str) -> str:
    """A sort key that puts step-900 before step-1000. It is text, so that a database can sort by it too."""
    return _NUMBER.sub(lambda number: "\x01" + number[0].zfill(MOST_DIGITS), name)


def group_values(pairs: Iterable[tuple[_Key, _Value]]) -> defaultdict[_Key, list[_Value]]:
    """Each key with its values, both in the order in which they come. Any other key has none."""
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups
