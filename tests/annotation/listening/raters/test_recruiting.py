import csv
import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test import Client
from django.urls import reverse

from annotation.listening.counted_ratings import rater_tally
from annotation.listening.raters.exclusion import exclude_rater, restore_rater
from annotation.listening.setup.lifecycle import close_test
from annotation.listening.simulation import answer_trial
from annotation.listening.sitting.joining import ProlificIds, admit
from annotation.listening.sitting.sittings import current_trial
from annotation.models import Clip, Rater, Trial
from tests.annotation.listening.helpers import (
    honest_answers,
    listen,
    make_open_test,
    rate,
    send,
    stored_trial,
)
from tests.factories import make_study

pytestmark = pytest.mark.django_db

ANNA = "?PROLIFIC_PID=5f1a00anna&STUDY_ID=66study&SESSION_ID=77session"
BEN = "?PROLIFIC_PID=5f1a00ben&STUDY_ID=66study&SESSION_ID=88session"


def open_link(test, query=""):
    return reverse("join", args=[test.open_link_token]) + query


def join(test, query="", *, client=None, language="en"):
    client = client or Client()
    link = client.post(open_link(test, query), {"consent": "on"}).url
    client.post(link, {"language": language})
    client.post(link, {"start": ""})
    return Rater.objects.get(token=link.split("/")[-2])


def finish(rater, *, careless=False):
    trial = current_trial(rater.sittings.last())
    while trial:
        trial = answer_trial(trial, lambda output, question: 3, careless=careless)
    return Client().get(rater.get_absolute_url()).text


def pay_rows(admin_client, test):
    response = admin_client.get(reverse("test_pay_csv", args=[test.study.slug, test.pk]))
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_a_full_link_says_so_even_to_someone_already_on_the_consent_page(client):
    test = make_open_test(make_study(), open_link_cap=1)
    rate(test)  # by a personal link, which takes no place
    assert "agree to take part" in client.get(open_link(test)).text
    first = join(test, ANNA)
    assert "This test is full" in client.post(open_link(test), {"consent": "on"}).text
    assert "return your submission" in client.get(open_link(test, BEN)).text
    assert client.get(open_link(test, ANNA)).url == first.get_absolute_url()
    assert test.raters.count() == 2


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("people", "raters"), [("abcdefgh", 3), ("aaaaaaaa", 1)])
def test_a_rush_overfills_no_link_and_doubles_no_participant(people, raters):
    test = make_open_test(make_study(items=1), open_link_cap=3)

    def arrive(person):
        try:
            return admit(test, ProlificIds(person, "", ""))
        finally:
            connection.close()

    with ThreadPoolExecutor(len(people)) as pool:
        admitted = {rater.pk for rater in pool.map(arrive, people) if rater}
    assert len(admitted) == test.raters.count() == raters


def test_a_prolific_id_resumes_its_rater_and_wins_over_a_cookie(client):
    test = make_open_test(make_study())
    anna, ben = join(test, ANNA, client=client), join(test, BEN, client=client)
    assert anna != ben
    assert (anna.prolific_pid, anna.prolific_study, anna.prolific_session) == (
        "5f1a00anna",
        "66study",
        "77session",
    )
    assert client.get(open_link(test, ANNA)).url == anna.get_absolute_url()
    assert join(test, ANNA) == anna


@pytest.mark.parametrize("pid", ["{{%25PROLIFIC_PID%25}}", "{{%PROLIFIC_PID%}}", "", "x" * 65, "a%00b"])
def test_a_link_without_a_real_prolific_id_makes_no_rater(client, pid):
    test = make_open_test(make_study())
    response = client.post(open_link(test, f"?PROLIFIC_PID={pid}"), {"consent": "on"})
    assert (response.status_code, test.raters.count()) == (400, 0)
    assert "lacks your Prolific ID" in response.text


def test_a_rater_who_failed_the_checks_is_not_told_and_gets_the_same_code():
    test = make_open_test(make_study(), completion_code="C0DE1234")
    honest, careless = finish(join(test, ANNA)), finish(join(test, BEN), careless=True)
    assert 'id="completion-code">C0DE1234<' in honest
    assert 'href="https://app.prolific.com/submissions/complete?cc=C0DE1234"' in honest
    anna, ben = test.raters.all()
    assert ben.sittings.get().exclusion
    assert careless.replace(ben.token, anna.token) == honest


def test_nobody_is_sent_to_prolific_with_a_code_that_it_does_not_know():
    rater = join(make_open_test(make_study()), ANNA)
    page = finish(rater)
    assert f'id="completion-code">{rater.completion_code}<' in page
    assert "app.prolific.com" not in page


def test_a_non_native_rater_is_turned_away_with_the_screen_out_code_and_frees_their_place(client):
    codes = {"completion_code": "DONE1", "screen_out_code": "OUT1"}
    test = make_open_test(make_study(), turn_away_non_native=True, open_link_cap=1, **codes)
    rater = join(test, ANNA, language="de")
    client.post(rater.get_absolute_url(), {"language": "en"})
    page = client.get(rater.get_absolute_url()).text
    assert "complete?cc=OUT1" in page
    assert "DONE1" not in page
    assert not rater.sittings.exists()
    assert join(test, BEN).sittings.exists()


def test_someone_turned_away_by_the_headphone_check_can_finish_once_restored(client, clock, admin_user):
    rater = join(make_open_test(make_study(), headphone_check=True))
    while payload := client.get(rater.get_absolute_url()).context.get("trial"):
        listen(client, clock, payload)
        softest = Clip.objects.get(pk=stored_trial(payload).stimuli[0]["clip"]).answer
        send(client, payload, {"softest": softest % 3 + 1})
    assert "completion-code" not in client.get(rater.get_absolute_url()).text
    rater.refresh_from_db()
    assert rater.turned_away
    restore_rater(rater, user=admin_user, reason="Deaf in one ear")
    assert "completion-code" in finish(rater)


def test_the_admin_gets_a_link_for_prolific_and_changes_cap_and_codes_of_an_open_test(admin_client):
    test = make_open_test(make_study())
    url = reverse("test_recruiting", args=[test.study.slug, test.pk])
    page = admin_client.post(url, {"open_link_cap": 40, "completion_code": " C1 "}, follow=True)
    placeholders = "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
    assert page.context["prolific_link"] == "http://testserver" + open_link(test, placeholders)
    assert "Give the code alone" in admin_client.post(url, {"completion_code": "complete?cc=C2"}).text
    assert "a different code" in admin_client.post(url, {"completion_code": "C", "screen_out_code": "C"}).text
    test.refresh_from_db()
    assert (test.open_link_cap, test.completion_code, test.status) == (40, "C1", "open")


def test_copying_a_test_leads_to_a_draft_with_its_set_up_pages(admin_client):
    test = make_open_test(make_study(), headphone_check=True)
    page = admin_client.post(reverse("test_action", args=[test.study.slug, test.pk, "copy"]), follow=True)
    draft = test.study.tests.get(status="draft")
    assert reverse("test_questions", args=[test.study.slug, draft.pk]) in page.text
    assert "A headphone check" in page.text


def test_only_two_failed_attention_checks_allow_rejection(admin_client):
    test = make_open_test(make_study(), completion_code="C1", turn_away_non_native=True, gold_checks=True)
    finish(join(test, ANNA))
    finish(join(test, BEN), careless=True)
    slipped = join(test)
    finish(slipped)
    for purpose in ("attention", "gold"):
        trial = Trial.objects.filter(sitting__rater=slipped, purpose=purpose)[0]
        Trial.objects.filter(pk=trial.pk).update(passed=False)
    slipped.sittings.update(exclusion="Failed two checks")
    join(test)
    join(test, language="de")
    close_test(test)
    columns = ("prolific_pid", "code", "finished", "attention_failures", "advice")
    assert [tuple(row[column] for column in columns) for row in pay_rows(admin_client, test)] == [
        ("5f1a00anna", "C1", "true", "0", "pay"),
        ("5f1a00ben", "C1", "true", "4", "may reject"),
        ("", "C1", "true", "1", "pay"),
        ("", "", "false", "0", "not finished"),
        ("", "", "false", "0", "screened out"),
    ]


def test_minutes_to_pay_leave_out_a_night_away(admin_client, client, clock):
    test = make_open_test(make_study())
    rater = join(test)
    for seconds in (90, 8 * 3600, 30):
        payload = client.get(rater.get_absolute_url()).context["trial"]
        listen(client, clock, payload)
        clock.advance(seconds)
        send(client, payload, honest_answers(stored_trial(payload)))
    assert float(pay_rows(admin_client, test)[0]["minutes"]) == pytest.approx(2, abs=0.3)


def test_a_chinese_study_names_the_languages_in_chinese(client):
    test = make_open_test(make_study(language="zh"))
    page = client.post(open_link(test), {"consent": "on"}, follow=True)
    assert '<html lang="zh-hans">' in page.text
    assert '<option value="en">英语</option>' in page.text


def test_a_restored_rater_who_fails_again_is_excluded_again_and_only_then_may_be_rejected(
    admin_client, admin_user
):
    test = make_open_test(make_study())
    rater = join(test)
    sitting = rater.sittings.get()
    while not sitting.exclusion:
        answer_trial(current_trial(sitting), lambda output, question: 3, careless=True)
        sitting.refresh_from_db()
    restore_rater(rater, user=admin_user, reason="Misread the instructions")
    assert pay_rows(admin_client, test)[0]["advice"] == "not finished"
    finish(rater, careless=True)
    assert rater.sittings.get().exclusion == "Failed two checks"
    assert pay_rows(admin_client, test)[0]["advice"] == "may reject"
    restore_rater(rater, user=admin_user, reason="Misread them again")
    assert [pay_rows(admin_client, test)[0][key] for key in ("advice", "attention_failures")] == ["pay", "4"]


def test_a_prolific_rater_who_is_cut_off_by_the_closing_gets_the_code(client):
    test = make_open_test(make_study(), completion_code="C1")
    worked, waited = join(test, ANNA), join(test, BEN)
    answer_trial(current_trial(worked.sittings.get()), lambda output, question: 3)
    close_test(test)
    page, other = (client.get(rater.get_absolute_url()).text for rater in (worked, waited))
    assert "complete?cc=C1" in page and "return your submission" not in page
    assert "C1" not in other and "return your submission" in other


@pytest.mark.parametrize("session", ["", "&SESSION_ID=", "&SESSION_ID=88session"])
@pytest.mark.parametrize("joined_with", [ANNA, "?PROLIFIC_PID=5f1a00anna"])
def test_a_prolific_id_alone_opens_nobodys_pages(client, joined_with, session):
    test = make_open_test(make_study())
    anna = join(test, joined_with, client=client)
    link = open_link(test, f"?PROLIFIC_PID=5f1a00anna{session}")
    for page in (Client().get(link), Client().post(link, {"consent": "on"})):
        assert page.status_code == 403 and anna.token not in page.text + str(page.cookies)
    assert client.get(link).url == anna.get_absolute_url() and test.raters.count() == 1


def test_someone_turned_away_keeps_the_screen_out_code_and_the_way_back_after_withdrawing(client):
    test = make_open_test(make_study(), turn_away_non_native=True, screen_out_code="OUT1")
    rater = join(test, ANNA, language="de")
    withdrawal = reverse("withdraw", args=[rater.token])
    before = [client.get(rater.get_absolute_url()), client.get(withdrawal)]
    after = [client.post(withdrawal, {"erase": ""}, follow=True), client.get(open_link(test, ANNA))]
    assert all(
        "screen-out code" in page.text and "completion code" not in page.text for page in before + after
    )
    assert all("complete?cc=OUT1" in page.text for page in after)


def test_any_prolific_rater_who_withdraws_is_told_the_way_back(client):
    rater = join(make_open_test(make_study()), ANNA)
    page = client.post(reverse("withdraw", args=[rater.token]), {"erase": ""}, follow=True)
    assert "return your submission" in page.text


def test_missed_beeps_are_no_ground_for_rejection(admin_client):
    test = make_open_test(make_study(language="zh"))
    finish(join(test, ANNA, language="zh"), careless=True)
    (row,) = pay_rows(admin_client, test)
    assert (row["attention_failures"], row["advice"]) == ("4", "pay")


@pytest.mark.parametrize("how", [{"careless": True}, {"language": "de"}])
def test_an_excluded_raters_last_page_offers_more_clips_like_anyones(how):
    test = make_open_test(make_study(items=8), sitting_minutes=3)
    kept, excluded = join(test), join(test, language=how.get("language", "en"))
    pages = [finish(kept), finish(excluded, careless="careless" in how)]
    assert rater_tally(test).excluded == 1 and "Rate more clips" in pages[0]
    assert (
        pages[1].replace(excluded.token, kept.token).replace(excluded.completion_code, kept.completion_code)
        == pages[0]
    )


def test_the_count_of_the_excluded_is_that_of_the_rows(admin_client):
    test = make_open_test(make_study(), turn_away_non_native=True)
    finish(join(test), careless=True)
    join(test, language="de")
    exclude_rater(join(test), user=None, reason="Built a system")
    for url in (test.get_absolute_url(), reverse("test_raters", args=[test.study.slug, test.pk])):
        page = admin_client.get(url).text
        assert page.count('error">Excluded</span>') == 3 and "<dt>Excluded</dt><dd>3</dd>" in page


@pytest.mark.parametrize("has_finished", [True, False])
def test_a_second_person_at_a_shared_computer_is_asked_who_they_are(client, clock, has_finished):
    test = make_open_test(make_study())
    first = join(test, client=client)
    assert client.get(open_link(test)).url == first.get_absolute_url()
    finish(first) if has_finished else clock.advance(31 * 60)
    page = client.get(open_link(test))
    assert "Is this you, or someone new?" in page.text and first.token not in page.text
    assert client.get(open_link(test, "?same=")).url == first.get_absolute_url()
    assert "agree to take part" in client.get(open_link(test, "?new=")).text
    second = join(test, "?new=", client=client)
    assert second != first and client.get(open_link(test, "?new=")).url == second.get_absolute_url()


def test_someone_turned_away_cannot_come_back_as_someone_new(client, clock):
    test = make_open_test(make_study(), turn_away_non_native=True)
    rater = join(test, client=client, language="de")
    clock.advance(24 * 3600)
    assert join(test, "?new=", client=client) == rater
