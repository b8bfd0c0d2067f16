"""In a real browser: what is stored is what the rater meant, or they are told that it is not."""

import re

import pytest
from playwright.sync_api import expect

from annotation.listening.setup.lifecycle import close_test
from annotation.models import Rating, Trial, Turn
from tests.annotation.listening.browsing import (
    fill_in,
    make_test_of_kind,
    play_all,
    rate_page,
    shown_trial,
    speed_up,
    wait_for_page_after,
)
from tests.annotation.listening.helpers import seat_rater
from tests.conftest import ROOT
from tests.factories import make_study

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]

ALREADY_ANSWERED = "That page had already been answered"


@pytest.fixture
def phone(browser, live_server):
    context = browser.new_context(
        base_url=live_server.url, viewport={"width": 360, "height": 560}, has_touch=True, is_mobile=True
    )
    yield context.new_page()
    context.close()


@pytest.fixture
def open_page(clock):
    def open_first_trial(page, kind="cmos", **fields):
        speed_up(page)
        sitting = seat_rater(make_test_of_kind(kind, **fields))
        page.goto(sitting.rater.get_absolute_url())
        page.locator(".clip").first.wait_for()
        return shown_trial()

    return open_first_trial


def stored(trial):
    return list(trial.ratings.order_by("slot", "question").values_list("value", flat=True))


def swipe(page, control, *, start, by):
    """A real touch that begins `start` of the way along the control."""
    control.evaluate("control => control.scrollIntoView({block: 'center'})")
    box = control.bounding_box()
    x, y = box["x"] + start * box["width"], box["y"] + box["height"] / 2
    screen, before = page.context.new_cdp_session(page), page.evaluate("scrollY")
    for step in range(9):
        point = {"x": x + by[0] * step / 8, "y": y + by[1] * step / 8}
        kind = "touchMove" if step else "touchStart"
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    # A finger that rests before it lifts leaves the page still.
    page.wait_for_timeout(150)
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    return page.evaluate("scrollY") - before


def test_a_scroll_that_starts_on_a_slider_changes_no_answer(phone, open_page):
    trial = open_page(phone, "mushra")
    play_all(phone)
    sliders, values = phone.get_by_role("slider"), phone.locator(".value")
    sliders.first.fill("40")
    for slider, start, by in [(0, 0.87, (0, 90)), (0, 0.4, (40, 90)), (1, 0.2, (-15, 90)), (1, 0.5, (0, 90))]:
        assert swipe(phone, sliders.nth(slider), start=start, by=by) < 0
        expect(values).to_have_text(["40", "–", "–"])

    swipe(phone, sliders.nth(1), start=0.5, by=(170, 10))
    sliders.nth(2).tap(position={"x": 2, "y": 16})
    expect(values).to_have_text(["40", "100", "0"])
    phone.locator("#next").tap()
    wait_for_page_after(phone, trial)
    assert stored(trial) == [40, 100, 0]


def test_a_touch_that_stops_a_coasting_page_is_no_answer(phone, open_page):
    open_page(phone, "mushra")
    play_all(phone)
    slider = phone.get_by_role("slider").first
    slider.scroll_into_view_if_needed()
    phone.evaluate("coasting = setInterval(() => scrollBy(0, scrollY % 2 ? -1 : 1), 16)")
    phone.wait_for_timeout(200)
    slider.tap(force=True)
    expect(phone.locator(".value").first).to_have_text("–")
    phone.evaluate("clearInterval(coasting)")
    phone.wait_for_timeout(200)
    slider.tap()
    expect(phone.locator(".value").first).to_have_text("50")


@pytest.mark.parametrize(("kind", "role"), [("mushra", "slider"), ("cmos", "radio")])
def test_scrolling_by_keys_after_a_click_changes_no_answer(page, open_page, kind, role):
    page.set_viewport_size({"width": 500, "height": 400})
    open_page(page, kind)
    play_all(page)
    control = page.get_by_role(role).first
    control.click()
    chosen = control.evaluate("control => [control.value, control.checked]")
    for key in ("ArrowDown", "PageDown", "End", "PageUp", "Home", "ArrowDown"):
        page.keyboard.press(key)
        assert control.evaluate("control => [control.value, control.checked]") == chosen
    assert 0 < page.evaluate("scrollY") < 100


def test_answers_that_wait_for_a_connection_are_locked_and_outlast_a_reload(page, open_page):
    trial = open_page(page, allow_comments=True)
    play_all(page)
    fill_in(page, 2)
    page.get_by_label("Comment").fill("A clicks")
    page.route(f"**/{trial.token}/", lambda route: route.abort())
    page.locator("#next").click()
    for _ in range(2):
        expect(page.locator("#status")).to_contain_text(re.compile("No connection.*locked"))
        page.keyboard.press("5")
        expect(page.locator("input:enabled, textarea:enabled")).to_have_count(0)
        expect(page.locator("input:checked[value='2']")).to_have_count(4)
        expect(page.get_by_label("Comment")).to_have_value("A clicks")
        page.reload()
    page.unroute(f"**/{trial.token}/")
    wait_for_page_after(page, trial)
    trial.refresh_from_db()
    assert (stored(trial), trial.comment) == ([2, 2, 2, 2], "A clicks")
    expect(page.get_by_label("Comment")).to_be_enabled()
    assert page.evaluate("localStorage.length") == 0


def test_a_browser_that_refuses_storage_can_still_rate(page, open_page):
    page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw new Error(); }})")
    trial = open_page(page)
    rate_page(page, 4)
    assert stored(trial) == [4, 4, 4, 4]


def test_a_fault_of_the_server_is_not_blamed_on_the_connection(page, open_page):
    trial = open_page(page)
    play_all(page)
    fill_in(page)
    page.route(f"**/{trial.token}/", lambda route: route.fulfill(status=500))
    page.locator("#next").click()
    expect(page.locator("#status")).to_contain_text("The server has a problem")
    page.unroute(f"**/{trial.token}/")
    wait_for_page_after(page, trial)


@pytest.mark.parametrize("is_last", [False, True])
def test_a_second_tab_is_told_that_its_page_was_already_answered(page, open_page, is_last):
    trial = open_page(page)
    if is_last:
        trial.sitting.length = 1
        trial.sitting.save()
    other = page.context.new_page()
    other.goto(page.url)
    play_all(other)
    fill_in(other, 5)
    rate_page(page, 2)
    other.locator("#next").click()
    expect(other.get_by_text(ALREADY_ANSWERED)).to_be_in_viewport()
    assert stored(trial) == [2, 2, 2, 2]
    other.reload() if is_last else rate_page(other)
    expect(other.get_by_text(ALREADY_ANSWERED)).to_be_hidden()


def test_a_second_tab_that_is_offline_too_does_not_replace_the_first_ones_answers(page, open_page):
    trial = open_page(page)
    other = page.context.new_page()
    other.goto(page.url)
    page.context.route(f"**/{trial.token}/", lambda route: route.abort())
    for tab, value in ((page, 2), (other, 5)):
        play_all(tab)
        fill_in(tab, value)
        tab.locator("#next").click()
        expect(tab.locator("#status")).to_contain_text("No connection")
    page.close()
    other.context.unroute(f"**/{trial.token}/")
    expect(other.get_by_text(ALREADY_ANSWERED)).to_be_visible()
    assert stored(trial) == [2, 2, 2, 2]


def test_a_small_sideways_nudge_moves_a_slider(phone, open_page):
    open_page(phone, "mushra")
    play_all(phone)
    slider = phone.get_by_role("slider").first
    for by in (5, 8, 13):
        slider.fill("50")
        swipe(phone, slider, start=0.5, by=(by, 0))
        phone.wait_for_timeout(100)
        assert int(slider.input_value()) == pytest.approx(
            50 + 100 * by / (slider.bounding_box()["width"] - 16), abs=1
        )


def test_numbers_go_to_the_sliders_that_were_meant_at_any_pace(page, open_page):
    open_page(page, "mushra", study=make_study(systems="abcd", items=1, seconds=0.45))
    values = page.locator(".value")
    # Milliseconds within a number and between two, and what is typed between them.
    for within, between, separator in [(150, 700, ""), (500, 1300, ""), (100, 100, " "), (100, 100, ",")]:
        page.reload()
        play_all(page)
        page.evaluate("moment = 1e6; performance.now = () => moment; 0")
        for number in ("5", "60", "10", "0", "100"):
            for place, digit in enumerate(number):
                page.evaluate(f"moment += {within if place else between}")
                page.keyboard.press(digit)
            page.keyboard.type(separator)
        expect(values).to_have_text(["5", "60", "10", "0", "100"])
    page.reload()
    play_all(page)
    page.get_by_role("button", name="Play C").click()
    page.keyboard.type("90")
    expect(values).to_have_text(["–", "–", "90", "–", "–"])


def test_a_lost_reply_is_not_taken_for_a_second_tab(page, open_page):
    trial = open_page(page)
    page.route(f"**/{trial.token}/", lambda route: (route.fetch(), route.abort()), times=1)
    rate_page(page)
    expect(page.get_by_text(ALREADY_ANSWERED)).to_be_hidden()


def test_a_test_that_closes_says_which_page_was_not_stored(page, open_page):
    trial = open_page(page)
    rate_page(page)
    play_all(page)
    fill_in(page)
    close_test(trial.sitting.rater.test)
    page.locator("#next").click()
    expect(page.get_by_text("Any answers on page 2 were not stored")).to_be_visible()
    assert Rating.objects.count() == 4


def test_a_locked_scale_gives_its_reason_on_a_phones_screen(phone, open_page):
    open_page(phone)
    phone.get_by_role("button", name="Play A").tap()
    hint = phone.locator("#status")
    expect(hint).to_contain_text("Still to hear: B")
    expect(hint).to_be_in_viewport(ratio=1)
    phone.get_by_role("radio").first.tap(force=True)
    expect(hint).to_contain_class("urgent")


def test_the_pages_need_nothing_that_ios_15_lacks(page, open_page):
    page.add_init_script(
        "delete AbortSignal.timeout; delete Array.prototype.at; delete Array.prototype.findLast;"
        "delete Object.hasOwn; delete window.structuredClone; delete Crypto.prototype.randomUUID;"
    )
    trial = open_page(page, "mos")
    play_all(page)
    page.keyboard.press("2")
    page.evaluate("document.activeElement.blur()")
    page.keyboard.press("4")
    page.keyboard.press("Enter")
    wait_for_page_after(page, trial)
    assert stored(trial) == [4]
    assert [
        name for name in ("base", "rater") if ":has(" in (ROOT / f"static/css/{name}.css").read_text()
    ] == []


def test_enter_leaves_the_volume_page_and_a_break(page, open_page):
    trial = open_page(page, volume_step=True)
    Trial.objects.filter(position=1).update(after_break=True)
    play_all(page)
    page.keyboard.press("Enter")
    wait_for_page_after(page, trial)
    page.keyboard.press("Enter")
    expect(page.locator("#answers")).to_be_visible()


def test_sliders_are_set_by_typing_numbers(page, open_page):
    trial = open_page(page, "mushra")
    play_all(page)
    page.keyboard.type("1001035")
    expect(page.locator(".value")).to_have_text(["100", "10", "35"])
    page.keyboard.type("b7a0c")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    wait_for_page_after(page, trial)
    assert stored(trial) == [0, 7, 36]


@pytest.mark.parametrize(
    ("speakers", "on_the_right"),
    [(["Ann", "Bo", "Bo"], [True, False, False]), (["", "", ""], [False, True, False])],
)
def test_a_speaker_keeps_to_one_side_of_the_conversation(page, open_page, speakers, on_the_right):
    study = make_study(items=2, seconds=0.45)
    for item in study.items.all():
        for position, speaker in enumerate(speakers):
            Turn.objects.create(item=item, position=position, speaker=speaker, text="Hello")
    open_page(page, study=study)
    middle = page.viewport_size["width"] / 2
    assert [turn.bounding_box()["x"] > middle for turn in page.locator("#turns li").all()] == on_the_right
