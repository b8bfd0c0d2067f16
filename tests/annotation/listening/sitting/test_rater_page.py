import pytest
from django.urls import reverse
from playwright.sync_api import expect

from annotation.models import Rating, Trial, Turn
from tests.annotation.listening.browsing import (
    begin,
    fill_in,
    play_all,
    rate_page,
    shown_trial,
    wait_for_page_after,
)
from tests.annotation.listening.helpers import make_open_test
from tests.factories import make_study

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


@pytest.fixture
def link():
    study = make_study(items=8, seconds=0.45)
    # A turn keeps its tags only if it is the item's question.
    study.items.update(question="<b>Did you call?</b>")
    for item in study.items.all():
        Turn.objects.create(item=item, position=0, speaker="Sam", text="<b>Did you call?</b>")
    return reverse("join", args=[make_open_test(study).open_link_token])


def test_questions_unlock_only_when_both_clips_have_ended(page, link):
    begin(page, link)
    expect(page.get_by_text("<b>Did you call?</b>")).to_be_visible()
    page.evaluate("for (const button of document.querySelectorAll('.play')) button.click()")
    expect(page.locator(".audio").nth(1)).to_contain_class("heard")
    expect(page.locator(".audio").first).not_to_contain_class("heard")
    expect(page.get_by_role("radio").first).to_be_disabled()
    page.get_by_role("button", name="Play A").click()
    expect(page.get_by_role("radio").first).to_be_enabled()


def test_a_page_is_rated_by_keyboard_alone(page, link):
    begin(page, link)
    trial = shown_trial()
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    expect(page.locator(".heard")).to_have_count(1)
    page.keyboard.press("b")
    expect(page.locator(".heard")).to_have_count(2)
    page.keyboard.type("4251")
    page.keyboard.press("Enter")
    wait_for_page_after(page, trial)
    assert list(Rating.objects.order_by("slot", "question").values_list("value", flat=True)) == [4, 2, 5, 1]


def test_the_next_trial_is_preloaded_and_fits_a_phone(page, link):
    page.set_viewport_size({"width": 360, "height": 700})
    begin(page, link)
    play_all(page)
    assert Trial.objects.get(position=1).fetched == 0b11
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_answers_survive_a_dropped_connection(page, link):
    begin(page, link)
    trial = shown_trial()
    play_all(page)
    fill_in(page)
    page.context.set_offline(True)
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("No connection")).to_be_visible()
    page.context.set_offline(False)
    wait_for_page_after(page, trial)
    assert Rating.objects.count() == 4


def test_audio_that_fails_can_be_reported_and_retried(page, link):
    page.route("**/audio/0", lambda route: route.abort())
    begin(page, link)
    page.get_by_role("button", name="Report the problem").click()
    expect(page.get_by_text("Reported")).to_be_visible()
    assert shown_trial().problem.startswith("A: ")
    page.unroute("**/audio/0")
    page.get_by_role("button", name="Try again").click()
    rate_page(page)
    assert Rating.objects.count() == 4


def test_pressing_play_on_a_clip_that_failed_fetches_it_again(page, link):
    page.route("**/audio/0", lambda route: route.abort())
    begin(page, link)
    page.get_by_role("button", name="Try again").wait_for()
    page.unroute("**/audio/0")
    rate_page(page)
    assert Rating.objects.count() == 4


def test_a_double_click_answers_one_page(page, link):
    begin(page, link)
    trial = shown_trial()
    play_all(page)
    fill_in(page)
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    page.get_by_role("button", name="Next").dblclick()
    wait_for_page_after(page, trial)
    assert (len(posts), shown_trial().position, Rating.objects.count()) == (1, 1, 4)


def test_answers_are_stored_once_when_the_reply_is_lost(page, link):
    begin(page, link)
    page.route(f"**/{shown_trial().token}/", lambda route: (route.fetch(), route.abort()), times=1)
    rate_page(page)
    assert (shown_trial().position, Rating.objects.count()) == (1, 4)


def test_the_back_button_leads_to_the_page_that_was_reached(page, link):
    begin(page, link)
    rate_page(page)
    page.go_back()
    expect(page.locator("#position")).to_contain_text("Page 2 of")
    rate_page(page)
    assert Rating.objects.count() == 8


def test_a_second_tab_cannot_rate_a_page_again(page, link):
    begin(page, link)
    trial = shown_trial()
    other = page.context.new_page()
    other.goto(link)
    play_all(other)
    fill_in(other, 5)
    rate_page(page, 2)
    other.get_by_role("button", name="Next").click()
    wait_for_page_after(other, trial)
    assert list(Rating.objects.values_list("value", flat=True)) == [2, 2, 2, 2]


def test_a_break_is_offered_before_its_page(page, link):
    begin(page, link)
    Trial.objects.filter(position=1).update(after_break=True)
    rate_page(page)
    expect(page.get_by_role("heading", name="Time for a break")).to_be_focused()
    expect(page.locator("#answers")).to_be_hidden()
    page.get_by_role("button", name="Carry on").click()
    rate_page(page)
    assert Rating.objects.count() == 8
