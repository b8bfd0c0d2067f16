"""The announced steps before a rater's first sitting: the volume, the headphone check and a dictation."""

import io
import itertools
from collections.abc import Sequence

import numpy as np
import soundfile
from django.utils.translation import gettext_lazy as _

from annotation.audio_store import load_sound, named_sound, store_wav
from annotation.listening.checks.base import Check
from annotation.listening.excerpts import short_cut
from annotation.listening.playback import Playback
from annotation.models import Clip, ListeningTest, Rating, Trial
from autometrics.errors import InputError
from autometrics.text.edits import count_edits, is_unspaced, tokens_to_compare

_LONGEST_VOLUME_SECONDS = 10
HEADPHONE_TRIALS = 6
_PASS_MARK = 5
_TONE_HERTZ = 200
_TONE_AMPLITUDE = 0.2
_MOST_ERROR_RATE = 20


class Screening(Check):
    """An announced step before a rater's first sitting. Its clips' variant is its trials' purpose."""

    pages = 1
    seconds: float


class Volume(Screening):
    seconds = 15
    switch = "volume_step"

    def render(self, playback: Playback) -> None:
        typical = min(playback.plain_clips(), key=lambda clip: (clip.silent, abs(clip.seconds - 4)))
        sound = load_sound(typical.audio)
        if sound.seconds > _LONGEST_VOLUME_SECONDS:
            sound = sound.part(*short_cut(sound)["seconds"])
        playback.add(Clip(variant=Clip.Variant.VOLUME), sound)


class Headphones(Screening):
    pages = HEADPHONE_TRIALS
    seconds = 60
    switch = "headphone_check"

    def render(self, playback: Playback) -> None:
        test, variant = playback.test, Clip.Variant.HEADPHONES
        if not test.clips.filter(variant=variant).exists():
            Clip.objects.bulk_create(
                Clip(test=test, variant=variant, audio=store_wav(wav), answer=softest)
                for softest, wav in headphone_tones(playback.rate)
            )

    def mark(self, trial: Trial, ratings: Sequence[Rating], typed: str) -> bool:
        return int(typed) == Clip.objects.get(pk=trial.stimuli[0]["clip"]).answer

    def failure(self, trial: Trial) -> str:
        tones = Trial.objects.filter(sitting=trial.sitting_id, purpose=trial.purpose)
        marks = list(tones.values_list("passed", flat=True))
        # Only after the last, or stopping would tell which answers were wrong.
        return "Failed the headphone check" if None not in marks and marks.count(True) < _PASS_MARK else ""


def headphone_tones(rate: int) -> list[tuple[int, bytes]]:
    """Woods et al. 2017, in each order: the place of the softest tone, and a stereo WAV.

    Over loudspeakers the tone in antiphase cancels itself, and seems the softest.
    """
    time = np.arange(rate) / rate
    ramp = np.sin(np.pi / 2 * np.minimum(1, np.minimum(time, time[::-1]) / 0.1)) ** 2
    tone = np.concatenate(
        [_TONE_AMPLITUDE * ramp * np.sin(2 * np.pi * _TONE_HERTZ * time), np.zeros(rate // 2)]
    )
    soft = 10 ** (-6 / 20)
    gains = {"plain": (1.0, 1.0), "soft": (soft, soft), "antiphase": (1.0, -1.0)}
    made = []
    for order in itertools.permutations(gains):
        stereo = np.concatenate([np.outer(tone, gains[name]) for name in order])[: -(rate // 2)]
        file = io.BytesIO()
        soundfile.write(file, stereo, rate, format="WAV", subtype="PCM_16")
        made.append((order.index("soft") + 1, file.getvalue()))
    return made


class Dictation(Screening):
    seconds = 40

    def is_on(self, test: ListeningTest) -> bool:
        return bool(test.pk) and test.recordings.exclude(text="").exists()

    def render(self, playback: Playback) -> None:
        recording = playback.test.recordings.exclude(text="").earliest("pk")
        sound = playback.prepared(named_sound(recording.audio_id, "the dictation"))
        playback.add(Clip(variant=Clip.Variant.DICTATION), sound)

    def mark(self, trial: Trial, ratings: Sequence[Rating], typed: str) -> bool:
        if not typed:
            raise InputError(_("Please answer every question."))
        test = trial.sitting.rater.test
        text, language = test.recordings.exclude(text="").earliest("pk").text, test.raters_language
        spoken, heard = tokens_to_compare(text, typed, language, "lenient", words=not is_unspaced(language))
        return not spoken or count_edits(spoken, heard).rate <= _MOST_ERROR_RATE

    def failure(self, trial: Trial) -> str:
        return "" if trial.passed else "Failed the dictation"
