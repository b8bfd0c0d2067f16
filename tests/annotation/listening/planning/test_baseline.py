from collections import Counter

import pytest

from annotation.listening.coverage import Coverage, outputs_of
from annotation.listening.planning.pairing import planned_pairs
from annotation.listening.pool import workload_of
from annotation.listening.setup.forms import TestForm as DraftForm
from annotation.listening.setup.lifecycle import copy_test, create_test
from annotation.models import Clip, Output, Rating, Trial
from autometrics.errors import InputError
from tests.annotation.listening.helpers import make_open_test, rate
from tests.factories import make_study

SYSTEMS = ("a", "b", "old", "z")


def shown(test, **which):
    """The systems on each page, left then right."""
    system_of = dict(Clip.objects.filter(test=test).values_list("pk", "output__system__name"))
    trials = Trial.objects.filter(sitting__rater__test=test, **which)
    return [tuple(system_of[each["clip"]] for each in trial.stimuli) for trial in trials]


def test_a_baseline_leaves_one_comparison_for_each_other_system():
    assert planned_pairs("abc", "b") == [("a", "b"), ("c", "b")]
    assert planned_pairs("abc", None) == [("a", "b"), ("a", "c"), ("b", "c")]


@pytest.mark.parametrize("kind", ["cmos", "comparative", "preference"])
def test_every_page_holds_the_baseline_and_sides_are_even(db, kind):
    study = make_study(systems=SYSTEMS, items=3)
    options = {"training": True, "gold_checks": True, "repeats": True}
    test = make_open_test(study, kind=kind, target=2, baseline=study.systems.get(name="old"), **options)
    for _ in range(2):
        rate(test)
    assert not Coverage(test).provisional
    assert all("old" in page for page in shown(test))
    sides = {page: 3 for other in "abz" for page in [(other, "old"), ("old", other)]}
    assert Counter(shown(test, purpose="scored")) == sides
    assert workload_of(test, outputs_of(test)).trials == 9
    pairs = planned_pairs(test.systems.all(), test.baseline)
    assert [(a.name, b.name) for a, b in pairs] == [(name, "old") for name in "abz"]
    # Scored alone, the baseline counts once for each rater and item; an answer about a pair always counts.
    counted = Rating.objects.filter(counted=True, question=test.questions[0]["key"])
    assert counted.count() == 2 * 3 * (4 if kind == "cmos" else 3)
    assert copy_test(test).baseline == test.baseline


def test_an_item_too_long_for_one_sitting_is_finished_in_the_next(db):
    study = make_study(systems=[f"s{n}" for n in range(10)], items=1, seconds=2)
    baseline = study.systems.get(name="s4")
    test = make_open_test(study, kind="comparative", target=1, sitting_minutes=3, baseline=baseline)
    assert rate(test).sittings.count() > 1
    assert sorted(name for page in shown(test, purpose="scored") for name in page if name != "s4") == [
        f"s{n}" for n in range(10) if n != 4
    ]
    assert all("s4" in page for page in shown(test))


def test_only_items_that_the_baseline_shares_are_played(db):
    study = make_study(systems=("a", "b", "old"), items=3)
    Output.objects.filter(system__name="old", item__key="utt0").delete()
    Output.objects.filter(system__name__in="ab", item__key="utt1").delete()
    test = create_test(study=study, name="T", baseline=study.systems.get(name="old"))
    assert [item.key for item in test.items.all()] == ["utt2"]


@pytest.mark.parametrize(
    ("kind", "chosen", "message"),
    [
        ("mos", SYSTEMS, "two systems on a page"),
        ("cmos", ("a", "b"), "must be one of the chosen"),
        ("preference", ("old",), "at least one system to compare"),
    ],
)
def test_a_baseline_that_cannot_work_is_refused(db, kind, chosen, message):
    study = make_study(systems=SYSTEMS, items=1)
    systems, old = list(study.systems.filter(name__in=chosen)), study.systems.get(name="old")
    with pytest.raises(InputError, match=message):
        create_test(study=study, name="T", kind=kind, systems=systems, baseline=old)


def test_a_draft_that_changes_to_single_clips_loses_its_baseline(db):
    study = make_study(systems=SYSTEMS, items=1)
    test = create_test(study=study, name="T", baseline=study.systems.get(name="old"))
    data = {name: value for name, value in DraftForm(instance=test).initial.items() if name != "baseline"}
    form = DraftForm(data | {"kind": "mos"}, instance=test)
    assert form.is_valid(), form.errors
    assert form.save_draft().baseline is None
