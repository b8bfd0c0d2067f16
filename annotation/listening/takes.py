"""Which take of each system and item a test plays."""

from collections import Counter, defaultdict
from random import Random

from django.db.models import QuerySet

from annotation.models import Clip, ListeningTest, Output


def one_take_each(test: ListeningTest, outputs: QuerySet[Output]) -> QuerySet[Output]:
    """In each test set, a system's takes are played equally often, on items drawn by the test's seed."""
    if not outputs.exclude(take="").exists():
        return outputs
    rendered = (
        set(test.clips.filter(variant=Clip.Variant.PLAIN).values_list("output", flat=True))
        if test.pk
        else set()
    )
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


def takes_played(test: ListeningTest | None) -> dict[tuple[int, int], str]:
    """By system id and item id, for those that have names."""
    clips = Clip.objects.filter(test=test, variant=Clip.Variant.PLAIN, output__take__gt="")
    rows = clips.values_list("output__system", "output__item", "output__take") if test else ()
    return {(system, item): take for system, item, take in rows}
