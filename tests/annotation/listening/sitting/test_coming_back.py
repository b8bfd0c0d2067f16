"""What a rater finds who resends, rates more, withdraws and returns, or follows a broken link."""

import pytest
from django.test import Client
from django.urls import reverse

from annotation.listening.raters.exclusion import erase_rater
from annotation.listening.setup.lifecycle import close_test
from annotation.listening.simulation import answer_trial
from annotation.listening.sitting.joining import add_raters, first_languages
from annotation.listening.sitting.sittings import current_trial
from annotation.models import Rater
from tests.annotation.listening.browsing import link_to, make_test_of_kind
from tests.annotation.listening.helpers import (
    first_trial,
    honest_answers,
    listen,
    make_open_test,
    seat_rater,
    send,
    stored_trial,
)
from tests.factories import make_study

pytestmark = pytest.mark.django_db

PID = "5f1a9c77e0b1d2"


@pytest.mark.parametrize(
    ("change", "told"),
    [({}, False), ({"1.prosody": 5}, True), ({"comment": "Other"}, True), ({"0.prosody": None}, True)],
)
def test_a_resend_is_told_apart_from_other_answers_to_the_same_page(client, clock, change, told):
    page = first_trial(client, seat_rater(make_open_test(make_study(), allow_comments=True)).rater)
    listen(client, clock, page)
    # Persian is spelt with a joiner that does not print.
    answers = honest_answers(stored_trial(page)) | {"comment": "می\u200cشود\0"}
    assert "Already-Answered" not in send(client, page, answers)
    assert ("Already-Answered" in send(client, page, answers | change)) == told
    assert stored_trial(page).comment == "می\u200cشود"


def test_an_earned_code_stays_in_reach_during_a_further_sitting(client):
    sitting = seat_rater(make_open_test(make_study(items=8), sitting_minutes=3, target=1))
    rater, link = sitting.rater, sitting.rater.get_absolute_url()
    pages = [link, reverse("withdraw", args=[rater.token])]
    assert not any(rater.completion_code in client.get(page).text for page in pages)
    trial = current_trial(sitting)
    while trial:
        trial = answer_trial(trial, lambda output, question: 3)
    assert client.post(link, {"start": ""}, follow=True).context["trial"]["number"] == 1
    assert all(rater.completion_code in client.get(page).text for page in pages)
    close_test(rater.test)
    assert rater.completion_code in client.get(link).text


def join_and_withdraw(client, link, language):
    own_link = client.post(link, {"consent": "on"}).url
    client.post(own_link, {"language": language})
    client.post(f"{own_link}withdraw/", {"erase": ""})


@pytest.mark.parametrize("query", ["", f"?PROLIFIC_PID={PID}"])
def test_withdrawing_does_not_undo_being_turned_away(client, query):
    link = link_to(make_open_test(make_study(), turn_away_non_native=True)) + query
    assert "only so that you cannot join it again" in client.get(link).text
    join_and_withdraw(client, link, "de")
    returning = Client() if query else client
    page = returning.post(link, {"consent": "on"}, follow=True)
    assert "could not include you" in page.text
    returning.post(page.request["PATH_INFO"], {"language": "en"})
    (kept,) = Rater.objects.values()
    assert {name for name, value in kept.items() if value} == {
        *("id", "test_id", "number", "token", "created_at", "withdrawn", "turned_away"),
        *(["prolific_fingerprint"] if query else []),
    }
    assert PID not in repr(kept)


def test_someone_turned_away_on_a_personal_link_cannot_use_that_tests_open_link(client):
    study = make_study()
    test, other = (make_open_test(study, name, turn_away_non_native=True) for name in ("First", "Second"))
    own_link = add_raters(test, ["Ann"])[0].get_absolute_url()
    client.post(own_link, {"consent": "on"})
    refusal = client.post(own_link, {"language": "de"}, follow=True)
    assert test.open_link_token not in refusal.text + str(refusal.cookies)
    assert link_to(test).startswith(*{cookie["path"] for cookie in refusal.cookies.values()})
    assert client.post(link_to(test), {"consent": "on"}).url == own_link
    assert "first language?" in client.post(link_to(other), {"consent": "on"}, follow=True).text


def test_nothing_is_kept_to_know_any_other_rater_who_withdraws(client):
    link = link_to(make_open_test(make_study(), turn_away_non_native=True)) + f"?PROLIFIC_PID={PID}"
    join_and_withdraw(client, link, "en")
    assert Rater.objects.get().prolific_fingerprint == ""
    assert "first language?" in client.post(link, {"consent": "on"}, follow=True).text


def test_being_turned_away_by_one_test_leaves_nothing_that_matches_in_another(client):
    study = make_study()
    for name in ("First", "Second"):
        link = link_to(make_open_test(study, name, turn_away_non_native=True)) + f"?PROLIFIC_PID={PID}"
        client.post(client.post(link, {"consent": "on"}).url, {"language": "de"})
        erase_rater(Rater.objects.latest("pk"))
    assert len(set(Rater.objects.values_list("prolific_fingerprint", flat=True)) - {""}) == 2


@pytest.mark.parametrize("address", ["/join/0123/", "/rate/0123/", "/rate/0123/withdraw/", "/join/0123/，请"])
def test_a_dead_link_is_answered_in_both_languages(client, address):
    page = client.get(address)
    assert page.status_code == 404
    assert "This link does not work" in page.text
    assert "此链接无效" in page.text


@pytest.mark.parametrize(
    ("wanted", "written_in", "order"),
    [("zh", "zh", "ar pl de ru fr ko zh ja es en yue other"), ("mi", "en", "ml zh mi mr nan other")],
)
def test_languages_are_listed_by_pinyin_or_by_letters_without_accents(wanted, written_in, order):
    listed = [code for code, _ in first_languages(wanted, written_in=written_in)]
    assert [code for code in listed if code in order.split()] == order.split()


@pytest.mark.parametrize(
    ("kind", "language", "rule"),
    [
        ("mos", "de", "three beeps mean 3."),
        ("mushra", "de", "three beeps mean 60"),
        ("preference", "zh", "响两声就选第二个"),
        ("cmos", "en", "Give that answer on every question"),
    ],
)
def test_the_rule_of_the_attention_check_is_on_the_page_that_is_rated(client, kind, language, rule):
    rater = seat_rater(make_test_of_kind(kind, language=language)).rater
    page = client.get(rater.get_absolute_url())
    assert page.context["trial"]
    assert rule in page.text


def test_a_resent_choice_of_tone_is_not_taken_for_another_tabs(client, clock):
    page = first_trial(client, seat_rater(make_open_test(make_study(), headphone_check=True)).rater)
    listen(client, clock, page)
    told = ["Already-Answered" in send(client, page, {"softest": tone}) for tone in (2, 2, 1, 3)]
    assert told == [False, False, True, True]
