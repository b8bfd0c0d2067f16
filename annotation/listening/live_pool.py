"""What a test's sittings are made from: its clips, and how often each has been rated or is held.

Counting every trial for every new rater would slow a crowd down as it grows. So each process remembers how
far it has counted into each sitting, and reads only the trials of those that the database says have moved.
"""

import threading
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from functools import lru_cache

from django.db.models import Case, IntegerField, Q, When

from annotation import clock
from annotation.listening.counted_ratings import counting, not_excluded
from annotation.listening.coverage import Tally, system_raters, tally
from annotation.listening.planning.plans import PlannedTrial, Pool
from annotation.listening.pool import clips_by_variant, empty_pool
from annotation.models import Clip, ListeningTest, Sitting

IDLE_AFTER = timedelta(minutes=30)
_TESTS_REMEMBERED = 16
_SITTINGS_PER_QUERY = 500


class Stock:
    _counted: dict[int, int]

    def __init__(self, test_id: int) -> None:
        self.test = ListeningTest.objects.get(pk=test_id)
        self.clips = clips_by_variant(self.test)
        self.context: dict[int, list[dict[str, int | None]]] = {}
        heard_first = self.test.clips.filter(variant__in=[Clip.Variant.TURN, Clip.Variant.REFERENCE])
        for clip, item, turn in heard_first.order_by("pk").values_list("pk", "item", "turn"):
            self.context.setdefault(item, []).append({"clip": clip, "turn": turn})
        self._lock = threading.Lock()
        self._start_afresh()

    def pool(self) -> Pool:
        """As the database has it now, and the caller's own to change."""
        with self._lock:
            claims = _claims(self.test)
            if self._counted.keys() - claims.keys():
                # An erased sitting's trials can no longer be read, so they cannot be taken off.
                self._start_afresh()
            # Read everything first, so that a database error leaves the counts as they were.
            for changed, sign in _changes(self.test, self._counted, claims):
                self._count(changed, sign)
            self._counted = claims
            return self._pool.copy(system_raters=system_raters(self._heard))

    def _start_afresh(self) -> None:
        self._pool = empty_pool(self.test, self.clips)
        self._rated = {clip.clip: clip for of_an_item in self._pool.items.values() for clip in of_an_item}
        self._heard: Counter[tuple[int, int]] = Counter()
        self._counted = {}

    def _count(self, trials: Tally, sign: int) -> None:
        self._heard.update({pair: sign * times for pair, times in trials.heard.items()})
        for stimuli, times in trials.pages:
            shown = tuple(self._rated[stimulus["clip"]] for stimulus in stimuli)
            counted = tuple(stimulus["counted"] for stimulus in stimuli)
            self._pool.record(PlannedTrial(shown, counted), sign * times)


def stock_of(test: ListeningTest) -> Stock:
    """A draft may change between previews, so only the stock of a test that has opened is kept."""
    return _kept_stock(test.pk, test.open_link_token, test.opened_at) if test.opened_at else Stock(test.pk)


def current_pool(test: ListeningTest) -> Pool:
    return stock_of(test).pool()


@lru_cache(_TESTS_REMEMBERED)
def _kept_stock(test_id: int, token: str, opened_at: datetime) -> Stock:
    """The token and time tell apart tests that had the same id in different databases."""
    return Stock(test_id)


def _claims(test: ListeningTest) -> dict[int, int]:
    """How many of each sitting's trials are out of the pool: all while it is at work, then those rated."""
    at_work = not_excluded() & Q(finished_at=None, active_at__gt=clock.now() - IDLE_AFTER)
    claim = Case(
        When(at_work, then="length"),
        When(counting(), then="answered"),
        default=0,
        output_field=IntegerField(),
    )
    return dict(Sitting.objects.filter(rater__test=test).order_by().values_list("pk", claim))


def _changes(test: ListeningTest, before: dict[int, int], now: dict[int, int]) -> list[tuple[Tally, int]]:
    """The trials that left the pool, with the sign 1, and those that came back to it, with -1."""
    moved: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    for sitting, claim in now.items():
        if claim != (earlier := before.get(sitting, 0)):
            moved[earlier, claim].append(sitting)
    changes = []
    for (earlier, claim), sittings in moved.items():
        between = Q(position__gte=min(earlier, claim), position__lt=max(earlier, claim))
        for start in range(0, len(sittings), _SITTINGS_PER_QUERY):
            which = between & Q(sitting__in=sittings[start : start + _SITTINGS_PER_QUERY])
            changes.append((tally(test, which), 1 if claim > earlier else -1))
    return changes
