"""The deployment page's nginx example, in front of the real server, over TLS."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
import requests

from benchmarks.server import running_server
from tests.conftest import ROOT
from tests.servers import printed, wait_for

# It needs no database of the tests', but `make test-services` is what installs nginx.
pytestmark = [pytest.mark.services, pytest.mark.django_db]

AROUND_THE_EXAMPLE = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi; access_log off;
    server {{ listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; {example} }}
}}
"""
CERTIFY = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"


@contextmanager
def running_nginx(folder, port, upstream):
    example = re.search(r"^location / \{.*?^\}", (ROOT / "docs/admin/deployment.md").read_text(), re.S | re.M)
    config = AROUND_THE_EXAMPLE.format(
        port=port, example=example[0].replace("http://127.0.0.1:8000", upstream)
    )
    (folder / "nginx.conf").write_text(config)
    subprocess.run([*CERTIFY.split(), "-addext", "subjectAltName=DNS:localhost"], cwd=folder, check=True)
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_for(lambda: (folder / "nginx.pid").exists(), seconds=20)
            yield
        finally:
            process.terminate()


@pytest.fixture
def site(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"https://localhost:{port}"
    environment = {"EARWITNESS_URL": url, "EARWITNESS_LOGINS_PER_ADDRESS": "2"}
    with (
        running_server(tmp_path / "home", env=environment) as server,
        running_nginx(tmp_path, port, server.url),
    ):
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "cert.pem"))
        yield url


def post(session, site, path, form, **headers):
    token = {"csrfmiddlewaretoken": session.cookies["csrftoken"]}
    return session.post(site + path, form | token, headers={"Origin": site, **headers})


def test_an_admin_works_over_https_and_a_visitor_cannot_choose_their_address(site, tmp_path):
    with requests.Session() as admin, requests.Session() as visitor:
        assert "max-age=31536000" in admin.get(site).headers["Strict-Transport-Security"]
        post(
            admin, site, "/login/", {"username": "admin", "password": printed(tmp_path / "home", "Password")}
        )
        assert {cookie.name: cookie.secure for cookie in admin.cookies} == {
            "csrftoken": True,
            "sessionid": True,
        }
        made = post(admin, site, "/new-study/", {"name": "Voices", "language": "en"})
        assert made.url == f"{site}/studies/voices/"
        colleague = {"invite-colleague": "Mei", "invite-role": "researcher"}
        invited = post(admin, site, "/studies/voices/invitations/", colleague)
        assert f"{site}/invitation/" in invited.text

        visitor.get(site)
        guesses = [
            post(
                visitor,
                site,
                "/login/",
                {"username": f"user{n}", "password": "guess"},
                **{"X-Forwarded-For": f"192.0.2.{n}"},
            )
            for n in range(3)
        ]
        assert [guess.status_code for guess in guesses] == [200, 200, 429]
