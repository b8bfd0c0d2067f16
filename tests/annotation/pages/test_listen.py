import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotation.listening.setup.lifecycle import close_test
from annotation.models import Output, Trial
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.reports.helpers import store_error_rates
from tests.factories import make_study

pytestmark = pytest.mark.django_db


def listen(client, study, **query):
    return client.get(reverse("listen", args=[study.slug]), query)


def numbers(page):
    return [int(item.key.rpartition("utt")[2]) for item, _ in page.context["rows"]]


@pytest.mark.parametrize(
    ("query", "expected"),
    [({"q": "LEVEL=1"}, [0, 1]), ({"tag": "level=1"}, [0]), ({"q": "难过"}, [2]), ({"q": "number 1"}, [1])],
)
def test_items_are_found_by_tag_and_text(admin_client, query, expected):
    study = make_study(seconds=0.05)
    for number, tag in enumerate(["level=1", "level=10", "情绪=难过"]):
        study.items.filter(key=f"utt{number}").update(tags=["other", tag])
    assert numbers(listen(admin_client, study, **query)) == expected


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"of": "alpha"}, [3, 1, 2, 0, 4]),  # what could not be scored, then the worst; the untried last
        ({"of": "alpha", "order": "best"}, [0, 2, 1, 3, 4]),
        ({"of": "alpha", "against": "beta", "order": "gap"}, [3, 2, 1, 0, 4]),
        ({"of": "beta", "against": "alpha", "order": "gap"}, [0, 1, 2, 3, 4]),
        ({}, [3, 1, 0, 2, 4]),
        ({"show": "failed"}, [3]),
    ],
)
def test_the_grid_sorts_by_a_metric_or_by_the_gap_between_two_systems(admin_client, query, expected):
    study = make_study(items=5, seconds=0.05)
    store_error_rates(study, "wer", {"alpha": [0, 50, 30, None], "beta": [40, 50, 0, 0, 10]})
    assert numbers(listen(admin_client, study, sort="wer", **query)) == expected


def test_a_choice_that_cannot_be_followed_is_named(admin_client):
    study = make_study(seconds=0.05)
    store_error_rates(study, "wer", {"alpha": [0]})
    assert "Sort by: this test set has no such choice" in listen(admin_client, study, sort="ss").text
    assert "To sort by a gap, choose" in listen(admin_client, study, sort="wer", order="gap").text


def test_clips_that_tie_at_no_error_are_no_disagreement(admin_client):
    study = make_study(items=12, seconds=0.05)
    # People dislike all of beta, which has no error, and like two clips of alpha that have many.
    test = make_open_test(study, kind="mos")
    rate(test, lambda output, question: 5 if output.system.name == "alpha" else 1)
    store_error_rates(study, "cer", {"alpha": [*[0] * 10, 40, 50], "beta": [0] * 12})
    assert set(numbers(listen(admin_client, study, sort="cer", order="disagree"))[:2]) == {8, 9}


def test_a_preference_is_a_share_and_counts_against_the_other_clip(admin_client):
    study = make_study(items=2, seconds=0.05)
    test = make_open_test(study, kind="preference")
    rate(
        test, lambda output, question: 5 if (output.system.name, output.item.key) != ("alpha", "utt1") else 1
    )
    page = listen(admin_client, study, sort="rating", of="alpha")
    _, cells = page.context["rows"][0]
    assert numbers(page) == [1, 0]
    assert [takes[0].ratings[0][2:] for _, takes in cells] == [("0.00", "lost (×1)"), ("1.00", "won (×1)")]


def test_each_set_has_its_own_ratings_errors_and_comments(admin_client, two_sets):
    page = listen(admin_client, two_sets, set="test-zh", sort="cer", of="poor")
    assert numbers(page) == [7, 4, 5, 6]
    assert "<del>沿</del> <ins>眼</ins>" in page.text
    item, cells = page.context["rows"][0]
    assert [(system.name, takes[0].ratings[0].value) for system, takes in cells] == [
        ("poor", "2.00"),
        ("fair", "4.00"),
        ("good", "5.00"),
    ]
    Trial.objects.update(comment="<b>hiss</b>")
    own = admin_client.get(reverse("item", args=[two_sets.slug, item.pk]), page.wsgi_request.GET)
    assert own.text.count("&lt;b&gt;hiss") == 3 * 4
    assert (own.context["previous"], own.context["following"]) == (None, page.context["rows"][1][0].pk)


def test_a_researcher_hears_only_the_items_of_no_open_test(client, django_user_model):
    study = make_study(seconds=0.05)
    test = make_open_test(study, kind="mos")
    test.items.remove(study.items.get(key="utt2"))
    user = django_user_model.objects.create_user("reader")
    study.memberships.create(user=user, role="researcher")
    client.force_login(user)
    page = listen(client, study)
    assert numbers(page) == [2]
    assert not any(each.audio_id in page.text for each in Output.objects.exclude(item__key="utt2"))
    close_test(test)
    assert numbers(listen(client, study)) == [0, 1, 2]


def test_more_items_and_systems_take_no_more_queries(admin_client):
    def queries(study):
        with CaptureQueriesContext(connection) as made:
            assert listen(admin_client, study).status_code == 200
        return len(made)

    assert queries(make_study("Large", systems="abcdef", items=6, seconds=0.01)) == queries(make_study())
