"""What a test plays, and how near it is to its target."""

import json
from collections import Counter, defaultdict
from random import Random
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Count, Expression, Q, QuerySet, TextField
from django.db.models.functions import Cast, Collate

from annotation.listening.counted_ratings import counting
from annotation.listening.excerpts import PASSAGE
from annotation.listening.kinds.base import kind_of
from annotation.listening.planning.designs import design_of
from annotation.listening.planning.workload import Pace
from annotation.models import Clip, ListeningTest, Output, Trial

_Pages = list[tuple[list[dict[str, Any]], int]]


class Tally(NamedTuple):
    """Some scored trials, counted."""

    pages: _Pages
    """Each distinct page's stimuli, and how many trials show it."""
    heard: Counter[tuple[int, int]]
    """How often each rater has each system, where systems have a target."""


def outputs_of(test: ListeningTest) -> QuerySet[Output]:
    """What the test plays. Fixed when it opens, so that a later import cannot move its target."""
    if test.opened_at:
        return Output.objects.filter(clips__test=test, clips__variant="plain", clips__excerpt=0)
    spoken = Output.objects.filter(system__tests=test, item__tests=test, audio__isnull=False)
    return one_take_each(test, spoken)


def tally(test: ListeningTest, which: Q) -> Tally:
    trials = Trial.objects.filter(which, sitting__rater__test=test, purpose=Trial.Purpose.SCORED)
    # PostgreSQL sorts JSON several times more slowly than its bytes.
    as_text = Collate(Cast("stimuli", TextField()), "C" if connection.vendor == "postgresql" else "BINARY")
    counted = trials.annotate(page=as_text).values_list("page").annotate(times=Count("*"))
    # Parsed in one call, which is several times quicker.
    pages = [(page, times) for page, times in json.loads(f"[{','.join(f'[{p},{n}]' for p, n in counted)}]")]
    if not design_of(test).system_target:
        return Tally(pages, Counter())
    system_of = _of_each_clip(test, "output__system")
    heard = Counter(
        (rater, system_of[stimulus["clip"]])
        for rater, stimuli in trials.values_list("sitting__rater", "stimuli").iterator()
        for stimulus in stimuli
        if stimulus["clip"] in system_of
    )
    return Tally(pages, heard)


def system_raters(heard: Counter[tuple[int, int]]) -> Counter[int]:
    return Counter(system for _, system in +heard)


class Coverage:
    """A report's JSON holds all of its attributes."""

    def __init__(self, test: ListeningTest) -> None:
        pages, heard = tally(test, counting("sitting__") & Q(submitted_at__isnull=False))
        raters: Counter[int] = Counter()
        for stimuli, times in pages:
            for stimulus in stimuli:
                raters[stimulus["clip"]] += times * stimulus["counted"]
        design, on_system = design_of(test), system_raters(heard)
        system_of = _of_each_clip(test, "output__system")
        counts, target = [raters[clip] for clip in system_of], design.clip_target(test.items.count() or 1)
        self.clips = len(system_of) if test.opened_at else outputs_of(test).count()
        self.complete = sum(count >= target for count in counts)
        self.fewest, self.target = min(counts, default=0), target
        # Ratings towards the target; those beyond it are left out.
        self.collected = sum(min(count, target) for count in counts)
        self.system_target = design.system_target  # or 0, where the clips' target implies it
        self.fewest_on_a_system = min((on_system[system] for system in system_of.values()), default=0)
        # Where a rating is of a pair: how many it takes for one rater to hear every clip.
        self.pairs, given = 0, sum(counts)
        if kind_of(test).compares:
            self.pairs, self.collected, given = _in_pairs(test, pages, raters, target)
        self.surplus = given - self.collected
        # Whether every comparison has its verdict, where looks end the test and no target does.
        self.decided = test.is_decided if design.has_looks else None

    @property
    def needed(self) -> int:
        return (self.pairs or self.clips) * self.target

    @property
    def provisional(self) -> bool:
        if self.decided is not None:
            return not self.decided
        return self.complete < self.clips or not self.clips or self.fewest_on_a_system < self.system_target


def _in_pairs(test: ListeningTest, pages: _Pages, raters: Counter[int], target: int) -> tuple[int, int, int]:
    """One answer rates two clips. The answers for each rater, those towards the target, and all given."""
    pace = Pace(1, test.sitting_minutes, kind_of(test), against_baseline=test.baseline_id is not None)
    item_of = _of_each_clip(test, PASSAGE)
    given: Counter[int] = Counter()
    reached: Counter[int] = Counter()
    for stimuli, times in pages:
        given[item_of[stimuli[0]["clip"]]] += times
    for clip, item in item_of.items():
        reached[item] += min(raters[clip], target)
    sizes = Counter(item_of.values())
    towards = (min(given[item], pace.trials(size) * reached[item] // size) for item, size in sizes.items())
    return sum(map(pace.trials, sizes.values())), sum(towards), given.total()


def _of_each_clip(test: ListeningTest, fact: str | Expression) -> dict[int, int]:
    """By id, for the systems' own clips."""
    return dict(test.clips.filter(variant=Clip.Variant.PLAIN).values_list("pk", fact))


def one_take_each(test: ListeningTest, outputs: QuerySet[Output]) -> QuerySet[Output]:
    """In each test set, a system's takes are played equally often, on items drawn by the test's seed."""
    if not outputs.exclude(take="").exists():
        return outputs
    rendered = set(_of_each_clip(test, "output").values() if test.pk else ())
    groups: dict[tuple[int, str], dict[int, dict[str, int]]] = defaultdict(lambda: defaultdict(dict))
    rows = outputs.order_by("pk").values_list("system", "item__test_set", "item", "take", "pk")
    for system, test_set, item, take, pk in rows:
        groups[system, test_set][item][take] = pk
    rng, drawn = Random(test.seed), []
    for by_item in groups.values():
        used: Counter[str] = Counter()
        # Items with fewer takes to choose from go first, so that the rest can even the counts out.
        for takes in sorted(rng.sample(list(by_item.values()), len(by_item)), key=len):
            # A take imported later must not put a second clip beside one that is already rendered.
            ranks = {take: (pk not in rendered, used[take], rng.random()) for take, pk in takes.items()}
            take = min(ranks, key=ranks.__getitem__)
            used[take] += 1
            drawn.append(takes[take])
    return Output.objects.filter(pk__in=drawn)


def plays_takes(test: ListeningTest) -> bool:
    return test.clips.filter(variant=Clip.Variant.PLAIN, output__take__gt="").exists()
