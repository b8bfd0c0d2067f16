"""A study with an English and a Mandarin set, through every page, as its admin."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from annotation.scoring.control import request_scoring
from annotation.scoring.worker import score_study
from tests.factories import make_study
from tests.recognisers import ScriptedRecogniser

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


def test_the_grid_plays_by_keyboard(admin_page, two_sets):
    page = admin_page
    page.goto(f"{two_sets.get_absolute_url()}listen/?set=test-zh")
    page.get_by_role("button", name="Play fair, utt4").focus()
    for key, heard in (("Space", "fair, utt4"), ("ArrowRight", "good, utt4"), ("ArrowDown", "good, utt5")):
        page.keyboard.press(key)
        expect(page.locator(".now-playing [role=status]")).to_have_text(heard)
    output = two_sets.systems.get(name="good").outputs.get(item__key="test-zh/utt5")
    player = page.locator(".now-playing audio")
    assert player.get_attribute("src").endswith(output.audio_id)
    expect(player).to_have_js_property("ended", True)


def assert_usable(page):
    """On a phone, and by axe-core."""
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375, page.url
    found = Axe().run(page).response["violations"]
    assert not [(each["id"], each["nodes"][0]["html"]) for each in found], page.url


def test_the_mandarin_set_stays_chosen_through_every_page(admin_page, two_sets):
    page = admin_page
    for step, system in enumerate(two_sets.systems.filter(name__in=["fair", "good"]), 1):
        two_sets.systems.filter(pk=system.pk).update(run="big", step=step)
    failed = []
    page.on("response", lambda response: response.ok or failed.append(response.url))
    page.set_viewport_size({"width": 375, "height": 740})
    page.goto("/")
    page.get_by_role("link", name="Voices 声音").click()
    expect(page.get_by_role("heading", name="Verdict")).to_have_text(
        ["Verdict on test-en", "Verdict on test-zh"]
    )
    page.get_by_role("navigation", name="Test set").get_by_role("link", name="test-zh").click()
    steps = [
        ("Settings", "Export"),
        ("Listen", "我们晚饭前"),
        ("utt7", "I hear a hiss"),
        ("poor", "The most common failure is cut off, in 25% of items"),
        ("Listening tests", "English MOS"),
        ("普通话", "The plan"),
        ("Report", "On CER in test-zh, no system"),
        ("Results by language, speaker or tag", "难过"),
        ("Training run", "test-zh"),
        ("Compare two systems", "How much worse may it be?"),
        ("Table for a paper", "test-zh"),
        ("Plan a test", "test-zh"),
        ("Share", "A read-only link"),
        ("Overview", "Verdict on test-zh"),
    ]
    for link, text in steps:
        with page.expect_navigation():
            page.get_by_role("link", name=link, exact=True).first.click()
        assert text in page.locator("main").inner_text(), link
        assert_usable(page)
        listen = page.get_by_role("navigation", name="Study").get_by_role("link", name="Listen", exact=True)
        assert "set=test-zh" in listen.get_attribute("href"), link
    expect(page.get_by_role("heading", name="Verdict")).to_have_count(1)
    assert failed == []


def test_the_answer_the_worst_clip_and_a_link_are_each_within_three_clicks(admin_page, browser, two_sets):
    page = admin_page
    page.goto("/")
    page.get_by_role("link", name="Voices 声音").click()
    expect(page.locator(".headline").first).to_contain_text("good is the best system")
    page.get_by_role("link", name="Hear the worst of poor beside good").first.click()
    expect(page.locator("thead a")).to_have_text(["poor", "good", "fair"])
    page.locator("td .play").first.click()
    expect(page.locator(".now-playing [role=status]")).to_have_text("poor, utt1")

    page.goto("/")
    page.get_by_role("link", name="Share").click()
    page.get_by_role("button", name="Make a link").click()
    link = page.get_by_role("button", name="Copy").get_attribute("data-copy")
    with browser.new_context() as visitor:
        theirs = visitor.new_page()
        theirs.goto(link)
        expect(theirs.locator(".headline").first).to_contain_text("good is the best system")


def test_the_verdict_appears_when_the_scores_do(admin_page, monkeypatch):
    study = make_study(seconds=0.05)
    request_scoring(study)
    admin_page.goto(study.get_absolute_url())
    expect(admin_page.locator("#answer")).to_contain_text("They appear here as they are computed.")
    ScriptedRecogniser(monkeypatch)
    score_study(study.pk)
    expect(admin_page.locator(".headline")).to_contain_text("On WER")
