"""The gold check: a badly degraded copy of a clip, which must score below the original."""

from collections.abc import Sequence

import numpy as np

from annotation.audio_store import load_sound
from annotation.listening.checks.base import Check, Disguise, Draw, full_page, insert
from annotation.listening.kinds.base import Layout, kind_of, main_questions
from annotation.listening.planning.plans import PlannedTrial
from annotation.listening.playback import Playback
from annotation.models import Clip, Rating, Trial
from autometrics.audio.sound import Sound, levelled, loudness

_COPIES = 18


class Gold(Check):
    switch = "gold_checks"

    def render(self, playback: Playback) -> None:
        test = playback.test
        audible = [clip for clip in playback.plain_clips() if not clip.silent]
        if kind_of(test).hidden_reference:
            audible = [clip for clip in audible if clip.system == test.reference_system_id]
        # The baseline is on every other page, so it is on this one too.
        audible = [clip for clip in audible if clip.system == test.baseline_id] or audible
        for clip in playback.rng.sample(audible, min(len(audible), _COPIES)):
            spoiled = degraded(load_sound(clip.audio), test.seed)
            playback.add_made_from(clip, Clip.Variant.DEGRADED, spoiled)

    def place(self, planned: list[PlannedTrial], draw: Draw) -> None:
        """A clip and its degraded copy: on one page, or on two where a page holds one clip."""
        copies, pool, rng, gold = draw.clips[Clip.Variant.DEGRADED], draw.pool, draw.rng, Trial.Purpose.GOLD
        if not (copies and pool.pace.gold_pages(len(draw.scored))):
            return
        place = rng.randint(1, len(planned))
        disguise = Disguise(planned, place, draw)
        spoiled = disguise.best_of(copies)
        source = next(clip for clip in pool.items[spoiled.item] if clip.system == spoiled.system)
        single = pool.pace.kind.layout == Layout.SINGLE
        planned.insert(place, disguise.page([spoiled] if single else [source, spoiled], gold))
        if single:
            insert(planned, full_page([source], gold, draw), earliest=1, rng=rng)

    def mark(self, trial: Trial, ratings: Sequence[Rating], typed: str) -> bool | None:
        test = trial.sitting.rater.test
        # An added question may have nothing to do with the sound's quality.
        kind, keys = kind_of(test), main_questions(test)
        earlier = Rating.objects.filter(trial__sitting=trial.sitting_id, trial__purpose=Trial.Purpose.GOLD)
        answers = [rating for rating in (*earlier, *ratings) if rating.question in keys]
        clips = Clip.objects.in_bulk([rating.clip_id for rating in answers])
        spoiled = next((clip for clip in clips.values() if clip.variant == Clip.Variant.DEGRADED), None)
        if kind.is_keyed:
            return answers[0].value == kind.high
        if kind.compares:
            return answers[0].value < 0 if spoiled else answers[0].value > 0
        if spoiled is None:
            return None
        of_pair = [rating for rating in answers if clips[rating.clip_id].output_id == spoiled.output_id]
        source = [rating.value for rating in of_pair if rating.clip_id != spoiled.pk]
        # Nothing can score below a clip that is itself at the bottom of the scale.
        if all(value == kind.low for value in source):
            return None
        return sum(rating.value for rating in of_pair if rating.clip_id == spoiled.pk) < sum(source)


def degraded(clip: Sound, seed: int) -> Sound:
    """Robotic, broken up, distorted and noisy, at the clip's own length and loudness.

    It must be worse on any question: noise alone would leave the voice and the prosody as they were.
    """
    rng = np.random.default_rng(seed)
    time = np.arange(len(clip.samples)) / clip.rate
    slices = (time / 0.07).astype(int)
    kept = rng.random(slices[-1] + 1) > 0.3
    robotic = clip.samples * np.sin(2 * np.pi * 130 * time) * kept[slices]
    distorted = np.tanh(8 * robotic / max(clip.peak, 1e-6))
    spoiled = Sound((0.2 * (distorted + rng.normal(0, 0.2, len(time)))).astype(np.float32), clip.rate)
    return levelled(spoiled, loudness(clip) or -23)
