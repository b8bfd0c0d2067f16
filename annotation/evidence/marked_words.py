"""An item's text for each of its clips, shaded by how many raters marked each word."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Q

from annotation.listening.marks import Mark, cause_names, words_to_mark
from annotation.models import Clip, Item, ListeningTest
from annotation.reports.figures.marks import counted_marks

_SHADES = 4


class Word(NamedTuple):
    text: str
    raters: int
    shade: int
    """From 0, where nobody marked it, to 4, where over three in four did."""


@dataclass(frozen=True)
class MarkedText:
    raters: int
    marking_raters: int
    words: list[Word]
    causes: list[tuple[str, int]]
    """Commonest first."""


def marked_texts(item: Item, test: ListeningTest) -> dict[int, MarkedText]:
    """By output."""
    if not test.allow_marks:
        return {}
    output_of = dict(test.clips.filter(item=item, variant=Clip.Variant.PLAIN).values_list("pk", "output"))
    heard: defaultdict[int, list[Mark | None]] = defaultdict(list)
    for _, clip, mark in counted_marks(test, Q(item=item)):
        if clip in output_of:
            heard[output_of[clip]].append(mark)
    words, causes = words_to_mark(test, item), cause_names(test.causes)
    return {output: _shaded(words, causes, marks) for output, marks in heard.items()}


def most_marked_items(test: ListeningTest) -> list[int]:
    """The ids of the items that have marks, by the most raters who marked one of their clips."""
    item_of = dict(test.clips.filter(variant=Clip.Variant.PLAIN).values_list("pk", "item"))
    marks = counted_marks(test, Q(marks__isnull=False))
    raters = Counter(clip for _, clip, mark in marks if mark and clip in item_of)
    return list(dict.fromkeys(item_of[clip] for clip in sorted(raters, key=lambda c: (-raters[c], c))))


def _shaded(words: list[str], causes: list[str], hearings: list[Mark | None]) -> MarkedText:
    marks = [mark for mark in hearings if mark]
    on_word = Counter(word for mark in marks for word in zip(mark["places"], mark["words"], strict=True))
    counts = [on_word[word] for word in enumerate(words)]
    return MarkedText(
        raters=len(hearings),
        marking_raters=len(marks),
        words=[
            Word(w, n, math.ceil(_SHADES * n / len(hearings))) for w, n in zip(words, counts, strict=True)
        ],
        causes=Counter(causes[place] for mark in marks for place in mark["causes"]).most_common(),
    )
