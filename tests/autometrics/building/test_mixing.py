"""Each part is a tone of its own pitch, so that the spectrum tells them apart."""

import random

import numpy as np
import pytest

from autometrics.audio.sound import Sound, decode
from autometrics.building.mixing import make_clip
from autometrics.errors import InputError

SPEECH, LABELLED, QUESTION = 300, 1200, 3000


@pytest.fixture
def mix(tone):
    def run(placing, *, speech=4, labelled=1, snr=10, seed=0, level=0.2):
        clip, made = make_clip(
            utterance=speech if isinstance(speech, Sound) else tone(SPEECH, speech, level),
            labelled=labelled if isinstance(labelled, Sound) else tone(LABELLED, labelled, 0.7, 44100),
            placing=placing,
            question=tone(QUESTION, 2, 0.9, 22050),
            snr=snr,
            chance=random.Random(seed),
        )
        return made, decode(clip.to_wav())

    return run


def energy(sound, hertz):
    spectrum = np.abs(np.fft.rfft(sound.samples.astype(float))) ** 2
    return spectrum[np.abs(np.fft.rfftfreq(len(sound.samples), 1 / sound.rate) - hertz) < 200].sum()


def heard(sound, hertz):
    """The start of each hundredth of a second in which the tone sounds."""
    frames = sound.samples[: len(sound.samples) // 240 * 240].reshape(-1, 240)
    strength = np.abs(np.fft.rfft(frames))[:, hertz // 100]
    return np.flatnonzero(strength > strength.max() / 2) / 100


@pytest.mark.parametrize("level", [0.02, 0.99])
@pytest.mark.parametrize("snr", [-10, 0, 7.5, 20])
@pytest.mark.parametrize(("placing", "seconds"), [("under", 4), ("over", 1)])
def test_the_written_file_has_the_ratio_asked_for_and_does_not_clip(mix, placing, seconds, snr, level):
    _, sound = mix(placing, snr=snr, level=level)
    measured = 10 * np.log10((energy(sound, SPEECH) / 4) / (energy(sound, LABELLED) / seconds))
    assert measured == pytest.approx(snr, abs=0.1)
    assert sound.rate == 24000
    assert sound.peak < 0.95


def test_silence_around_an_event_does_not_make_it_louder(mix, tone):
    _, sound = mix("over", labelled=Sound(np.pad(tone(LABELLED, 1).samples, 32000), 16000))
    assert 10 * np.log10(energy(sound, SPEECH) / 4 / energy(sound, LABELLED)) == pytest.approx(10, abs=0.1)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(("placing", "speech_seconds"), [("over", 27.5), ("between", 24.5)])
def test_only_the_utterance_is_cut_to_fit(mix, placing, speech_seconds, seed):
    made, sound = mix(placing, speech=40, labelled=3, seed=seed)
    assert sound.seconds == 30
    lengths = [len(heard(sound, hertz)) / 100 for hertz in (QUESTION, LABELLED, SPEECH)]
    assert lengths == pytest.approx([2, 3, speech_seconds], abs=0.03)
    assert made["trimmed_seconds"] == 40 - speech_seconds


def test_an_event_longer_than_the_utterance_is_kept_whole(mix):
    assert len(heard(mix("over", speech=1, labelled=5)[1], LABELLED)) == 500


def test_a_labelled_sound_that_cannot_fit_is_refused(mix):
    with pytest.raises(InputError, match=r"need 30\.5 s"):
        mix("under", labelled=28)


def test_a_vocal_sound_goes_into_a_pause(mix, tone):
    words = tone(SPEECH, 2).samples
    made, sound = mix("between", speech=Sound(np.concatenate([words, words[:9600] * 0, words]), 16000))
    assert 2 <= heard(sound, LABELLED)[0] - 2.5 * made["question_first"] <= 2.6


def test_the_seed_puts_the_question_on_either_side(mix):
    clips = [mix("over", seed=seed) for seed in range(8)]
    sides = [bool(heard(sound, QUESTION)[0] < heard(sound, SPEECH)[0]) for _, sound in clips]
    assert sides == [made["question_first"] for made, _ in clips]
    assert set(sides) == {True, False}
