"""What a test's sittings are made from: its clips, and how often each has been rated or is held."""

import threading
from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache

from django.db.models import Case, IntegerField, Q, QuerySet, Sum, When
from django.db.models.functions import Coalesce

from annotation import clock
from annotation.listening.checks import SCREENING
from annotation.listening.counted_ratings import counting, not_excluded
from annotation.listening.coverage import Tally, one_take_each, outputs_of, system_raters, tally
from annotation.listening.excerpts import EXCERPT_SECONDS, PASSAGE, excerpt_counts, is_long
from annotation.listening.kinds.base import kind_of
from annotation.listening.planning.designs import design_of
from annotation.listening.planning.plans import ANCHORS, PlannedTrial, Playable, Pool
from annotation.listening.planning.workload import ItemLength, Pace, Workload
from annotation.models import Clip, Item, ListeningTest, Output, Rater, Sitting, Trial
from annotation.records import in_chunks
from autometrics.ordering import group_values

_READING_SECONDS = 15.0
IDLE_AFTER = timedelta(minutes=30)
_TESTS_REMEMBERED = 16
_HEARD_FIRST = (Clip.Variant.TURN, Clip.Variant.REFERENCE)


def rated_clips(rater: Rater) -> set[int]:
    trials = Trial.objects.filter(sitting__rater=rater, purpose="scored", submitted_at__isnull=False)
    return {stimulus["clip"] for stimuli in trials.values_list("stimuli", flat=True) for stimulus in stimuli}


def workload_of(test: ListeningTest, outputs: QuerySet[Output] | None = None) -> Workload:
    """An estimate from the original audio, so that it serves a test that is not yet saved."""
    outputs = outputs_of(test) if outputs is None else outputs
    outputs = outputs if test.opened_at else one_take_each(test, outputs)
    kind, lengths = kind_of(test), clip_lengths(test, outputs)
    items = Item.objects.filter(pk__in=outputs.values("item"))
    context: Counter[int] = Counter()
    prompts = ["prompt_audio", "speaker_prompts__audio"] if kind.plays_prompt else []
    for audio in ("turns__audio", *prompts):
        context.update({pk: s or 0 for pk, s in items.values_list("pk").annotate(Sum(f"{audio}__seconds"))})
    counts, anchors = excerpt_counts(test, lengths), kind.hidden_reference + test.mid_anchor
    passages = []
    for item, whole in lengths.items():
        clips = [min(seconds, EXCERPT_SECONDS) for seconds in whole] if item in counts else whole
        before = context[item] + clips[0] * kind.plays_reference_system
        passages += [ItemLength(clips + clips[:1] * anchors, before)] * counts.get(item, 1)
    design, pace = design_of(test), _pace(test, lengths)
    target = design.clip_target(len(lengths))
    load = Workload(passages, pace, clip_target=target, raters=test.target, fresh_items=design.own_items)
    load.clips -= anchors * len(passages)
    return load


def clip_lengths(test: ListeningTest, outputs: QuerySet[Output]) -> dict[int, list[float]]:
    """In seconds, by item."""
    is_read, rows = kind_of(test).is_read, outputs.values_list("item", "audio__seconds")
    return dict(group_values((item, _READING_SECONDS if is_read else seconds) for item, seconds in rows))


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
        self.test = test = ListeningTest.objects.get(pk=test_id)
        seconds = Coalesce("audio__seconds", _READING_SECONDS)
        rows = test.clips.values_list("variant", "pk", PASSAGE, "output__system", seconds, "answer")
        ordered = rows.order_by("output", "answer", "pk")
        self.clips = group_values((variant, Playable(*facts)) for variant, *facts in ordered)
        # Both are by passage, as a trial stores them.
        self.context: dict[int, list[dict[str, int | None]]] = {}
        clips = test.clips.order_by("pk").values_list("variant", "pk", PASSAGE, "turn")
        for variant, clip, passage, number in clips.filter(variant__in=_HEARD_FIRST):
            is_voice = variant == Clip.Variant.REFERENCE and number
            role = {"turn": None, "speaker": number} if is_voice else {"turn": number}
            self.context.setdefault(passage, []).append({"clip": clip, **role})
        self.cuts = dict(test.clips.filter(cut__isnull=False).values_list(PASSAGE, "cut"))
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
        test, clips, design = self.test, self.clips, design_of(self.test)
        anchors = [replace(clip, system=system) for name, system in ANCHORS.items() for clip in clips[name]]
        self._rated = {clip.clip: clip for clip in (*clips[Clip.Variant.PLAIN], *anchors)}
        pace = _pace(test, clip_lengths(test, outputs_of(test)))
        pool = Pool.of(self._rated.values(), target=design.clip_target(test.items.count()), pace=pace)
        pool.system_target, pool.fresh_items = design.system_target, design.own_items
        pool.baseline = test.baseline_id
        for heard in (clip for variant in _HEARD_FIRST for clip in clips[variant]):
            pool.context_seconds[heard.item] = pool.context_seconds.get(heard.item, 0) + heard.seconds
        self._pool = pool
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
    moves = {sitting: (before.get(sitting, 0), claim) for sitting, claim in now.items()}
    moved = group_values((move, sitting) for sitting, move in moves.items() if move[0] != move[1])
    changes = []
    for (earlier, claim), sittings in moved.items():
        between = Q(position__gte=min(earlier, claim), position__lt=max(earlier, claim))
        for some in in_chunks(sittings):
            changes.append((tally(test, between & Q(sitting__in=some)), 1 if claim > earlier else -1))
    return changes
