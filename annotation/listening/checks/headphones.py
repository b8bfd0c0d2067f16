"""The headphone check: which of three tones is the softest."""

import io
import itertools
from collections.abc import Mapping

import numpy as np
import soundfile

from annotation.audio_store import store_wav
from annotation.listening.checks.base import Screening, one_of
from annotation.listening.playback import Playback
from annotation.models import Clip, ListeningTest, Trial

HEADPHONE_TRIALS = 6
_PASS_MARK = 5
_TONE_HERTZ = 200
_TONE_AMPLITUDE = 0.2


class Headphones(Screening):
    pages = HEADPHONE_TRIALS
    seconds = 60

    def is_on(self, test: ListeningTest) -> bool:
        return test.headphone_check

    def render(self, playback: Playback) -> None:
        test, variant = playback.test, Clip.Variant.HEADPHONES
        if not test.clips.filter(variant=variant).exists():
            Clip.objects.bulk_create(
                Clip(test=test, variant=variant, audio=store_wav(wav), answer=softest)
                for softest, wav in headphone_tones(playback.rate)
            )

    def mark(self, test: ListeningTest, trial: Trial, answers: Mapping[str, object], typed: str) -> bool:
        softest = Clip.objects.get(pk=trial.stimuli[0]["clip"]).answer
        return one_of(answers.get("softest"), (1, 2, 3)) == softest

    def failure(self, trial: Trial, passed: bool | None) -> str:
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
