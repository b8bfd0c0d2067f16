import pytest
from django.urls import reverse

from annotation.listening.sitting.joining import add_raters
from tests.annotation.listening.helpers import make_open_test
from tests.factories import make_study


@pytest.mark.parametrize("origin", ["", "https://listen.example.org:8443"])
def test_raters_links_have_the_public_address_whatever_host_the_admin_used(admin_client, settings, origin):
    settings.PUBLIC_ORIGIN, settings.ALLOWED_HOSTS = origin, ["localhost"]
    test = make_open_test(make_study())
    [rater] = add_raters(test, ["Mei"])
    page = admin_client.get(reverse("test", args=[test.study.slug, test.pk]), headers={"Host": "localhost"})
    site = origin or "http://localhost"
    assert f"{site}/join/{test.open_link_token}/" in page.text
    assert f"{site}/rate/{rater.token}/" in page.text
    assert page.context["is_local"] == (not origin)
