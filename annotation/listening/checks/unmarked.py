"""Pages that are neither scored nor marked: practice, and a trial that comes twice."""

from collections.abc import Sequence
from dataclasses import replace

from django.db.models import Avg

from annotation.listening.checks.base import Check, Draw, full_page, insert, unscored
from annotation.listening.planning.plans import PlannedTrial, Playable, Pool
from annotation.models import Clip, ListeningTest, Score, Trial


class Training(Check):
    def place(self, planned: list[PlannedTrial], draw: Draw) -> None:
        """Pages that cover the systems from best to worst, on unscored items where there are any."""
        if not draw.is_first:
            return
        pool, rng = draw.pool, draw.rng
        # A baseline takes one of the two places on every page.
        ranked = [system for system in draw.ranked_systems if system != pool.baseline]
        if short := draw.clips[Clip.Variant.PRACTICE]:
            pool = replace(Pool.of(short, target=1, pace=pool.pace), baseline=pool.baseline)
            ranked = [system for system in ranked if system in {clip.system for clip in short}]
        count = pool.pace.training_trials
        places = count * (2 if pool.pace.kind.is_paired and pool.baseline is None else 1)
        systems = [ranked[round(n * (len(ranked) - 1) / max(1, places - 1))] for n in range(places)]
        used = {trial.item for trial in draw.scored}
        for place, page in enumerate(rng.sample(range(count), count)):
            wanted = set(systems[page::count])
            options = ([clip for clip in clips if clip.system in wanted] for clips in pool.items.values())
            clips = min(
                filter(None, options), key=lambda each: (-len(each), each[0].item in used, rng.random())
            )
            used.add(clips[0].item)
            planned.insert(place, full_page(clips, Trial.Purpose.TRAINING, replace(draw, pool=pool)))


def rank_systems(test: ListeningTest, clips: Sequence[Playable]) -> list[int]:
    """The systems by mean error rate, the best guess at their quality before anyone has listened."""
    systems = sorted({clip.system for clip in clips})
    if not test.training:
        return systems
    scores = Score.objects.filter(
        output__clips__test=test, output__clips__variant="plain", recipe__metric="cer"
    )
    rates = dict(scores.values_list("output__system").annotate(Avg("value")))
    return sorted(systems, key=lambda system: rates.get(system) or 0)


class Repeat(Check):
    def place(self, planned: list[PlannedTrial], draw: Draw) -> None:
        """A trial from the first half again in the second, with its sides swapped."""
        if not draw.pool.pace.has_repeat(len(draw.scored)):
            return
        half = (len(planned) + 1) // 2
        first = draw.rng.choice([trial for trial in planned[:half] if trial.purpose == Trial.Purpose.SCORED])
        insert(planned, unscored(first.clips[::-1], Trial.Purpose.REPEAT), earliest=half, rng=draw.rng)
