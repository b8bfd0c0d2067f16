"""How a simulated rater reaches the site: over HTTP, or through Django's request handler in this process."""

import json
import time
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlencode, urljoin

import requests
from django.test import Client

_JSON = "application/json"
_FORM = "application/x-www-form-urlencoded"
_local_time = datetime.now(UTC)


class Reply(NamedTuple):
    status: int
    path: str  # after any redirects
    body: bytes


class Browser(Protocol):
    def get(self, path: str) -> Reply: ...
    def post(self, path: str, data: Mapping[str, Any], *, as_json: bool = False) -> Reply: ...
    def wait(self, seconds: float) -> None: ...


def _encoded(data: Mapping[str, Any], as_json: bool) -> tuple[str, str]:
    return (json.dumps(data), _JSON) if as_json else (urlencode(data), _FORM)


class HttpBrowser:
    """For a server whose clock runs `speed` times as fast as ours."""

    def __init__(self, session: requests.Session, site: str, speed: float) -> None:
        self._session, self._site, self._speed = session, site, speed

    def get(self, path: str) -> Reply:
        return self._send("GET", path)

    def post(self, path: str, data: Mapping[str, Any], *, as_json: bool = False) -> Reply:
        body, content_type = _encoded(data, as_json)
        return self._send("POST", path, data=body, headers={"Content-Type": content_type})

    def wait(self, seconds: float) -> None:
        time.sleep(seconds / self._speed)

    def _send(self, method: str, path: str, **options: Any) -> Reply:
        response = self._session.request(method, urljoin(self._site, path), timeout=60, **options)
        return Reply(response.status_code, response.request.path_url, response.content)


def local_now() -> datetime:
    """A clock that moves only while a `LocalBrowser` waits, so that a busy machine changes no result."""
    return _local_time


class LocalBrowser:
    def __init__(self) -> None:
        self._client = Client(headers={"Host": "localhost"}, enforce_csrf_checks=True)

    def get(self, path: str) -> Reply:
        return self._reply(self._client.get(path, follow=True))

    def post(self, path: str, data: Mapping[str, Any], *, as_json: bool = False) -> Reply:
        return self._reply(self._client.post(path, *_encoded(data, as_json), follow=True))

    def wait(self, seconds: float) -> None:
        global _local_time
        _local_time += timedelta(seconds=seconds)

    def _reply(self, response: Any) -> Reply:
        return Reply(response.status_code, response.request["PATH_INFO"], response.content)
