import socket

import pytest
from django.urls import reverse

from annotation.links import check_rater_link
from annotation.listening.sitting.joining import add_raters
from autometrics.errors import InputError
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
    assert ("work only on this machine" in page.text) == (not origin)
    assert ("Check the link" in page.text) == bool(origin)


def test_only_raters_links_go_through_the_raters_port(admin_client, settings):
    settings.RATERS_ORIGIN = "https://tunnel.example.org"
    test = make_open_test(make_study())
    page = admin_client.get(test.get_absolute_url())
    assert f"https://tunnel.example.org/join/{test.open_link_token}/" in page.text
    colleague = {"invite-colleague": "Mei", "invite-role": "researcher"}
    invited = admin_client.post(reverse("invite", args=[test.study.slug]), colleague)
    assert "http://testserver/invitation/" in invited.text


def test_the_check_says_what_is_wrong_with_the_public_address(live_server, settings):
    token = make_open_test(make_study()).open_link_token
    settings.PUBLIC_ORIGIN = live_server.url
    assert "works" in check_rater_link(token)
    with pytest.raises(InputError, match=r"HTTP 404\), but not as this server"):
        check_rater_link("unknown")
    settings.RATERS_ORIGIN = live_server.url
    with pytest.raises(InputError, match="leads to the main port"):
        check_rater_link(token)
    with socket.socket() as nobody_listens:
        nobody_listens.bind(("127.0.0.1", 0))
        settings.RATERS_ORIGIN = f"http://127.0.0.1:{nobody_listens.getsockname()[1]}"
        with pytest.raises(InputError, match="did not answer"):
            check_rater_link(token)
