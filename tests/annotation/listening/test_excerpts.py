"""Long outputs, made of one tone for each sentence, so that a clip's pitches say which sentences it holds."""

import numpy as np
import pytest

from annotation.audio_store import load_sound, store_sound
from annotation.listening.counted_ratings import headline_ratings
from annotation.listening.coverage import Coverage
from annotation.listening.excerpts import excerpts_note
from annotation.listening.setup.lifecycle import create_test, open_test
from annotation.models import Clip, Output, Recipe, Score, Trial
from autometrics.audio.sound import Sound
from tests.annotation.listening.helpers import (
    first_trial,
    honest_answers,
    listen,
    rate,
    seat_rater,
    send,
    stored_trial,
)
from tests.factories import make_study, tone

pytestmark = pytest.mark.django_db

RATE, PAUSE = 8000, 0.5
LINES = [f"This is sentence number {number:02}." for number in range(15)]
PASSAGE = " ".join(LINES)


def reading(seconds_each):
    """The sound, and each sentence's start and end. A sentence of no length is skipped."""
    parts, times = [], []
    for number, seconds in enumerate(seconds_each):
        start = sum(map(len, parts)) / RATE
        times.append([start, start + seconds] if seconds else None)
        if seconds:
            parts += [
                tone(200 + 100 * number, seconds, RATE).samples,
                np.zeros(int(PAUSE * RATE), np.float32),
            ]
    return Sound(np.concatenate(parts), RATE), times


def long_study(paces, *, items=3, timed=False, text=PASSAGE, **fields):
    study = make_study(systems=paces, items=items, seconds=0.1, **fields)
    study.items.update(text=text)
    recipe = Recipe.objects.create(metric="wer", language="en", settings={}, description="planted times")
    for system in study.systems.all():
        sound, times = reading(paces[system.name])
        system.outputs.update(audio=store_sound(sound))
        for output in system.outputs.all() if timed else ():
            Score.objects.create(output=output, recipe=recipe, value=0, details={"sentence_times": times})
    return study


def opened(study, **fields):
    open_test(test := create_test(study=study, name="Long", **fields), wait=True)
    return test


def sentences_in(clip):
    """The seconds of each."""
    samples = load_sound(clip.audio_id).samples
    frames = samples[: len(samples) // 400 * 400].reshape(-1, 400)
    pitches = np.abs(np.fft.rfft(frames[frames.std(axis=1) > 0.01])).argmax(axis=1) * 20
    numbers, counts = np.unique(np.round((pitches - 200) / 100), return_counts=True)
    return {int(number): count / 20 for number, count in zip(numbers, counts, strict=True)}


def excerpts_of(test):
    found = {}
    for clip in test.clips.filter(variant="plain").order_by("item", "excerpt", "output"):
        found.setdefault((clip.item_id, clip.excerpt), []).append(clip)
    return found


def test_word_times_give_every_system_the_same_sentences_from_the_start_middle_and_end(client):
    uneven = [2] * 7 + [8] * 8
    test = opened(long_study({"even": [5] * 15, "uneven": uneven}, items=12, timed=True))
    middles = []
    for even, other in excerpts_of(test).values():
        heard = sentences_in(other)
        assert list(sentences_in(even)) == list(heard) == list(range(*even.cut["sentences"]))
        assert list(heard.values()) == pytest.approx([uneven[number] for number in heard], abs=0.11)
        assert 15 < (even.audio.seconds + other.audio.seconds) / 2 < 40
        middles.append(sum(even.cut["seconds"]) / 2 / 82.5)
    assert np.histogram(middles, [0, 0.4, 0.7, 1])[0].tolist() == [4, 4, 4]
    assert "same sentences in every system" in excerpts_note(test)
    page = first_trial(client, seat_rater(opened(test.study, training=False, volume_step=False)).rater)
    clip = Clip.objects.get(pk=stored_trial(page).stimuli[0]["clip"])
    assert (page["text"], page["excerpt"]) == (" ".join(LINES[n] for n in sentences_in(clip)), "exact")


def test_with_no_word_times_clips_are_cut_at_pauses_and_everyone_is_told(client, admin_client):
    test = opened(long_study({"quick": [3.5] * 15, "slow": [4.5] * 15}), training=False, volume_step=False)
    for quick, slow in excerpts_of(test).values():
        assert list(sentences_in(quick)) == list(sentences_in(slow))
        assert list(sentences_in(slow).values()) == pytest.approx([4.5] * len(sentences_in(slow)), abs=0.11)
    assert "cut at pauses at the same share" in admin_client.get(test.get_absolute_url()).text
    assert first_trial(client, seat_rater(test).rater)["excerpt"] == "rough"


def test_a_system_that_stops_early_is_still_heard():
    test = opened(long_study({"a": [4] * 15, "b": [4] * 15, "cut": [4] * 3 + [0] * 12}, timed=True))
    assert all(4 < clip.audio.seconds <= 60 for clip in test.clips.filter(variant="plain"))


def test_one_system_that_loops_does_not_make_a_sentence_long():
    assert excerpts_note(opened(long_study({"fine": [4], "looping": [4] * 15}, items=1))) == ""


@pytest.mark.parametrize(
    ("kind", "systems", "items", "whole"),
    [
        ("cmos", 2, 10, False),
        ("cmos", 2, 2, False),
        ("mos", 2, 3, False),
        ("mushra", 4, 6, False),
        ("cmos", 2, 10, True),
    ],
)
def test_at_least_half_of_a_raters_listening_is_scored(kind, systems, items, whole):
    study = long_study(dict.fromkeys("abcd"[:systems], [3.5] * 15), items=items)
    reference = study.systems.first() if kind == "mushra" else None
    test = opened(study, kind=kind, whole_clips=whole, target=1, reference_system=reference)
    trials = Trial.objects.filter(sitting__rater=rate(test))
    assert sum(t.seconds for t in trials if t.purpose == "scored") >= sum(t.seconds for t in trials) / 2
    seconds = {purpose: [] for purpose in Trial.Purpose}
    for trial in trials:
        seconds[trial.purpose] += [Clip.objects.get(pk=each["clip"]).audio.seconds for each in trial.stimuli]
    assert max(seconds["volume"] + seconds["training"]) < 7
    assert {round(each) for each in seconds["attention"]} <= {round(each) for each in seconds["scored"]}
    assert (min(seconds["scored"]) == 60) == whole
    assert not Coverage(test).provisional


def test_the_excerpts_of_an_item_are_rated_as_that_one_item():
    test = opened(long_study({"a": [3.5] * 15, "b": [3.5] * 15}, items=2), kind="preference", target=1)
    rater = rate(test)
    assert (
        Trial.objects.filter(sitting__rater=rater, purpose="scored").count() == Coverage(test).collected == 6
    )
    assert len(headline_ratings(test).item_names) == 2 == Output.objects.count() / 2


def test_an_excerpt_of_a_dialogue_shows_its_turns_and_marks_keep_their_place_in_the_script(client, clock):
    script = "".join(
        f"[S{1 + number // 2 % 2}]" * (number % 2 == 0) + f"{line} " for number, line in enumerate(LINES)
    )
    study = long_study({"a": [4] * 15}, items=3, timed=True, text=script)
    sitting = seat_rater(opened(study, kind="mos", training=False, volume_step=False, allow_marks=True))
    page = first_trial(client, sitting.rater)
    while not stored_trial(page).cut["sentences"][0]:
        listen(client, clock, page)
        page = send(client, page).json()["next"]
    first, last = stored_trial(page).cut["sentences"]
    assert (
        " ".join(turn["text"] for turn in page["script"])
        == " ".join(LINES[first:last])
        == " ".join(page["words"])
    )
    assert page["script"][0]["speaker"] == 1 + first // 2 % 2 != page["script"][1]["speaker"]
    listen(client, clock, page)
    send(client, page, honest_answers(stored_trial(page)) | {"marks": [{"words": [4]}]})
    (mark,) = stored_trial(page).marks
    assert (mark["places"], mark["words"]) == ([5 * first + 4], [f"{first:02}."])
