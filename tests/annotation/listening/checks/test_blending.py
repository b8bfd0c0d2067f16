from collections import Counter
from random import Random

import pytest

from annotation.audio_store import store_sound
from annotation.listening.kinds.base import KINDS
from annotation.listening.planning.plans import Playable, Pool, plan_trials
from annotation.listening.planning.workload import Pace
from annotation.models import Clip, Output, Trial
from tests.annotation.listening.helpers import make_open_test, seat_rater, with_attention_checks
from tests.factories import make_study, tone

pytestmark = pytest.mark.django_db


def test_attention_checks_do_not_keep_to_the_few_sentences_that_are_long_enough_to_hide_one():
    study = make_study(systems="abcd", items=12)
    for output in Output.objects.filter(item__key__in=["utt0", "utt1"]):
        Output.objects.filter(pk=output.pk).update(audio=store_sound(tone(200 + output.pk, seconds=6)))
    test = make_open_test(study, seed=1)
    checked = [
        list(seat_rater(test).trials.filter(purpose="attention").values_list("item", flat=True))
        for _ in range(10)
    ]
    assert all(len(set(items)) == len(items) == 4 for items in checked)
    assert len({item for items in checked for item in items}) > 6


def planned_sittings(kind, systems, items):
    clips = [
        Playable(100 * item + system, item, system, 4.0) for item in range(items) for system in range(systems)
    ]
    cuts = [Playable(-1, item, (item + n) % systems, 4.0, n) for item in range(items) for n in range(1, 6)]
    pool = Pool.of(clips, target=15, pace=Pace(1, 60, KINDS[kind]))
    for seed in range(100):
        rng = Random(seed)
        scored = plan_trials(pool, rated=set(), rng=rng)
        yield with_attention_checks(scored, cut_clips=cuts, pool=pool, rng=rng)


@pytest.mark.parametrize(("kind", "systems", "items"), [("cmos", 2, 30), ("cmos", 4, 12), ("mos", 3, 10)])
def test_a_sentence_heard_before_is_a_check_about_as_often_as_a_new_one(kind, systems, items):
    pages, checks = Counter(), Counter()
    for sitting in planned_sittings(kind, systems, items):
        for place, trial in enumerate(sitting):
            heard = trial.item in {earlier.item for earlier in sitting[:place]}
            pages[heard] += 1
            checks[heard] += trial.purpose == "attention"
    assert checks[True] / pages[True] == pytest.approx(checks[False] / pages[False], abs=0.05)


def test_each_half_of_a_sitting_is_checked_and_no_page_after_a_check_is_safe():
    gaps = set()
    for sitting in planned_sittings("cmos", 2, 40):
        places = [place for place, trial in enumerate(sitting) if trial.purpose == "attention"]
        assert places[0] <= 22 <= places[3]
        gaps |= {places[1] - places[0], places[3] - places[2]}
    assert gaps >= set(range(1, 16))


def test_every_item_of_a_large_test_can_be_a_check():
    test = make_open_test(make_study(systems="a", items=35, seconds=0.2, language="de"))
    assert len(set(test.clips.filter(variant="attention").values_list("item", flat=True))) == 35


def make_mushra():
    study = make_study(items=3)
    reference = study.systems.first()
    # The longest clips are the best at hiding an instruction.
    reference.outputs.update(audio=store_sound(tone(seconds=6)))
    return make_open_test(study, kind="mushra", reference_system=reference)


def test_no_check_is_cut_from_the_hidden_reference():
    test = make_mushra()
    assert set(test.clips.filter(variant="attention").values_list("output__system__name", flat=True)) == {
        "beta"
    }


def test_cuts_of_the_hidden_reference_that_an_open_test_has_are_not_used():
    test = make_mushra()
    unfair = {
        test.clips.create(variant="attention", answer=answer, output=c.output, item=c.item, audio=c.audio).pk
        for c in Clip.objects.filter(variant="plain", output__system=test.reference_system)
        for answer in (20, 40, 60, 80, 100)
    }
    for _ in range(3):
        seat_rater(test)
    checks = Trial.objects.filter(purpose="attention")
    assert len(checks) == 12
    assert not unfair & {stimulus["clip"] for trial in checks for stimulus in trial.stimuli}
