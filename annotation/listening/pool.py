"""Reading from the database what the planner needs."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from django.db.models import QuerySet, Sum
from django.db.models.functions import Coalesce

from annotation.listening.checks import SCREENING
from annotation.listening.coverage import clip_target
from annotation.listening.kinds.base import kind_of
from annotation.listening.planning import design_of
from annotation.listening.planning.plans import ANCHOR, Playable, Pool
from annotation.listening.planning.workload import ItemLength, Pace, Workload, workload
from annotation.listening.takes import one_take_each
from annotation.models import Clip, Item, ListeningTest, Output, Rater, Trial

_READING_SECONDS = 15.0


def clips_by_variant(test: ListeningTest) -> defaultdict[str, list[Playable]]:
    seconds = Coalesce("audio__seconds", _READING_SECONDS)
    fields: list[Any] = ["variant", "pk", "item", "output__system", seconds, "answer"]
    clips: defaultdict[str, list[Playable]] = defaultdict(list)
    for variant, *row in test.clips.order_by("output", "answer", "pk").values_list(*fields):
        clips[variant].append(Playable(*row))
    return clips


def empty_pool(test: ListeningTest, clips: defaultdict[str, list[Playable]]) -> Pool:
    anchors = [replace(clip, system=ANCHOR) for clip in clips[Clip.Variant.ANCHOR]]
    target = clip_target(test, test.items.count())
    pool = Pool.of([*clips[Clip.Variant.PLAIN], *anchors], target=target, pace=_pace(test))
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
    rows: Iterable[tuple[int, float]] = outputs.values_list("item", "audio__seconds")
    kind = kind_of(test)
    clips: dict[int, list[float]] = {}
    for item, seconds in rows:
        clips.setdefault(item, []).append(_READING_SECONDS if kind.is_read else seconds)
    items = Item.objects.filter(pk__in=outputs.values("item"))
    context = Counter(
        {pk: s or 0 for pk, s in items.values_list("pk").annotate(Sum("turns__audio__seconds"))}
    )
    if kind.plays_prompt:
        context.update({pk: s or 0 for pk, s in items.values_list("pk", "prompt_audio__seconds")})
    real_clips = sum(map(len, clips.values()))
    if kind.hidden_reference:
        for item, lengths in clips.items():
            lengths.append(lengths[0])
            context.update({item: lengths[0]})
    lengths_by_item = (ItemLength(lengths, context[item]) for item, lengths in clips.items())
    load = workload(
        lengths_by_item,
        _pace(test),
        clip_target=clip_target(test, len(clips)),
        raters=test.target,
        fresh_items=design_of(test).own_items(),
    )
    return replace(load, clips=real_clips)


def _pace(test: ListeningTest) -> Pace:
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
    )
