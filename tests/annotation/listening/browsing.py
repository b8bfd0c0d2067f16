"""Acting as a rater in a real browser, in either language."""

import re

from django.urls import reverse
from playwright.sync_api import expect

from annotation.listening.kinds.base import KINDS
from annotation.listening.sitting.sittings import current_trial
from annotation.models import Sitting
from tests import clocks
from tests.annotation.listening.helpers import honest_answers, make_open_test
from tests.factories import make_study

_FAST_PLAYBACK = """
const play = HTMLMediaElement.prototype.play;
HTMLMediaElement.prototype.play = function () { this.playbackRate = 16; return play.call(this); };
"""


def make_test_of_kind(kind, *, language="en", items=2, study=None, **fields):
    study = study or make_study(kind, items=items, seconds=0.45, language=language, prompts=True)
    reference = study.systems.first() if KINDS[kind].plays_reference_system else None
    return make_open_test(study, kind=kind, reference_system=reference, **fields)


def link_to(test):
    return reverse("join", args=[test.open_link_token])


def speed_up(page):
    """Play at 16 times the speed. The test needs the `clock` fixture, so that the server keeps up."""
    page.context.add_init_script(_FAST_PLAYBACK)


def begin(page, link, language="en", at_each_page=lambda: None):
    page.goto(link)
    at_each_page()
    page.get_by_role("checkbox").check()
    page.locator("button.primary").click()
    page.locator("#language").select_option(language)
    at_each_page()
    page.locator("button.primary").click()
    page.locator("button[name=start]").wait_for()
    at_each_page()
    page.locator("button[name=start]").click()
    page.locator(".clip").first.wait_for()


def shown_trial():
    return current_trial(Sitting.objects.latest("pk"))


# Forced clicks are still real ones. They only skip waiting for the page to hold still, which is slow.
def play_all(page):
    for player in page.locator(".audio").all():
        player.locator(".play").click(force=True)
        player.and_(page.locator(".heard")).wait_for()
    clocks.advance(shown_trial().seconds)


def fill_in(page, value=3):
    trial = shown_trial()
    answers = {} if trial.purpose == "volume" else honest_answers(trial, value)
    for name, answer in answers.items():
        control = page.locator(f'[name="{name}"]')
        if control.count() > 1:
            control.and_(page.locator(f'[value="{answer}"]')).check(force=True)
        else:
            control.fill(str(answer))


def wait_for_page_after(page, trial):
    if trial.position + 1 == trial.sitting.length:
        expect(page.locator("#completion-code")).to_be_visible()
    else:
        following = re.compile(rf"^\D+{trial.position + 2}\D")
        page.locator("#position", has_text=following).wait_for()


def rate_page(page, value=3):
    trial = shown_trial()
    play_all(page)
    fill_in(page, value)
    page.locator("#next").click()
    wait_for_page_after(page, trial)


def rate_to_the_end(page, value=3):
    while shown_trial():
        rate_page(page, value)
