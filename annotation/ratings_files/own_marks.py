"""The marks in Earwitness's own raw export, read back."""

import json
from collections.abc import Sequence

from annotation.ratings_files.columns import RatingColumns
from annotation.reports.figures.causes import Causes, Hearing, count_causes


def read_causes(read: RatingColumns, kept: Sequence[bool], setup: str) -> Causes | None:
    """From the scored rows, in which each rater's hearings are in order. None if raters could not mark."""
    try:
        names = [*map(str, json.loads(setup)["causes"])]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    if not {"marked_places", "causes"} <= read.written.keys():
        read.warnings.append("The export has lost its columns of marks, so their causes are left out.")
        return None
    first: dict[tuple[str, str, str], Hearing | None] = {}
    for row, counts in enumerate(kept):
        for side, prefix in (("system", ""), ("versus", "versus_")):
            if system := read[side].at(row):
                clip = (read["rater"].at(row), system, read["item"].at(row))
                causes, words = (read[prefix + name].at(row) for name in ("causes", "marked_places"))
                hearing = Hearing(*clip, [*filter(None, causes.split("; "))], has_words=bool(words))
                first.setdefault(clip, hearing if counts else None)
    return count_causes([hearing for hearing in first.values() if hearing], names)
