"""The attention check: a real clip, cut by an instruction or by beeps that ask for a certain answer."""

import itertools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np

from annotation.audio_store import load_sound
from annotation.listening.checks.base import Check, Draw, full_page, neighbours
from annotation.listening.kinds import kind_of
from annotation.listening.planning.plans import PlannedTrial, Playable, Pool
from annotation.listening.playback import Playback, Source
from annotation.models import Clip, ListeningTest, Rating, Trial
from autometrics.audio import Samples, Sound, decode
from autometrics.loudness import levelled, loudness

__all__ = ["LEAD_SECONDS", "cut_by", "has_spoken_instructions", "instruction"]

LEAD_SECONDS = 0.8
_INSTRUCTIONS = Path(__file__).parent / "instructions"
_FALLBACK_LUFS = -23.0
_FADE_SECONDS = 0.01
_GAP_SECONDS = 0.15


class Attention(Check):
    is_marked = True

    def render(self, playback: Playback) -> None:
        rng, plain = playback.rng, playback.plain_clips()
        for answer in kind_of(playback.test).check_answers:
            interruption = instruction(playback.test, answer, playback.rate)
            room = interruption.seconds + LEAD_SECONDS + 0.3
            best = sorted(plain, key=lambda clip: (clip.silent, max(0, room - clip.seconds), rng.random()))
            for clip in _other_items_first(best)[: playback.sources]:
                cut = cut_by(load_sound(clip.audio), interruption)
                playback.add(Clip.Variant.ATTENTION, cut, item=clip.item, output=clip.output, answer=answer)

    def place(self, planned: list[PlannedTrial], draw: Draw) -> list[PlannedTrial]:
        count = 1 if draw.is_preview else draw.pool.pace.checks(len(draw.scored))
        cut_clips = draw.clips[Clip.Variant.ATTENTION]
        return with_attention_checks(planned, count=count, cut_clips=cut_clips, pool=draw.pool, rng=draw.rng)

    def mark(self, test: ListeningTest, trial: Trial, ratings: Sequence[Rating]) -> bool:
        kind, shown = kind_of(test), [each["clip"] for each in trial.stimuli]
        cut = Clip.objects.get(pk__in=shown, variant=Clip.Variant.ATTENTION)
        asked = [rating for rating in ratings if kind.compares or rating.clip_id == cut.pk]
        return all(abs(rating.value - (cut.answer or 0)) <= kind.check_tolerance for rating in asked)


def with_attention_checks(
    trials: Sequence[PlannedTrial], *, count: int, cut_clips: Sequence[Playable], pool: Pool, rng: Random
) -> list[PlannedTrial]:
    """Put one check at a random place in each of `count` equal stretches, with differing answers."""
    answers = sorted({clip.answer or 0 for clip in cut_clips})
    rng.shuffle(answers)
    planned = list(trials)
    used: set[int] = set()
    for stretch, answer in zip(reversed(range(count)), itertools.cycle(answers), strict=False):
        place = max(1, round((stretch + rng.random()) * len(trials) / count))
        fitting = [clip for clip in cut_clips if clip.answer == answer]
        near = neighbours(planned, place)
        cut = min(fitting, key=lambda clip: (clip.item in near, clip.item in used, rng.random()))
        used.add(cut.item)
        planned.insert(place, full_page([cut], Trial.Purpose.ATTENTION, pool, rng))
    return planned


def _other_items_first(clips: Sequence[Source]) -> list[Source]:
    """Checks that kept to a few sentences would be known by their text."""
    taken: Counter[int] = Counter()

    def rank(clip: Source) -> tuple[bool, int]:
        taken[clip.item] += 1
        return clip.silent, taken[clip.item]

    return sorted(clips, key=rank)


def has_spoken_instructions(test: ListeningTest) -> bool:
    uploaded = test.recordings.filter(answer__isnull=False).count() == len(kind_of(test).check_answers)
    return uploaded or all(path.exists() for path in _our_recordings(test))


def instruction(test: ListeningTest, answer: int, rate: int) -> Sound:
    """The admin's own recording, or else ours for the language, or else beeps."""
    place = kind_of(test).check_answers.index(answer)
    if not has_spoken_instructions(test):
        return _beeps(place + 1, rate)
    if uploaded := test.recordings.filter(answer=answer).first():
        return load_sound(uploaded.audio_id).resampled(rate)
    return decode(_our_recordings(test)[place]).resampled(rate)


def _our_recordings(test: ListeningTest) -> list[Path]:
    kind, folder = kind_of(test), _INSTRUCTIONS / test.study.language
    return [folder / f"{name}.flac" for name in kind.check_files or kind.check_answers]


def _beeps(count: int, rate: int) -> Sound:
    time = np.arange(round(0.2 * rate)) / rate
    beep = _faded((0.3 * np.sin(2 * np.pi * 880 * time)).astype(np.float32), rate)
    return Sound(np.tile(np.concatenate([beep, np.zeros(round(0.3 * rate), np.float32)]), count), rate)


def cut_by(clip: Sound, interruption: Sound) -> Sound:
    """Keeps the clip's loudness, and its length where it is long enough, so that neither marks the check."""
    rate = clip.rate
    gap = np.zeros(round(_GAP_SECONDS * rate), np.float32)
    inserted = np.concatenate([gap, levelled(interruption, loudness(clip) or _FALLBACK_LUFS).samples, gap])
    start = max(round(LEAD_SECONDS * rate), (len(clip.samples) - len(inserted)) // 2)
    before, after = clip.samples[:start], clip.samples[start + len(inserted) :]
    return Sound(np.concatenate([_faded(before, rate), inserted, _faded(after, rate)]), rate)


def _faded(samples: Samples, rate: int) -> Samples:
    place = np.arange(len(samples))
    ramp = np.minimum(place, place[::-1]) / (_FADE_SECONDS * rate)
    return (samples * np.minimum(1, ramp)).astype(np.float32)
