"""What a draft's plan allows: how long a sitting may be, and how many may join by the open link."""

import math
from collections.abc import Iterable

from annotation.listening.planning.workload import Workload
from annotation.listening.pool import workload_of
from annotation.models import Item, ListeningTest, Output, System
from autometrics.errors import InputError

_FAR_OVER = 1.5
# A sitting this short tires nobody, and the pages that every sitting has can fill it.
_ALWAYS_ALLOWED_MINUTES = 10
# Some who join are excluded, or stop halfway, and keep their place.
_PLACES_PER_SITTING = 1.5


def bearable_workload(test: ListeningTest, systems: Iterable[System], items: Iterable[Item]) -> Workload:
    """InputError if the clips are so long that no plan can come near the limit on a sitting."""
    outputs = Output.objects.filter(system__in=systems, item__in=items, audio__isnull=False)
    load = workload_of(test, outputs)
    if load.fewest_minutes > max(_FAR_OVER * test.sitting_minutes, _ALWAYS_ALLOWED_MINUTES):
        longest = outputs.select_related("audio", "item").latest("audio__seconds")
        seconds = longest.audio.seconds if longest.audio else 0
        raise InputError(
            f"Even the shortest sitting would take {load.fewest_minutes:,} minutes with its checks, far over "
            f"the limit of {test.sitting_minutes}. The longest clip, of the item '{longest.item}', lasts "
            f"{seconds:,.0f} seconds. Choose shorter items, turn off the practice trials, or allow a longer "
            "sitting."
        )
    return load


def planned_cap(test: ListeningTest, load: Workload) -> int:
    """A crowd that arrives at once sits once each, and every one of them is paid."""
    return math.ceil(_PLACES_PER_SITTING * test.target * load.sittings)
