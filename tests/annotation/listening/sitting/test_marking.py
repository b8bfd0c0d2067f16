"""Saying where and why a clip sounded wrong, in a real browser."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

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
from tests.annotation.listening.sitting.test_answers_as_meant import phone  # noqa: F401
from tests.factories import make_study

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]

TEXTS = {
    "en": "The R&D<x bass player read the minutes aloud.",
    "zh": "他在银行门口等了很长时间，才拿到 iPhone。",
}


def open_page(page, kind, language):
    study = make_study(items=2, seconds=0.45, language=language, prompts=True)
    study.items.update(text=TEXTS[language])
    speed_up(page)
    page.context.add_init_script("delete AbortSignal.timeout")
    page.goto(seat_rater(make_test_of_kind(kind, study=study, allow_marks=True)).rater.get_absolute_url())
    page.locator(".clip").first.wait_for()
    return shown_trial()


def stored(trial):
    trial.refresh_from_db()
    return [(mark["slot"], mark["words"], mark["causes"]) for mark in trial.marks or ()]


@pytest.mark.parametrize(
    ("kind", "language", "word", "cause"),
    [
        ("cmos", "zh", "行", "停顿不当"),
        ("preference", "en", "R&D<x", "Bad pause"),
        ("mushra", "en", "bass", "Bad pause"),
    ],
)
def test_marking_by_touch_survives_a_lost_connection_and_a_reload(phone, clock, kind, language, word, cause):  # noqa: F811
    trial = open_page(phone, kind, language)
    panel = phone.locator(".marks").nth(1)
    play_all(phone)
    expect(panel.get_by_role("button")).to_be_disabled()
    fill_in(phone)
    panel.get_by_role("button").tap()
    first, chosen = panel.get_by_role("checkbox").first, panel.get_by_label(word, exact=True)
    for control in (first, first, chosen, panel.get_by_label(cause)):
        control.tap()
        assert min(control.bounding_box()[side] for side in ("width", "height")) >= 43
    assert phone.evaluate("document.documentElement.scrollWidth") <= 360
    assert not [
        v["id"] for v in Axe().run(phone).response["violations"] if v["impact"] in {"serious", "critical"}
    ]

    address = f"**/{trial.token}/"
    phone.route(address, lambda route: route.abort())
    phone.locator("#next").tap()
    expect(chosen).to_be_disabled()
    phone.reload()
    expect(chosen).to_be_checked()
    expect(chosen).to_be_disabled()
    phone.unroute(address)
    wait_for_page_after(phone, trial)
    assert stored(trial) == [(1, [word], [2])]

    following = shown_trial()
    rate_page(phone)
    assert stored(following) == []


@pytest.mark.parametrize(("language", "words"), [("en", ["bass", "player"]), ("zh", ["银", "行"])])
def test_marking_by_keyboard_alone(page, clock, language, words):
    trial = open_page(page, "mos", language)
    page.keyboard.press("a")
    page.locator(".heard").wait_for()
    clock.advance(5)
    rate, open_panel = ["4"], ["Tab", "Enter"]
    mark_words = ["Tab", "ArrowRight", "ArrowRight", "Space", "ArrowRight", "Space"]
    for key in [*rate, *open_panel, *mark_words, "Tab", "ArrowRight", "Space", "1", "Enter"]:
        page.keyboard.press(key)
    wait_for_page_after(page, trial)
    assert stored(trial) == [(0, words, [1])]
    assert trial.ratings.get().value == 4
