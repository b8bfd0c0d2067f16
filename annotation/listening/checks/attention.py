"""The attention check: a real clip, cut by an instruction or by beeps that ask for a certain answer."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from annotation.audio_store import load_sound
from annotation.listening.checks.base import Check, Disguise, Draw
from annotation.listening.kinds.base import kind_of
from annotation.listening.planning.plans import PlannedTrial
from annotation.listening.playback import Playback
from annotation.models import Clip, ListeningTest, Rating, Trial
from autometrics.audio.sound import Samples, Sound, decode, levelled, loudness
from autometrics.ordering import group_values

LEAD_SECONDS = 0.4
_INSTRUCTIONS = Path(__file__).parent / "instructions"
_FALLBACK_LUFS = -23.0
_FADE_SECONDS = 0.01
_GAP_SECONDS = 0.1
_CUTS_TO_CHOOSE_FROM = 120


class Attention(Check):
    def render(self, playback: Playback) -> None:
        """Every item gets a cut clip, since checks that kept to some sentences would be known by them."""
        test, rng = playback.test, playback.rng
        interruptions = {each: instruction(test, each, playback.rate) for each in kind_of(test).check_answers}
        plain = playback.plain_clips()
        fair = [clip for clip in plain if clip.system != _hidden_reference(test)] or plain
        audible = [clip for clip in fair if not clip.silent] or fair
        by_item = group_values(((clip.item, clip.excerpt), clip) for clip in audible)
        cuts_each = min(len(interruptions), math.ceil(_CUTS_TO_CHOOSE_FROM / len(by_item)))
        answers = itertools.cycle(interruptions)
        for clips in by_item.values():
            for answer in itertools.islice(answers, cuts_each):
                room = interruptions[answer].seconds + LEAD_SECONDS + 2 * _GAP_SECONDS
                clip = min(clips, key=lambda clip: (max(0, room - clip.seconds), rng.random()))
                cut = cut_by(load_sound(clip.audio), interruptions[answer])
                playback.add_made_from(clip, Clip.Variant.ATTENTION, cut, answer)

    def place(self, planned: list[PlannedTrial], draw: Draw) -> None:
        """Its pages ask for differing answers."""
        # A test that is already open may have cuts of its hidden reference.
        cuts, reference = draw.clips[Clip.Variant.ATTENTION], _hidden_reference(draw.test)
        fair = [clip for clip in cuts if clip.system != reference]
        cut_clips = fair if len({clip.answer for clip in fair}) > 1 else cuts
        count = 1 if draw.is_preview else draw.pool.pace.checks(len(draw.scored))
        # A rater has seen an ordinary page, or practice, before any check.
        first = max(1, sum(trial.purpose == Trial.Purpose.TRAINING for trial in planned))
        # Any rule of spacing would tell which pages are safe. Only a half with no check is drawn again,
        # since it would miss a rater who tires.
        slots = range(first, len(planned) + count)
        middle = slots[len(slots) // 2]
        draws = (sorted(draw.rng.sample(slots, count)) for _ in itertools.count())
        places = next(each for each in draws if count == 1 or each[0] < middle <= each[-1])
        answers: set[int | None] = set()
        used: set[int] = set()
        for place in places:
            answers = answers or {clip.answer for clip in cut_clips}
            disguise = Disguise(planned, place, draw)
            cut = disguise.best_of([clip for clip in cut_clips if clip.answer in answers], avoid=used)
            answers.remove(cut.answer)
            used.add(cut.item)
            planned.insert(place, disguise.page([cut], Trial.Purpose.ATTENTION))

    def mark(self, trial: Trial, ratings: Sequence[Rating], typed: str) -> bool:
        kind, shown = kind_of(trial.sitting.rater.test), [each["clip"] for each in trial.stimuli]
        cut = Clip.objects.get(pk__in=shown, variant=Clip.Variant.ATTENTION)
        asked = [rating for rating in ratings if kind.compares or rating.clip_id == cut.pk]
        return all(abs(rating.answer - (cut.answer or 0)) <= kind.check_tolerance for rating in asked)


def _hidden_reference(test: ListeningTest) -> int | None:
    """Raters are told that it deserves the top mark, so no check may ask them to give it another."""
    return test.reference_system_id if kind_of(test).hidden_reference else None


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
    kind, folder = kind_of(test), _INSTRUCTIONS / test.raters_language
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
