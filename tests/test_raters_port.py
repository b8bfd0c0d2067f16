"""`serve --raters-port`, with nginx in front of that port as a tunnel's far end, over TLS."""

import os
import shutil
import socket
import sys

import pytest
import requests
from django.db import connection
from django.urls import reverse

from annotation.models import Rating
from benchmarks.server import running_server
from tests.annotation.listening import browsing
from tests.evalsite.test_routes import RULE_OF, routes
from tests.servers import log_in, printed
from tests.test_behind_a_proxy import running_nginx

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")


def assert_only_raters_pages_answer(site, admin, test):
    values = {"slug": test.study.slug, "token": test.open_link_token}
    values |= {"extension": "csv", "suffix": "csv", "name": "summary.csv"}
    closed = [
        reverse(name, kwargs={key: values.get(key, test.pk) for key in keys})
        for name, keys in routes()
        if RULE_OF[name] != "link" or name in ("invitation", "read_only_link")
    ]
    assert {"/login/", f"/studies/{test.study.slug}/"} < set(closed)
    with requests.Session() as visitor:
        visitor.cookies.update(admin.cookies.get_dict())
        for path in [*closed, "/api/v1/studies/", "/api/v1/docs/"]:
            assert visitor.get(site + path, allow_redirects=False).status_code == 404, path


@pytest.mark.browser
@pytest.mark.slow
@pytest.mark.skipif(not NGINX, reason="Needs nginx: make servers.")
def test_a_rater_sits_the_test_through_a_tls_proxy_and_reaches_nothing_else(
    browser, transactional_db, admin_user, clock, settings, tmp_path, monkeypatch
):
    home = tmp_path / "home"
    home.mkdir()
    (home / "earwitness.sqlite3").symlink_to(connection.settings_dict["NAME"])
    (home / "media").symlink_to(settings.MEDIA_ROOT)
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.PBKDF2PasswordHasher"]
    admin_user.set_password("password")
    admin_user.save()
    test = browsing.make_test_of_kind("mos", items=1)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    site, certificate = f"https://localhost:{port}", str(tmp_path / "cert.pem")
    command = [sys.executable, "-m", "evalsite", "serve", "--no-workers", "--raters-port=0"]
    environment = {
        "EARWITNESS_SIGN_UPS_PER_ADDRESS": "2",
        "EARWITNESS_WEB_PROCESSES": "1",
        "SSL_CERT_FILE": certificate,
    }
    with (
        running_server(home, command=[*command, f"--public-url={site}/"], env=environment) as server,
        running_nginx(tmp_path, port, printed(home, "Raters' port").rstrip("/")),
        log_in(server.url, "admin", "password") as admin,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", certificate)
        link, tests_page = site + browsing.link_to(test), server.url + test.get_absolute_url()
        assert link in admin.get(tests_page).text
        checked = admin.post(f"{tests_page}links/check/", {"csrfmiddlewaretoken": admin.cookies["csrftoken"]})
        assert f"The link works: {site}" in checked.text
        assert_only_raters_pages_answer(site, admin, test)

        page = context.new_page()
        browsing.begin(page, link)
        audio = site + reverse("trial_audio", args=[browsing.shown_trial().token, 0])
        part = requests.get(audio, headers={"Range": "bytes=8-11"})
        assert (part.status_code, part.content) == (206, b"WAVE")
        browsing.rate_to_the_end(page)
        assert Rating.objects.filter(counted=True).count() == 2
        assert [cookie["secure"] for cookie in context.cookies() if cookie["name"] == "rater"] == [True]

        def sign_up(address, **headers):
            return requests.post(address, {"consent": "on"}, headers=headers).status_code

        # The proxy adds the true address last, so a visitor cannot choose their own.
        assert [sign_up(link, **{"X-Forwarded-For": f"192.0.2.{n}"}) for n in (1, 2)] == [200, 429]
        as_the_proxy = printed(home, "Raters' port").rstrip("/") + browsing.link_to(test)
        assert sign_up(as_the_proxy, **{"X-Forwarded-For": "192.0.2.9"}) == 200
