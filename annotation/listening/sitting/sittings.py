"""Starting and resuming a rater's sitting."""

import fcntl
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from random import Random

from django.conf import settings
from django.db import connection, transaction

from annotation import clock
from annotation.listening.checks import CHECKS, SCREENING
from annotation.listening.checks.base import Draw
from annotation.listening.checks.unmarked import rank_systems
from annotation.listening.excerpts import item_of_passage
from annotation.listening.kinds.base import kind_of
from annotation.listening.looks import came_too_late
from annotation.listening.planning.plans import PlannedTrial, Pool, plan_trials
from annotation.listening.pool import Stock, rated_clips, stock_of
from annotation.listening.sitting.lookups import last_sitting, trial_at
from annotation.models import Clip, ListeningTest, Rater, Sitting, Trial
from annotation.quick_sql import insert_rows

_PREVIEW_TRIALS = 4
_FASTEST_READING_SECONDS = 1
_LONGEST_STRETCH_SECONDS = 11 * 60


def accepts_answers(rater: Rater) -> bool:
    return rater.preview or (rater.test.status == ListeningTest.Status.OPEN and not came_too_late(rater))


def current_trial(sitting: Sitting) -> Trial | None:
    return None if sitting.finished_at else trial_at(sitting, sitting.answered)


def can_sit_again(rater: Rater) -> bool:
    return _may_return(rater) and stock_of(rater.test).pool().needs_more_from(rated_clips(rater))


def _may_return(rater: Rater) -> bool:
    # Prolific pays a fixed sum for one sitting. Exclusion plays no part, or the last page would tell of it.
    return not (rater.preview or rater.prolific_pid)


def start_sitting(rater: Rater) -> Sitting | None:
    """The rater's unfinished sitting, or else a new one; None when the test needs no more from them."""
    # Every rater who waits for their turn holds a web thread, so all that can be is read beforehand.
    stock = stock_of(rater.test)
    ranked_systems = rank_systems(stock.test, stock.clips[Clip.Variant.PLAIN])
    with _turn_to_plan(rater.test_id):
        return _start(rater, stock, ranked_systems)


@contextmanager
def _turn_to_plan(test_id: int) -> Iterator[None]:
    """Planning one sitting at a time is what keeps the pairs even."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        # SQLite's only lock is on the whole database, and every rater's answers would wait for the plan.
        with (settings.HOME / "planning.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
    else:
        with transaction.atomic():
            # A weaker lock than FOR UPDATE, so that rows which refer to the test can still be written.
            ListeningTest.objects.select_for_update(no_key=True).only("pk").get(pk=test_id)
            yield


def _start(rater: Rater, stock: Stock, ranked_systems: Sequence[int]) -> Sitting | None:
    last = last_sitting(rater)
    if last and not last.finished_at:
        return last
    pool, rated = stock.pool(), rated_clips(rater) if last else set()
    if last and not (_may_return(rater) and pool.needs_more_from(rated)):
        return None
    number = last.number + 1 if last else 1
    rng = Random(f"{stock.test.seed}/{rater.number}/{number}")
    scored = plan_trials(pool, rated=rated, rng=rng)
    if not scored:
        return None
    earlier = {item for item, clips in pool.items.items() if any(clip.clip in rated for clip in clips)}
    draw = Draw(stock.test, pool, stock.clips, scored, ranked_systems, rng, not last, rater.preview, earlier)
    planned = scored[:_PREVIEW_TRIALS] if rater.preview else list(scored)
    for check in CHECKS.values():
        check.place(planned, draw)
    trials = [*(_screening(stock, rng) if draw.is_first else ()), *_pages(stock, pool, planned, rng)]
    return _store(rater, number, trials)


@transaction.atomic(savepoint=False)
def _store(rater: Rater, number: int, trials: Sequence[Trial]) -> Sitting:
    now, is_read = clock.now(), kind_of(rater.test).is_read
    sitting = rater.sittings.create(number=number, length=len(trials), started_at=now, active_at=now)
    for position, trial in enumerate(trials):
        trial.sitting_id, trial.position = sitting.pk, position
        if is_read:  # its text comes with the page, and people read at their own pace
            trial.fetched, trial.fetched_at, trial.seconds = 1, now, _FASTEST_READING_SECONDS
    insert_rows(trials)
    return sitting


def _screening(stock: Stock, rng: Random) -> Iterator[Trial]:
    # Only the steps that are on were given clips.
    for purpose, step in SCREENING.items():
        for clip in rng.choices(clips, k=step.pages) if (clips := stock.clips[purpose]) else ():
            stimuli = [{"clip": clip.clip, "counted": False}]
            yield Trial(purpose=purpose, stimuli=stimuli, seconds=clip.seconds)


def _pages(stock: Stock, pool: Pool, planned: Sequence[PlannedTrial], rng: Random) -> Iterator[Trial]:
    stretches = math.ceil(len(planned) * pool.workload.seconds_per_trial / _LONGEST_STRETCH_SECONDS)
    breaks = {len(planned) * number // stretches for number in range(1, stretches)}
    for place, trial in enumerate(planned):
        stimuli = zip(trial.clips, trial.counted, strict=True)
        # Never a clip that a check has cut, whose instruction would be heard twice.
        uncut = [clip for clip in trial.clips if clip.answer is None]
        replayed = [rng.choice(uncut)] if pool.pace.kind.replays_one else []
        heard = sum(clip.seconds for clip in (*trial.clips, *replayed))
        yield Trial(
            purpose=trial.purpose,
            item_id=item_of_passage(trial.item),
            cut=stock.cuts.get(trial.item),
            stimuli=[{"clip": clip.clip, "counted": counted} for clip, counted in stimuli],
            context=[*stock.context.get(trial.item, []), *({"clip": x.clip, "x": True} for x in replayed)],
            after_break=place in breaks,
            seconds=heard + pool.context_seconds.get(trial.item, 0),
        )
