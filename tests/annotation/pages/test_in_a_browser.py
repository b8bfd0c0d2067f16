"""A study with an English and a Mandarin set, through every page, as its admin."""

import pytest
from playwright.sync_api import expect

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
