"""Playback in the real Firefox, which Playwright cannot drive."""

import shutil
import socket

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

from annotation.models import Rating
from tests.annotation.listening.browsing import make_test_of_kind
from tests.annotation.listening.helpers import seat_rater

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "This test needs Firefox: run 'make firefox'."
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    driver = Marionette(
        bin=program,
        port=port,
        headless=True,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "firefox.log"),
        prefs={
            # Firefox's own stand-in for a sound card.
            "media.cubeb.force_mock_context": True,
            # Without names to look up, it cannot call its maker's services.
            "network.dns.disabled": True,
        },
    )
    try:
        driver.start_session()
        yield driver
    finally:
        driver.cleanup()


def test_firefox_plays_both_clips_to_their_end_and_sends_the_answers(firefox, live_server):
    def find(selector):
        return firefox.find_elements(By.CSS_SELECTOR, selector)

    wait = Wait(firefox, timeout=30)
    site = live_server.url.replace("localhost", "127.0.0.1")
    firefox.navigate(site + seat_rater(make_test_of_kind("cmos")).rater.get_absolute_url())
    for heard, button in enumerate(wait.until(lambda _: find(".play")), 1):
        button.click()
        wait.until(lambda _, heard=heard: len(find(".heard")) == heard)
    for choice in find('input[value="4"]'):
        choice.click()
    find("#next")[0].click()
    wait.until(lambda _: find("#status.urgent") or find("#position")[0].text.startswith("Page 2 of"))
    assert [status.text for status in find("#status.urgent")] == []
    assert list(Rating.objects.values_list("value", flat=True)) == [4, 4, 4, 4]
