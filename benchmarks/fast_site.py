"""A real server with a fast clock, and an admin who drives it over HTTP."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import requests

from benchmarks.server import running_server
from evalsite.startup import set_up_django

_T = TypeVar("_T")
_ROOT = Path(__file__).resolve().parent.parent


def wait_for(result: Callable[[], _T | None], what: str, seconds: float = 900) -> _T:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if found := result():
            return found
        time.sleep(0.5)
    raise TimeoutError(f"Gave up waiting for {what}.")


class Admin:
    def __init__(self, url: str, username: str, password: str) -> None:
        self.url = url
        self._session = requests.Session()
        self.get("/login/")
        self.post("/login/", {"username": username, "password": password})

    def get(self, path: str) -> requests.Response:
        response = self._session.get(self.url + path, timeout=120)
        response.raise_for_status()
        return response

    def post(self, path: str, data: Mapping[str, Any] | None = None, **files: bytes) -> str:
        """Send a form, and return the path that the server moved on to."""
        response = self._session.post(
            self.url + path,
            data,
            files={name: ("batch.zip", content) for name, content in files.items()},
            headers={"X-CSRFToken": self._session.cookies["csrftoken"]},
            timeout=120,
        )
        response.raise_for_status()
        return response.url.removeprefix(self.url)

    def upload(self, study: str, zipped: bytes) -> None:
        batch = self.post(f"{study}batches/new/", file=zipped)
        wait_for(lambda: f"{batch}confirm/" in self.get(batch).text, "the preview")
        self.post(f"{batch}confirm/")
        wait_for(lambda: f"{study}tests/new/" in self.get(study).text, "the import")

    def open_test(self, study: str, **settings: Any) -> str:
        """Open a test of every system with the form's own defaults, and return its open link."""
        form = self.get(f"{study}tests/new/").text
        test = self.post(f"{study}tests/new/", _defaults(form) | settings)
        self.post(f"{test}do/open/")
        return wait_for(lambda: re.search(r'id="open-link">([^<]+)', self.get(test).text), "the test")[1]


def _defaults(html: str) -> dict[str, Any]:
    fields: dict[str, list[str]] = {}
    for tag in re.findall(r"<input [^>]+>", html):
        attributes = dict(re.findall(r'([\w-]+)="([^"]*)"', tag))
        is_choice = attributes["type"] in ("checkbox", "radio")
        if not is_choice or " checked" in tag:
            fields.setdefault(attributes["name"], []).append(
                attributes.get("value", "on" if is_choice else "")
            )
    for name, value in re.findall(
        r'<select name="(\w+)"(?:(?!</select>).)*?value="([^"]*)" selected', html, re.S
    ):
        fields[name] = [value]
    return fields


def clock_environment(home: Path, speed: float) -> dict[str, str]:
    return {
        "EARWITNESS_HOME": str(home),
        "DJANGO_SETTINGS_MODULE": "benchmarks.fast_clock",
        "BENCHMARK_CLOCK": f"{time.time()} {speed}",
        "PYTHONPATH": str(_ROOT),
    }


@contextmanager
def fast_site(speed: float, **environment: str) -> Iterator[Admin]:
    """This process joins the server's database too, to stand in for ears and to check what was stored."""
    with tempfile.TemporaryDirectory(prefix="earwitness-benchmark-") as home:
        environment |= clock_environment(Path(home), speed)
        with running_server(Path(home), env=environment) as server:
            os.environ.update(environment)
            set_up_django()
            from django.contrib.auth.models import User

            User.objects.create_superuser("benchmark", password="benchmark")
            yield Admin(server.url, "benchmark", "benchmark")
