"""Every kind of test and every check, through the rules that raters meet."""

import io

import numpy as np
import pytest
import soundfile

from annotation.audio_store import load_sound, store_sound
from annotation.listening.checks.gold import degraded
from annotation.listening.checks.screening import headphone_tones
from annotation.listening.counted_ratings import rater_tally
from annotation.listening.coverage import Coverage
from annotation.listening.kinds.base import KINDS
from annotation.listening.setup.lifecycle import copy_test, create_test, open_test
from annotation.listening.setup.rendering import low_passed
from annotation.listening.simulation import simulated_answers
from annotation.models import Clip, Rating, Trial, Turn
from autometrics.audio.sound import Sound
from autometrics.errors import InputError
from tests.annotation.listening.helpers import (
    first_trial,
    listen,
    make_open_test,
    rate,
    seat_rater,
    send,
    stored_trial,
)
from tests.factories import make_study, tone

pytestmark = pytest.mark.django_db

NOISE = np.random.default_rng(1).normal(0, 0.1, 24000).astype(np.float32)
EVERYTHING = dict.fromkeys(["volume_step", "headphone_check", "training", "gold_checks", "repeats"], True)


def open_kind(kind, **fields):
    study = make_study(systems=("alpha", "beta", "gamma"), items=2, prompts=True, seconds=0.1)
    reference = study.systems.first() if KINDS[kind].plays_reference_system else None
    fields["baseline"] = study.systems.first() if kind == "abx" else None
    return make_open_test(study, kind=kind, reference_system=reference, **fields)


def opinion(output, question):
    return {"alpha": 4, "beta": 3, "gamma": 2}[output.system.name]


def sit(client, clock, test, change=lambda trial, answers: answers):
    sitting = seat_rater(test)
    payload = first_trial(client, sitting.rater)
    while payload:
        listen(client, clock, payload)
        trial = stored_trial(payload)
        payload = send(client, payload, change(trial, simulated_answers(trial, opinion))).json()["next"]
    sitting.refresh_from_db()
    sitting.rater.refresh_from_db()
    return sitting


@pytest.mark.parametrize("kind", KINDS)
def test_an_attentive_rater_passes_every_check_and_only_scored_trials_count(client, clock, kind):
    test = open_kind(kind, target=1, **EVERYTHING)
    sitting = sit(client, clock, test)
    assert (sitting.checks_passed, sitting.checks_failed) == (
        {"preference": 6, "choice": 6, "xab": 7, "abx": 7}.get(kind, 5),
        0,
    )
    absent = {"dictation", "gold"} if kind == "choice" else {"dictation"}
    assert set(Trial.objects.values_list("purpose", flat=True)) == set(Trial.Purpose) - absent
    assert set(Rating.objects.filter(counted=True).values_list("trial__purpose", flat=True)) == {"scored"}
    assert len({len(t.stimuli) for t in Trial.objects.exclude(item=None)}) == 1
    assert not Coverage(test).provisional


@pytest.mark.parametrize("kind", [key for key, kind in KINDS.items() if not kind.answers])
def test_a_constant_rater_fails_gold_and_is_excluded(client, clock, kind):
    middle = (KINDS[kind].low + KINDS[kind].high) // 2
    sitting = sit(client, clock, open_kind(kind, gold_checks=True), lambda t, a: dict.fromkeys(a, middle))
    assert sitting.exclusion
    assert list(Trial.objects.filter(purpose="gold").exclude(passed=None).values_list("passed")) == [(False,)]


def test_gold_is_not_marked_when_its_source_is_itself_at_the_bottom():
    rate(open_kind("cmos", gold_checks=True), lambda output, question: 1)
    assert Trial.objects.get(purpose="gold").passed is None


def test_a_repeat_swaps_the_sides_of_an_earlier_trial():
    seat_rater(open_kind("cmos", repeats=True))
    repeat = Trial.objects.get(purpose="repeat")
    earlier = Trial.objects.filter(purpose="scored", position__lt=repeat.position)
    assert [s["clip"] for s in repeat.stimuli[::-1]] in [[s["clip"] for s in t.stimuli] for t in earlier]


def test_training_lets_the_rater_hear_every_system():
    seat_rater(open_kind("mos", training=True))
    clips = [trial.stimuli[0]["clip"] for trial in Trial.objects.filter(purpose="training")]
    assert len(clips) == 5
    assert Clip.objects.filter(pk__in=clips).values("output__system").distinct().count() == 3


@pytest.mark.parametrize(("wrong", "turned_away"), [(1, False), (2, True)])
def test_headphones_need_five_of_six(client, clock, wrong, turned_away):
    def change(trial, answers):
        return {"softest": answers["softest"] % 3 + 1} if trial.position < wrong else answers

    sitting = sit(client, clock, open_kind("cmos", headphone_check=True), change)
    assert (sitting.rater.turned_away, sitting.answered == 6, sitting.checks_failed) == (
        turned_away,
        turned_away,
        0,
    )


def test_over_loudspeakers_the_wrong_tone_is_the_softest():
    for softest, wav in headphone_tones(8000):
        stereo, rate = soundfile.read(io.BytesIO(wav))
        tones = [stereo[start : start + rate] for start in (0, 12000, 24000)]
        in_one_ear = [20 * np.log10(np.std(tone[:, 0])) for tone in tones]
        assert max(in_one_ear) - in_one_ear[softest - 1] == pytest.approx(6, abs=0.01)
        assert np.argmin([np.std(tone.sum(axis=1)) for tone in tones]) != softest - 1


@pytest.mark.parametrize(
    ("typed", "passed"), [("我们 3 点在车站见面。", True), ("我門三点在车站见面", True), ("你好", False)]
)
def test_a_dictation_is_marked_by_error_rate(client, clock, typed, passed):
    test = create_test(study=make_study(language="zh", seconds=0.1), name="t")
    test.recordings.create(audio=store_sound(tone()), text="我们三点在车站见面")
    open_test(test, wait=True)
    sitting = sit(client, clock, test, lambda t, a: {"comment": typed} if t.purpose == "dictation" else a)
    assert sitting.rater.turned_away != passed
    assert rater_tally(test).reasons == ({} if passed else {"Failed the dictation": 1})


def test_uploaded_instructions_replace_the_beeps():
    test = create_test(study=make_study(language="zh", seconds=0.1), name="t")
    for answer in range(1, 6):
        test.recordings.create(audio=store_sound(tone(1000 * answer)), answer=answer)
    open_test(test, wait=True)
    for clip in test.clips.filter(variant="attention"):
        sound = load_sound(clip.audio_id)
        assert np.abs(np.fft.rfft(sound.samples, sound.rate)).argmax() == 1000 * clip.answer


def test_spoken_turns_and_the_reference_must_be_heard(client, clock):
    study = make_study(items=1, prompts=True)
    Turn.objects.create(item=study.items.get(), position=0, audio=store_sound(tone(seconds=2)))
    payload = first_trial(client, seat_rater(make_open_test(study, kind="similarity")).rater)
    assert stored_trial(payload).seconds == 3
    listen(client, clock, {**payload, "turns": []})
    assert send(client, payload).status_code == 409
    listen(client, clock, payload)
    assert send(client, payload).status_code == 200


def test_the_anchor_keeps_3500_hertz_and_loses_4200():
    def gain(hertz):
        sound = tone(hertz, 1, 24000)
        return 20 * np.log10(low_passed(sound).samples[500:-500].std() / sound.samples.std())

    assert gain(3500) == pytest.approx(0, abs=0.1)
    assert gain(4200) < -50


def test_the_second_anchor_keeps_7000_hertz_and_is_on_every_page():
    study = make_study(items=1)
    study.systems.first().outputs.update(audio=store_sound(Sound(NOISE, 24000)))
    test = make_open_test(study, kind="mushra", reference_system=study.systems.first(), mid_anchor=True)

    def gain(variant, hertz):
        clips = test.clips.filter(output__system=test.reference_system)
        levels = [
            np.abs(np.fft.rfft(load_sound(clips.get(variant=v).audio_id).samples)) for v in (variant, "plain")
        ]
        return 20 * np.log10(np.divide(*(level[hertz - 100 : hertz].mean() for level in levels)))

    assert gain("mid_anchor", 7000) == pytest.approx(0, abs=0.1) and gain("mid_anchor", 8000) < -40
    assert gain("anchor", 7000) < -40
    assert {len(trial.stimuli) for trial in seat_rater(test).trials.all()} == {4}


def test_the_hidden_reference_is_not_the_references_bytes():
    test = open_kind("mushra")
    assert test.clips.values("audio").distinct().count() == test.clips.count()


def test_a_degraded_copy_keeps_its_length_and_little_of_its_sound():
    clip = tone(seconds=1)
    spoiled = degraded(clip, 1)
    assert len(spoiled.samples) == len(clip.samples)
    assert abs(np.corrcoef(spoiled.samples, clip.samples)[0, 1]) < 0.1


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("similarity", "speaker prompt"),
        ("preference", "two of the chosen"),
        ("mushra", "reference"),
        ("dmos", "reference"),
        ("xab", "speaker prompt"),
        ("abx", "two of the chosen"),
    ],
)
def test_a_kind_that_cannot_be_played_says_why(kind, cause):
    with pytest.raises(InputError, match=cause):
        create_test(study=make_study(systems=["alone"]), name="t", kind=kind)


def test_spread_puts_the_same_effort_over_more_items():
    test = make_open_test(make_study(items=10, seconds=0.05), design="spread", items_per_rater=2)
    for _ in range(15):
        assert Coverage(test).provisional
        assert rate(test).sittings.get().trials.filter(purpose="scored").count() == 2
    result = Coverage(test)
    assert (result.provisional, result.fewest, result.fewest_on_a_system) == (False, 3, 15)


def test_a_long_sitting_offers_a_break():
    seat_rater(make_open_test(make_study(items=55, seconds=0.05, language="de")))
    assert list(Trial.objects.filter(after_break=True).values_list("position", flat=True)) == [30]


def test_a_copy_is_a_draft_with_its_own_link():
    test = open_kind("mushra", allow_comments=True)
    copy = copy_test(test)
    assert (copy.status, copy.kind, copy.allow_comments, copy.items.count()) == ("draft", "mushra", True, 2)
    assert copy.open_link_token != test.open_link_token
    assert not copy.clips.exists()
