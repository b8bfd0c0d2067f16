"""What a test's sittings are made from: its clips, and how often each has been rated or is held."""

import threading
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from django.db.models import Case, IntegerField, Q, QuerySet, Sum, When
from django.db.models.functions import Coalesce

from annotation import clock
from annotation.listening.checks import SCREENING
from annotation.listening.counted_ratings import counting, not_excluded
from annotation.listening.coverage import Tally, one_take_each, outputs_of, system_raters, tally
from annotation.listening.excerpts import EXCERPT_SECONDS, Cut, excerpt_counts, is_long, passage_number
from annotation.listening.kinds.base import kind_of
from annotation.listening.planning import design_of
from annotation.listening.planning.plans import ANCHORS, PlannedTrial, Playable, Pool
from annotation.listening.planning.workload import ItemLength, Pace, Workload, workload
from annotation.models import Clip, Item, ListeningTest, Output, Rater, Sitting, Trial

_READING_SECONDS = 15.0
IDLE_AFTER = timedelta(minutes=30)
_TESTS_REMEMBERED = 16
_SITTINGS_PER_QUERY = 500


def clips_by_variant(test: ListeningTest) -> defaultdict[str, list[Playable]]:
    seconds = Coalesce("audio__seconds", _READING_SECONDS)
    fields: list[Any] = ["variant", "pk", "item", "excerpt", "output__system", seconds, "answer"]
    clips: defaultdict[str, list[Playable]] = defaultdict(list)
    rows = test.clips.order_by("output", "answer", "pk").values_list(*fields)
    for variant, pk, item, excerpt, *facts in rows:
        clips[variant].append(Playable(pk, passage_number(item or 0, excerpt), *facts))
    return clips


def empty_pool(test: ListeningTest, clips: defaultdict[str, list[Playable]]) -> Pool:
    anchors = [replace(clip, system=system) for variant, system in ANCHORS.items() for clip in clips[variant]]
    target, pace = (
        design_of(test).clip_target(test.items.count()),
        _pace(test, _lengths(test, outputs_of(test))),
    )
    pool = Pool.of([*clips[Clip.Variant.PLAIN], *anchors], target=target, pace=pace)
    for heard in (*clips[Clip.Variant.TURN], *clips[Clip.Variant.REFERENCE]):
        pool.context_seconds[heard.item] = pool.context_seconds.get(heard.item, 0) + heard.seconds
    pool.system_target = design_of(test).system_target()
    pool.fresh_items = design_of(test).own_items()
    pool.baseline = test.baseline_id
    return pool


def rated_clips(rater: Rater) -> set[int]:
    trials = Trial.objects.filter(sitting__rater=rater, purpose="scored", submitted_at__isnull=False)
    return {stimulus["clip"] for stimuli in trials.values_list("stimuli", flat=True) for stimulus in stimuli}


def workload_of(test: ListeningTest, outputs: QuerySet[Output]) -> Workload:
    """An estimate from the original audio, so that it serves a test that is not yet saved."""
    outputs = outputs if test.opened_at else one_take_each(test, outputs)
    kind, lengths = kind_of(test), _lengths(test, outputs)
    items = Item.objects.filter(pk__in=outputs.values("item"))
    context: Counter[int] = Counter()
    prompts = ["prompt_audio", "speaker_prompts__audio"] if kind.plays_prompt else []
    for audio in ("turns__audio", *prompts):
        context.update({pk: s or 0 for pk, s in items.values_list("pk").annotate(Sum(f"{audio}__seconds"))})
    counts, passages, rated = excerpt_counts(test, lengths), [], 0
    for item, whole in lengths.items():
        clips = [min(seconds, EXCERPT_SECONDS) for seconds in whole] if item in counts else whole
        anchors = clips[:1] * (kind.hidden_reference + test.mid_anchor)
        before = context[item] + clips[0] * kind.plays_reference_system
        passages += [ItemLength(clips + anchors, before)] * counts.get(item, 1)
        rated += len(clips) * counts.get(item, 1)
    load = workload(
        passages,
        _pace(test, lengths),
        clip_target=design_of(test).clip_target(len(lengths)),
        raters=test.target,
        fresh_items=design_of(test).own_items(),
    )
    return replace(load, clips=rated)


def _lengths(test: ListeningTest, outputs: QuerySet[Output]) -> dict[int, list[float]]:
    """In seconds, by item."""
    lengths: dict[int, list[float]] = {}
    is_read = kind_of(test).is_read
    for item, seconds in outputs.values_list("item", "audio__seconds"):
        lengths.setdefault(item, []).append(_READING_SECONDS if is_read else seconds)
    return lengths


def _pace(test: ListeningTest, lengths: dict[int, list[float]]) -> Pace:
    return Pace(
        questions=len(test.questions),
        sitting_minutes=test.sitting_minutes,
        kind=kind_of(test),
        training=test.training,
        gold=test.gold_checks,
        repeats=test.repeats,
        screening_seconds=sum(step.seconds for step in SCREENING.values() if step.is_on(test)),
        against_baseline=test.baseline_id is not None,
        marks=test.allow_marks,
        long_clips=any(map(is_long, lengths.values())),
    )


class Stock:
    """Counting every trial for every new rater would slow a crowd down as it grows. So each process remembers
    how far it has counted into each sitting, and reads only the trials of those that have moved."""

    _counted: dict[int, int]

    def __init__(self, test_id: int) -> None:
        self.test = ListeningTest.objects.get(pk=test_id)
        self.clips = clips_by_variant(self.test)
        # Both are by passage, as a trial stores them.
        self.context: dict[int, list[dict[str, int | None]]] = {}
        heard_first = self.test.clips.filter(variant__in=[Clip.Variant.TURN, Clip.Variant.REFERENCE])
        rows = heard_first.order_by("pk").values_list("variant", "pk", "item", "excerpt", "turn")
        for variant, clip, item, excerpt, number in rows:
            is_voice = variant == Clip.Variant.REFERENCE and number
            role = {"turn": None, "speaker": number} if is_voice else {"turn": number}
            self.context.setdefault(passage_number(item, excerpt), []).append({"clip": clip, **role})
        cuts = self.test.clips.filter(cut__isnull=False).values_list("item", "excerpt", "cut")
        self.cuts: dict[int, Cut] = {passage_number(item, excerpt): cut for item, excerpt, cut in cuts if cut}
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
