import json
import os
import runpy
import subprocess
import sys

import pytest

from autometrics.errors import InputError
from evalsite.environment import whole_number
from tests.conftest import ROOT

pytestmark = pytest.mark.slow

# Django's own test client, in a process that has the production settings.
VISITS = """
import json
from django.core.management import call_command
from django.test import Client
call_command("migrate", verbosity=0)
site, proxied = {"host": "listen.example.org"}, {"x-forwarded-proto": "https"}
page = Client().get("/login/", headers=site | proxied)
print(json.dumps({
    "page": page.status_code,
    "hsts": page["Strict-Transport-Security"],
    "secure cookie": page.cookies["csrftoken"]["secure"],
    "over http": Client().get("/login/", headers=site)["Location"],
    "other host": Client().get("/login/", headers={"host": "other.example.org"} | proxied).status_code,
    "health by address": Client().get("/health/", headers={"host": "10.0.0.5:8000"}).status_code,
}))
"""


def manage(home, *arguments):
    ours = ("DJANGO_", "DATABASE_URL", "CELERY_", "EARWITNESS_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    env |= {"EARWITNESS_HOME": str(home), "EARWITNESS_URL": "https://listen.example.org"}
    command = [sys.executable, ROOT / "manage.py", *arguments]
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_deployment_check_is_clean(tmp_path):
    assert "no issues (0 silenced)" in manage(tmp_path, "check", "--deploy", "--fail-level", "WARNING")


def test_one_variable_keeps_all_but_the_health_route_to_https_and_one_host(tmp_path):
    assert json.loads(manage(tmp_path, "shell", "--no-imports", "-c", VISITS).splitlines()[-1]) == {
        "page": 200,
        "hsts": "max-age=31536000; includeSubDomains; preload",
        "secure cookie": True,
        "over http": "https://listen.example.org/login/",
        "other host": 400,
        "health by address": 200,
    }


@pytest.mark.parametrize(
    ("url", "origin"),
    [("https://Lab.example:443/", "https://lab.example"), ("http://lab.example:81", "http://lab.example:81")],
)
def test_the_origin_is_written_as_browsers_send_it(monkeypatch, url, origin):
    monkeypatch.setenv("EARWITNESS_URL", url)
    loaded = runpy.run_module("evalsite.settings")
    assert (loaded["PUBLIC_ORIGIN"], loaded["ALLOWED_HOSTS"][0]) == (origin, "lab.example")


@pytest.mark.parametrize("url", ["lab.example", "https://lab.example/earwitness", "https://"])
def test_an_unusable_address_is_refused_by_name(monkeypatch, url):
    monkeypatch.setenv("EARWITNESS_URL", url)
    with pytest.raises(InputError, match="EARWITNESS_URL must look like"):
        runpy.run_module("evalsite.settings")


def test_a_limit_that_is_no_number_is_refused_by_name(monkeypatch):
    monkeypatch.setenv("EARWITNESS_PROXIES", "yes")
    with pytest.raises(InputError, match="EARWITNESS_PROXIES must be a whole number"):
        whole_number("EARWITNESS_PROXIES", 0)
