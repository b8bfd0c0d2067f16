import numpy as np
import pyloudnorm
import pytest

from annotation.audio_store import load_sound, store_sound
from annotation.listening.checks.attention import cut_by, instruction
from annotation.listening.setup.lifecycle import create_test
from annotation.models import Output
from autometrics.audio.sound import Sound
from tests.annotation.listening.helpers import make_open_test
from tests.factories import make_study, tone

pytestmark = pytest.mark.django_db


def rendered(*sounds, **settings):
    study = make_study(systems=[f"s{n}" for n in range(len(sounds))], items=1)
    for output, sound in zip(Output.objects.order_by("pk"), sounds, strict=True):
        output.audio = store_sound(sound)
        output.save()
    clips = make_open_test(study, **settings).clips.filter(variant="plain").order_by("output")
    return [load_sound(clip.audio_id) for clip in clips]


def lufs(sound):
    return pyloudnorm.Meter(sound.rate).integrated_loudness(sound.samples)


@pytest.mark.parametrize(("rates", "expected"), [((16000, 22050), 22050), ((8000, 96000), 48000)])
def test_clips_share_the_highest_rate_and_one_loudness(rates, expected):
    sounds = rendered(tone(rate=rates[0], seconds=1, amplitude=0.9), tone(rate=rates[1], amplitude=0.01))
    assert [sound.rate for sound in sounds] == [expected, expected]
    assert [lufs(sound) for sound in sounds] == pytest.approx([-23, -23], abs=0.05)


def test_levelling_never_clips():
    spiky = tone(seconds=2, amplitude=0.01).samples
    spiky[1000] = 0.9
    (sound,) = rendered(Sound(spiky, 16000))
    assert np.count_nonzero(np.abs(sound.samples) > 0.99) == 1
    assert lufs(sound) < -30


def test_silent_and_very_short_clips_play_as_they_are():
    originals = [tone(amplitude=0), tone(seconds=0.2, amplitude=0.8)]
    for original, played in zip(originals, rendered(*originals), strict=True):
        assert played.to_wav() == original.to_wav()


def test_levelling_can_be_turned_off():
    original = tone(amplitude=0.8)
    assert rendered(original, level_loudness=False)[0].to_wav() == original.to_wav()


def test_a_check_keeps_the_length_and_loudness_of_its_clip():
    clip = tone(seconds=8, amplitude=0.1)
    cut = cut_by(clip, instruction(create_test(study=make_study(), name="t"), 3, clip.rate))
    assert len(cut.samples) == len(clip.samples)
    assert lufs(cut) == pytest.approx(lufs(clip), abs=1)
    assert np.abs(cut.samples - clip.samples).max() > 0.1


@pytest.mark.parametrize("answer", range(1, 6))
def test_other_languages_get_as_many_beeps_as_the_answer(answer):
    loud = (
        np.abs(instruction(create_test(study=make_study(language="zh"), name="t"), answer, 16000).samples)
        .reshape(-1, 160)
        .max(axis=1)
        > 0.05
    )
    assert np.count_nonzero(np.diff(loud.astype(int), prepend=0) == 1) == answer
