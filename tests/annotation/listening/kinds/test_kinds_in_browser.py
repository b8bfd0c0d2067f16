import pytest
from playwright.sync_api import expect

from annotation.audio_store import store_sound
from annotation.listening.setup.lifecycle import create_test, open_test
from annotation.models import Rater, Rating, Recording, Trial, Turn
from tests.annotation.listening.browsing import (
    begin,
    link_to,
    make_test_of_kind,
    play_all,
    rate_page,
    rate_to_the_end,
    shown_trial,
    speed_up,
    wait_for_page_after,
)
from tests.factories import make_study, tone

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


@pytest.fixture(autouse=True)
def _fast_playback(page, clock):
    speed_up(page)


def begin_at_a_scored_page(page, test):
    begin(page, link_to(test))
    while shown_trial().purpose != "scored":
        rate_page(page)
    return shown_trial()


def stored(trial):
    return list(trial.ratings.order_by("slot", "question").values_list("value", flat=True))


# Two items of two systems: four clips, or two pairs. MUSHRA adds an anchor to each item.
@pytest.mark.parametrize(
    ("kind", "language", "ratings"),
    [
        ("cmos", "zh", 8),
        ("mos", "en", 4),
        ("comparative", "en", 2),
        ("preference", "zh", 2),
        ("similarity", "en", 4),
        ("mushra", "en", 6),
        ("choice", "zh", 4),
        ("abx", "en", 2),
    ],
)
def test_each_kind_leads_from_the_link_to_the_completion_code(page, kind, language, ratings):
    begin(page, link_to(make_test_of_kind(kind, language=language)), language)
    rate_to_the_end(page)
    expect(page.locator("#completion-code")).to_have_text(Rater.objects.get().completion_code)
    assert Rating.objects.filter(counted=True).count() == ratings
    assert set(Trial.objects.filter(purpose="attention").values_list("passed", flat=True)) == {True}


def test_an_untouched_slider_is_no_answer(page):
    trial = begin_at_a_scored_page(page, make_test_of_kind("mushra"))
    for key in "rabc":
        heard = page.locator(".heard").count()
        page.keyboard.press(key)
        expect(page.locator(".heard")).to_have_count(heard + 1)
    play_all(page)
    page.get_by_role("slider", name="A: Quality").press("End")
    page.get_by_role("slider", name="B: Quality").press("ArrowLeft")
    page.keyboard.press("Enter")
    untouched = page.get_by_role("slider", name="C: Quality")
    expect(untouched).to_be_focused()
    expect(page.locator(".value")).to_have_text(["100", "49", "–"])
    untouched.click()
    page.keyboard.press("Enter")
    wait_for_page_after(page, trial)
    assert stored(trial) == [100, 49, 50]


def test_a_comparison_shows_its_signs_and_takes_them_from_the_keyboard(page):
    trial = begin_at_a_scored_page(page, make_test_of_kind("comparative"))
    expect(page.locator("#pair b")).to_have_text(["−3", "−2", "−1", "0", "+1", "+2", "+3"])
    play_all(page)
    page.keyboard.type("-2")
    page.keyboard.press("Enter")
    wait_for_page_after(page, trial)
    assert stored(trial) == [-2]


def test_typing_a_comment_triggers_no_shortcut(page):
    trial = begin_at_a_scored_page(page, make_test_of_kind("mos", allow_comments=True))
    play_all(page)
    page.keyboard.press("4")
    page.get_by_label("Comment").press_sequentially("a 2\nclicks")
    page.get_by_role("button", name="Next").click()
    wait_for_page_after(page, trial)
    trial.refresh_from_db()
    assert (trial.comment, stored(trial)) == ("a 2\nclicks", [4])
    expect(page.get_by_label("Comment")).to_have_value("")


def test_an_earlier_turns_audio_must_be_heard_too(page):
    study = make_study(items=2, seconds=0.45)
    for item in study.items.all():
        Turn.objects.create(item=item, position=0, speaker="Sam", audio=store_sound(tone(170)))
    begin(page, link_to(make_test_of_kind("cmos", study=study)))
    for heard, key in enumerate("ab", 1):
        page.keyboard.press(key)
        expect(page.locator(".heard")).to_have_count(heard)
    expect(page.get_by_role("radio").first).to_be_disabled()
    page.get_by_role("button", name="Play turn 1").click()
    expect(page.get_by_role("radio").first).to_be_enabled()


def test_screening_and_practice_come_before_the_scored_pages(page):
    study = make_study(items=2, seconds=0.45)
    test = create_test(study=study, name="Screened", headphone_check=True)
    Recording.objects.create(test=test, audio=store_sound(tone()), text="A bar of soap")
    open_test(test, wait=True)
    begin(page, link_to(test))
    for heading in ["Set your volume", *["Headphone check"] * 6, "Write what you hear"]:
        expect(page.get_by_role("heading", level=2)).to_have_text([heading])
        rate_page(page)
    assert Trial.objects.filter(passed=True).count() == 7
    while shown_trial().purpose == "training":
        expect(page.get_by_text("Practice")).to_be_visible()
        rate_page(page)
    assert Rating.objects.exists()
    expect(page.get_by_text("Practice")).to_be_hidden()
