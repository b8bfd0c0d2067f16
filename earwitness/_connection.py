"""Requests to the REST API: errors, pages, the rate limit and waiting."""

import copy
import itertools
from collections.abc import Callable
from time import monotonic, sleep
from typing import Any, cast

import httpx2

from autometrics.errors import InputError

Json = dict[str, Any]

_TIMEOUT = httpx2.Timeout(600, connect=15)
_PAGE_SIZE = 1000
_MOST_TRIES = 5
_LONGEST_PAUSE = 60
# Long enough for a server to restart.
_LONGEST_OUTAGE = 120


class ApiError(InputError):
    """The server refused, or what was asked of it did not come about."""


class UnreachableError(ApiError):
    """No answer came from Earwitness itself."""


class Connection:
    def __init__(self, url: str, token: str, longest_wait: float | None) -> None:
        self.url = url.strip().rstrip("/").removesuffix("/api/v1")
        if not self.url.lower().startswith(("http://", "https://")):
            raise ApiError(
                "Give the server's address, starting with https:// or http://, or set EARWITNESS_URL."
            )
        token = token.strip()
        if not (token and token.isascii() and token.isprintable()):
            raise ApiError("Give a token from the server's API tokens page, or set EARWITNESS_TOKEN.")
        self._headers = {"Authorization": f"Bearer {token}"}
        self._longest_wait, self._base = longest_wait, f"{self.url}/api/v1/"

    def under(self, path: str) -> "Connection":
        """The same, for the routes below this one."""
        inner = copy.copy(self)
        inner._base += path
        return inner

    def send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        address = self._base + path
        for _ in range(_MOST_TRIES):
            try:
                reply = httpx2.request(method, address, headers=self._headers, timeout=_TIMEOUT, **options)
            except (httpx2.RequestError, httpx2.InvalidURL) as error:
                raise UnreachableError(f"No answer from {self.url}: {error}") from error
            pause = reply.headers.get("Retry-After", "")
            # A change that met an outage may have been made, so only a read is repeated after one.
            if not (pause.isdecimal() and reply.status_code in ((429, 503) if method == "GET" else (429,))):
                break
            sleep(min(int(pause), _LONGEST_PAUSE))
        if not reply.is_success:
            kind = UnreachableError if reply.status_code in (502, 503, 504) else ApiError
            raise kind(f"{_reason(reply)} ({reply.status_code} for {method} {address})")
        return reply

    def one(self, method: str, path: str, **options: Any) -> Json:
        reply = self.send(method, path, **options)
        try:
            return cast(Json, reply.json())
        except ValueError:
            raise ApiError(f"{self.url} did not answer in JSON. Check that it is Earwitness.") from None

    def get(self, path: str, **filters: Any) -> Json:
        return self.one("GET", path, params=_given(filters))

    def content(self, path: str, **filters: Any) -> bytes:
        return self.send("GET", path, params=_given(filters)).content

    def every(self, path: str, **filters: str | None) -> list[Json]:
        rows = []
        # Not by the reply's `next`, which behind a proxy can name an address that the token is not for.
        for number in itertools.count(1):
            page = self.get(path, **filters, page=number, page_size=_PAGE_SIZE)
            rows += page["results"]
            if not page["next"]:
                break
        return rows

    def wait(self, path: str, until: Callable[[Json], object], what: str) -> Json:
        started = answered = monotonic()
        while True:
            try:
                if until(state := self.get(path)):
                    return state
                answered = monotonic()
            except UnreachableError:
                if monotonic() - answered > _LONGEST_OUTAGE:
                    raise
            if self._longest_wait is not None and monotonic() - started >= self._longest_wait:
                raise ApiError(
                    f"Stopped waiting for {what} after {self._longest_wait:g} s. The server goes on with it."
                )
            sleep(min(0.2 + (monotonic() - started) / 20, 5))  # so a long wait is about 5% too long at most


def _given(filters: Json) -> Json:
    return {name: value for name, value in filters.items() if value is not None}


def _reason(reply: httpx2.Response) -> str:
    if reply.is_redirect:
        return f"The server points to {reply.headers.get('Location')}. Correct its address."
    try:
        return str(reply.json()["detail"])
    except (ValueError, KeyError, TypeError):
        is_words = reply.headers.get("Content-Type", "").startswith("text/plain")
        return reply.text[:500].strip() if is_words else f"{reply.reason_phrase}."
