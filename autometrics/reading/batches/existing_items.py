"""Recognising a batch's items among those that a study already holds under another set's name."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from autometrics.errors import InputError
from autometrics.reading.batches.contents import Batch, some_of
from autometrics.reading.batches.item_tables import mostly_agree
from autometrics.reading.layouts.sets import id_in_set


class Held(NamedTuple):
    test_set: str
    text: str


def sets_held_as(batch: Batch, held: Mapping[str, Held]) -> dict[str, str]:
    """The study's name for each of the batch's sets that it knows by another. One of the two is unnamed."""
    theirs: dict[str, dict[str, str]] = defaultdict(dict)
    for key, (test_set, text) in held.items():
        theirs[test_set][id_in_set(key, test_set)] = text
    ours: dict[str, dict[str, str]] = defaultdict(dict)
    for item in batch.items.values():
        ours[item.test_set][item.id_in_set] = item.text
    names, taken = {}, set(ours.get("", ()))
    for name, texts in ours.items():
        if (
            name
            and name not in theirs
            and taken.isdisjoint(texts)
            and mostly_agree(texts, theirs.get("", {}))
        ):
            names[name] = ""
            taken.update(texts)
        elif not name and len(ours) == 1 and not mostly_agree(texts, theirs.get("", {})):
            alike = sorted(other for other in theirs if mostly_agree(texts, theirs[other]))
            if len(alike) > 1:
                raise InputError(
                    f"{batch.table} lists the items of several test sets ({some_of(alike)}). "
                    "Say which with --set."
                )
            if alike:
                names[""] = alike[0]
    return names
