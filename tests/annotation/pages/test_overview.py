import html
import re

import pytest
from django.urls import reverse

from annotation.listening.kinds.base import KINDS
from annotation.listening.setup.lifecycle import create_test, open_test
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.reports.helpers import store_error_rates
from tests.factories import make_study

pytestmark = pytest.mark.django_db


def clip_links(page):
    """Each link to clips, by its text."""
    found = re.findall(r'<a class="hear" href="(.*?)".*?>(?:<strong>)?(.*?)<', page.text)
    return [(html.unescape(text), html.unescape(url)) for url, text in found]


def heard(client, url):
    """The ids of the Listen page's items and the names of its systems, in order."""
    page = client.get(url)
    assert not page.context["form"].errors
    return [item.id_in_set for item, _ in page.context["rows"]], [
        s.name for s in page.context["form"].columns
    ]


def test_each_set_opens_on_its_own_verdict_and_leaderboard(admin_client, two_sets):
    english, mandarin = admin_client.get(two_sets.get_absolute_url()).context["boards"]
    assert english.verdict[0] == "On MOS, good is the best system: it is reliably better than fair and poor."
    assert [figure.heading for figure in english.rows[0].figures] == ["MOS ↑", "WER (%) ↓", "CER (%) ↓"]
    # Half of the raters take a point off one item in four. `poor` loses 5 of 8 words on two items in four.
    assert [(row.system, *(figure.cell.value for figure in row.figures[:2])) for row in english.rows] == [
        ("good", 4.875, 0),
        ("fair", 3.875, 0),
        ("poor", 1.875, 31.25),
    ]
    assert [figure.heading for figure in mandarin.rows[0].figures] == ["MOS ↑", "CER (%) ↓"]
    assert (english.test, mandarin.test) == tuple(two_sets.tests.order_by("pk").values_list("pk", flat=True))


def test_a_joint_rankings_intervals_are_not_cut_to_the_scale_of_a_preference(admin_client):
    study = make_study(systems=("good", "fair", "poor"), items=6, seconds=0.05)
    test = make_open_test(study, kind="preference", target=3, seed=7)
    for upset in ("utt0", "utt1", "utt2"):
        order = {upset: ["good", "fair", "poor"]}
        rate(
            test,
            lambda one, _, order=order: (
                1 + order.get(one.item.key, ["poor", "fair", "good"]).index(one.system.name)
            ),
        )
    [board] = admin_client.get(study.get_absolute_url()).context["boards"]
    best, _, worst = (row.figures[0].cell for row in board.rows)
    assert worst.low < worst.value < 0 < best.value < best.high and best.high > 1


def test_every_figure_leads_to_its_clips(admin_client, two_sets):
    def links(name, **query):
        return clip_links(admin_client.get(reverse(name, args=[two_sets.slug]), query))

    worst_first = ["utt2", "utt3", "utt0", "utt1"], ["poor", "fair", "good"]
    for page in ("study", "report"):
        assert heard(admin_client, dict(links(page, set="test-en"))["31.25"]) == worst_first
    for _, url in [*links("study"), *links("report"), *links("report", test="none")]:
        assert heard(admin_client, url)[0]
    group = dict(links("breakdown", set="test-zh", by="tag"))["难过"]
    assert sorted(heard(admin_client, group)[0]) == ["utt5", "utt7"]
    gate = dict(links("compare", new="poor", against="good", **{"margin:cer": 1}))
    assert heard(admin_client, gate["utt7"]) == (["utt7"], ["poor", "good", "fair"])


def test_the_chosen_set_and_test_stay_chosen_across_pages_that_have_no_use_for_them(admin_client, two_sets):
    test = two_sets.tests.get(name="普通话")
    admin_client.get(two_sets.get_absolute_url(), {"set": "test-zh", "test": test.pk})
    page = admin_client.get(reverse("members", args=[two_sets.slug])).text
    assert f'/listen/?test={test.pk}&amp;set=test-zh">Listen' in page
    # The test does not play the other set, whose report is then of its own test.
    report = admin_client.get(reverse("report", args=[two_sets.slug]), {"set": "test-en", "test": test.pk})
    assert report.context["document"].findings.title == "English MOS"


def test_an_unfinished_study_says_what_comes_next(admin_client):
    empty, study = make_study("Empty", systems=(), items=0), make_study(seconds=0.05)
    assert "Next: add audio" in admin_client.get(empty.get_absolute_url()).text
    assert "Next: ask listeners" in admin_client.get(study.get_absolute_url()).text
    test = create_test(study=study, name="First", kind="mos")
    assert "“First” is a draft" in admin_client.get(study.get_absolute_url()).text
    open_test(test, wait=True)
    assert "“First” is open for rating" in admin_client.get(study.get_absolute_url()).text


def test_scores_appear_as_they_come_with_their_caveats(admin_client):
    study = make_study(systems=["human", "alpha", "beta"], items=4, seconds=0.05)
    store_error_rates(study, "wer", {"human": [0] * 4, "alpha": [10, 20, None]})
    [board] = admin_client.get(study.get_absolute_url()).context["boards"]
    cells = [(row.system, row.is_reference, row.figures[0].cell.text) for row in board.rows]
    assert cells == [("human", True, "0.00"), ("alpha", False, "15.00†"), ("beta", False, "–")]
    assert board.verdict == ["On WER, there are not yet two systems to compare."]
    assert "Provisional" in board.caveats[0] and "'alpha' has 1 failed output" in board.caveats[1]


@pytest.mark.parametrize("kind", ["cmos", "mushra", "preference", "comparative"])
def test_the_leaderboard_ranks_by_any_kind_of_test(admin_client, kind):
    study = make_study(systems=["a", "b", "c"], items=2, seconds=0.05)
    reference = study.systems.get(name="a") if KINDS[kind].hidden_reference else None
    test = make_open_test(study, kind=kind, reference_system=reference, target=4)
    for _ in range(4):
        rate(test, lambda output, question: {"a": 4, "b": 2, "c": 5}[output.system.name])
    [board] = admin_client.get(study.get_absolute_url()).context["boards"]
    assert next(row.system for row in board.rows if not row.is_reference) == "c"
    assert (board.worst_beside_best["of"], board.worst_beside_best["against"]) == ("b", "c")
