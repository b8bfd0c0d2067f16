"""How near a test is to its target."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Count, Q, QuerySet, TextField
from django.db.models.functions import Cast, Collate

from annotation.listening.counted_ratings import counting
from annotation.listening.planning import design_of
from annotation.models import Clip, ListeningTest, Output, Trial

__all__ = ["Coverage", "Tally", "clip_target", "coverage", "outputs_of", "system_raters", "tally"]


class Tally(NamedTuple):
    """Some scored trials, counted."""

    pages: list[tuple[list[dict[str, Any]], int]]
    """Each distinct page's stimuli, and how many trials show it."""
    heard: Counter[tuple[int, int]]
    """How often each rater has each system, where systems have a target."""


@dataclass(frozen=True)
class Coverage:
    clips: int
    complete: int
    fewest: int
    target: int
    collected: int
    """Ratings towards the target; those beyond it are left out."""
    system_target: int = 0
    """Or 0, where the clips' target implies it."""
    fewest_on_a_system: int = 0

    @property
    def needed(self) -> int:
        return self.clips * self.target

    @property
    def provisional(self) -> bool:
        return self.complete < self.clips or not self.clips or self.fewest_on_a_system < self.system_target


def outputs_of(test: ListeningTest) -> QuerySet[Output]:
    """What the test plays. Fixed when it opens, so that a later import cannot move its target."""
    if test.opened_at:
        return Output.objects.filter(clips__test=test, clips__variant="plain")
    return Output.objects.filter(system__tests=test, item__tests=test, audio__isnull=False)


def clip_target(test: ListeningTest, items: int) -> int:
    return design_of(test).clip_target(items)


def tally(test: ListeningTest, which: Q) -> Tally:
    trials = Trial.objects.filter(which, sitting__rater__test=test, purpose=Trial.Purpose.SCORED)
    # PostgreSQL sorts JSON several times more slowly than its bytes.
    as_text = Collate(Cast("stimuli", TextField()), "C" if connection.vendor == "postgresql" else "BINARY")
    counted = trials.annotate(page=as_text).values_list("page").annotate(times=Count("*"))
    pages = [(json.loads(page), times) for page, times in counted]
    if not design_of(test).system_target():
        return Tally(pages, Counter())
    system_of = dict(test.clips.filter(variant=Clip.Variant.PLAIN).values_list("pk", "output__system"))
    heard = Counter(
        (rater, system_of[stimulus["clip"]])
        for rater, stimuli in trials.values_list("sitting__rater", "stimuli").iterator()
        for stimulus in stimuli
        if stimulus["clip"] in system_of
    )
    return Tally(pages, heard)


def system_raters(heard: Counter[tuple[int, int]]) -> Counter[int]:
    return Counter(system for _, system in +heard)


def coverage(test: ListeningTest) -> Coverage:
    pages, heard = tally(test, counting("sitting__") & Q(submitted_at__isnull=False))
    on_system = system_raters(heard)
    raters: Counter[int] = Counter()
    for stimuli, times in pages:
        raters.update({stimulus["clip"]: times for stimulus in stimuli if stimulus["counted"]})
    system_of = dict(test.clips.filter(variant=Clip.Variant.PLAIN).values_list("pk", "output__system"))
    counts, target = [raters[clip] for clip in system_of], clip_target(test, test.items.count() or 1)
    return Coverage(
        clips=outputs_of(test).count(),
        complete=sum(count >= target for count in counts),
        fewest=min(counts, default=0),
        target=target,
        collected=sum(min(count, target) for count in counts),
        system_target=design_of(test).system_target(),
        fewest_on_a_system=min((on_system[system] for system in system_of.values()), default=0),
    )
