import pytest
from django.urls import reverse
from playwright.sync_api import expect

from tests.annotation.listening.helpers import make_open_test, rate
from tests.factories import make_study

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_an_admin_excludes_and_restores_a_rater_on_a_phone(admin_page):
    test = make_open_test(make_study())
    rate(test)
    admin_page.set_viewport_size({"width": 360, "height": 740})
    admin_page.goto(test.get_absolute_url())
    assert fits(admin_page)
    admin_page.get_by_role("link", name="Rater quality").click()
    for decision, reason in (("Exclude", "Used loudspeakers"), ("Restore", "That was someone else")):
        admin_page.get_by_text(f"{decision}…").click()
        admin_page.get_by_label("Reason").fill(reason)
        admin_page.get_by_role("button", name=f"{decision} R001").click()
        expect(admin_page.locator("#decisions")).to_contain_text(reason)
    expect(admin_page.get_by_role("status")).to_have_text("R001 is restored.")
    assert fits(admin_page)


def test_a_prolific_id_survives_the_consent_form_and_goes_with_a_withdrawal(page):
    test = make_open_test(make_study())
    page.goto(reverse("join", args=[test.open_link_token]) + "?PROLIFIC_PID=5f1a00anna")
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Continue").click()
    page.get_by_role("link", name="Withdraw and erase my data").click()
    assert test.raters.get().prolific_pid == "5f1a00anna"
    page.get_by_role("button", name="Withdraw and erase my data").click()
    expect(page.get_by_role("heading")).to_have_text("Your data is erased")
    assert test.raters.get().prolific_pid == ""
