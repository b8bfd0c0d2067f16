import pytest
from django.urls import reverse

from annotation.listening.coverage import Coverage
from annotation.listening.setup.forms import LinksForm
from annotation.listening.setup.lifecycle import copy_test, create_test, open_test
from annotation.listening.sitting.joining import admit
from annotation.models import Audio, Job, Rating
from autometrics.errors import InputError
from tests.annotation.listening.helpers import make_open_test, rate
from tests.factories import make_study

FORM = {
    "name": "T",
    "kind": "cmos",
    "mode": "all",
    "design": "full",
    "target": 4,
    "sitting_minutes": 20,
    "seed": 1,
}


@pytest.fixture
def study(db):
    return make_study()


def filled(study, **changes):
    return FORM | {"systems": [system.pk for system in study.systems.all()]} | changes


def lengthen(seconds, **outputs):
    Audio.objects.filter(**outputs).update(seconds=seconds)


def test_a_draft_of_whole_ten_minute_clips_is_refused_with_the_cause(admin_client, study):
    lengthen(600)
    for name in ("test_estimate", "new_test"):
        page = admin_client.post(reverse(name, args=[study.slug]), filled(study, whole_clips=True)).text
        assert "far over the limit of 20" in page and "lasts 600 seconds" in page
    assert not study.tests.exists()
    assert (
        "matched excerpts"
        in admin_client.post(reverse("test_estimate", args=[study.slug]), filled(study)).text
    )


def test_one_very_long_item_among_short_ones_is_refused_before_anything_is_rendered(db):
    study = make_study(items=40, seconds=0.05)
    draft = create_test(study=study, name="Made before the import", whole_clips=True)
    lengthen(1200, pk__in=study.items.get(key="utt7").outputs.values("audio"))
    with pytest.raises(InputError, match="of the item 'utt7'"):
        open_test(draft)
    assert (draft.status, Job.objects.count()) == ("draft", 0)


def test_minute_long_clips_are_allowed(study):
    lengthen(60)
    assert create_test(study=study, name="Long form").pk


def test_the_open_link_admits_half_as_many_again_as_the_plan_needs(admin_client, study):
    assert (
        "will admit 6" in admin_client.post(reverse("test_estimate", args=[study.slug]), filled(study)).text
    )
    test = make_open_test(study, target=4)
    assert sum(admit(test) is not None for _ in range(20)) == 6
    assert copy_test(test).open_link_cap is None


def test_the_cap_counts_each_of_a_raters_sittings(study):
    # A page takes a minute and a half, so 13 hold the checks and only one of the 3 items.
    draft = create_test(study=study, name="Three sittings", target=4, sitting_minutes=13, training=False)
    lengthen(40)
    open_test(draft, wait=True)
    assert draft.open_link_cap == 18


def test_a_cap_set_in_the_draft_stands(admin_client, study):
    admin_client.post(reverse("new_test", args=[study.slug]), filled(study, open_link_cap=50))
    open_test(test := study.tests.get(), wait=True)
    assert test.open_link_cap == copy_test(test).open_link_cap == 50


def test_a_retired_system_is_offered_only_by_a_draft_that_has_it(admin_client, study):
    draft = create_test(study=study, name="Earlier")
    study.systems.filter(name="beta").update(retired=True)
    assert "beta" not in admin_client.get(reverse("new_test", args=[study.slug])).text
    assert "beta" in admin_client.get(reverse("edit_test", args=[study.slug, draft.pk])).text


def test_deleting_a_draft_asks_first(admin_client, study):
    draft = create_test(study=study, name="Mine")
    ask, act = (reverse("test_delete", args=[study.slug, draft.pk]), f"{draft.get_absolute_url()}do/delete/")
    page = admin_client.get(draft.get_absolute_url()).text
    assert ask in page and act not in page
    assert act in admin_client.get(ask).text and study.tests.exists()


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("Ann, Bo, Cy", ["Ann", "Bo", "Cy"]),
        ("Ann; Bo,\r\nCy,", ["Ann", "Bo", "Cy"]),
        ("Ann,\nBo,", ["Ann", "Bo"]),
        ("小王、小李，小张", ["小王", "小李", "小张"]),
        ("Lee, Ann\nKim, Bo", ["Lee, Ann", "Kim, Bo"]),
    ],
)
def test_names_for_links_are_read_as_people_type_them(typed, names):
    form = LinksForm({"names": typed})
    assert form.is_valid() and form.cleaned_data["names"] == names


@pytest.mark.parametrize(
    ("systems", "baseline", "pairs"), [("ab", False, 3), ("abc", False, 6), ("abcd", True, 9)]
)
def test_a_comparative_tests_progress_counts_each_answer_once(db, clock, systems, baseline, pairs):
    study = make_study(systems=systems)
    test = make_open_test(
        study, kind="comparative", target=2, baseline=study.systems.first() if baseline else None
    )
    seen = []
    for _ in range(3):
        rate(test, lambda output, question: 1)
        reached = Coverage(test)
        seen.append((reached.collected, reached.needed, reached.surplus))
    assert seen == [(pairs, 2 * pairs, 0), (2 * pairs, 2 * pairs, 0), (2 * pairs, 2 * pairs, pairs)]
    assert Rating.objects.filter(trial__purpose="scored", counted=True).count() == 3 * pairs
