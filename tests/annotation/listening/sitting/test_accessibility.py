"""axe-core on every page that a rater can meet, in both languages, on a phone's screen."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import reverse

from annotation.listening.kinds.base import KINDS
from annotation.models import ListeningTest, Rater, Sitting, Trial, Turn
from tests.annotation.listening.browsing import begin, fill_in, link_to, make_test_of_kind, play_all, speed_up
from tests.annotation.listening.helpers import seat_rater
from tests.factories import make_study

pytestmark = [
    pytest.mark.browser,
    pytest.mark.django_db(transaction=True),
    pytest.mark.parametrize(("language", "tag"), [("en", "en"), ("zh", "zh-hans")]),
]


@pytest.fixture
def audit(page, clock, tag):
    speed_up(page)
    page.set_viewport_size({"width": 360, "height": 700})
    # The study's language must win over the browser's.
    page.set_extra_http_headers({"Accept-Language": "zh-CN" if tag == "en" else "en-GB"})

    def check(address=None):
        if address:
            page.goto(address)
        page.wait_for_load_state()
        found = Axe().run(page).response["violations"]
        assert not [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in {"serious", "critical"}]
        assert page.locator("html").get_attribute("lang") == tag
        assert page.locator("h1").inner_text().isascii() == (tag == "en")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    return check


def test_the_page_of_each_kind(page, audit, language):
    study = make_study(items=2, seconds=0.45, language=language, prompts=True)
    for item in study.items.all():
        Turn.objects.create(item=item, position=0, speaker="Sam", text="Hello?", audio=item.prompt_audio)
    for kind in KINDS:
        test = make_test_of_kind(kind, study=study, name=kind, allow_comments=True)
        page.goto(seat_rater(test).rater.get_absolute_url())
        play_all(page)
        fill_in(page)
        audit()


def test_the_pages_around_the_ratings(page, audit, language):
    test = make_test_of_kind("mos", language=language)
    begin(page, link_to(test), language, at_each_page=audit)
    rater = Rater.objects.get()
    own_link = rater.get_absolute_url()
    for purpose in ("volume", "headphones", "dictation", "training"):
        Trial.objects.update(purpose=purpose)
        page.reload()
        play_all(page)
        audit()
    Trial.objects.update(after_break=True)
    audit(own_link)
    audit(reverse("withdraw", args=[rater.token]))
    audit(f"{link_to(test)}?PROLIFIC_PID=")
    ListeningTest.objects.update(status="closed")
    audit(own_link)
    Sitting.objects.update(finished_at=rater.created_at)
    audit(own_link)
    for state in ("turned_away", "withdrawn"):
        Rater.objects.update(**{state: True})
        audit(own_link)
