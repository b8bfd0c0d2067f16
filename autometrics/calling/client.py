"""Requests to an OpenAI-style endpoint, with retries and errors that are safe to show."""

import json
import logging
import math
import os
import random
import re
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from typing import Any, Self, TypeVar

import httpx2

from autometrics.calling.endpoint import Endpoint
from autometrics.calling.model import Attempts, NotSentError, RequestError
from autometrics.errors import ModelError

_T = TypeVar("_T")

_TIMEOUT_SECONDS = 120.0
_CONNECT_SECONDS = 5.0
_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 120.0
_OVER_A_MINUTE = (61.0, 75.0)
# A request that times out may be billed, and is slow to fail, so it gets fewer tries than a 429.
_TRIES_WITH_NO_ANSWER = 2
_NO_CREDIT = re.compile(r"billing_hard_limit|billing_not_active|Free allocated quota|PerDayPer")
# DashScope, known by its path or its words, says insufficient_quota of a limit that passes in a minute.
_DASHSCOPE = re.compile(r"/compatible-mode/|model-studio|Allocated quota")
_WRONG_SET_UP = re.compile(
    r"model_not_found|(invalid|unknown|no such|not a valid) model|is pinned to|api.key"
    r"|model\b.{0,100}(not found|not exist)|voice\b.{0,60}not supported|audio\.voice",
    re.IGNORECASE,
)
_HTTP_LOG = logging.getLogger("httpx2")


class RejectedError(RequestError):
    """The endpoint will not take the request as it stands."""


class ApiClient:
    """Threads can share one. It raises RequestError for one request, or ModelError when none can succeed."""

    def __init__(
        self, endpoint: Endpoint, *, timeout: float | None = None, tries: int = 6, most_lost: int = 3
    ) -> None:
        """It gives the endpoint up when `most_lost` requests in a row have used up their tries."""
        self.endpoint = endpoint
        self._tries, self._most_lost = tries, most_lost
        self._timeout = timeout or _timeout_from_environment()
        self._http = httpx2.Client(
            base_url=endpoint.base_url,
            params=endpoint.query,
            # A server that compresses a stream holds its chunks back.
            headers={**endpoint.headers, "Content-Type": "application/json", "Accept-Encoding": "identity"},
            timeout=httpx2.Timeout(self._timeout, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            follow_redirects=True,  # the library leaves the key out if another host is named
        )
        self._answered_at = 0.0
        self._lost_in_a_row = 0
        self._stopped = threading.Event()
        _HTTP_LOG.addFilter(self._redact_record)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()
        _HTTP_LOG.removeFilter(self._redact_record)

    def stop(self) -> None:
        """Send nothing more. Requests in flight may finish."""
        self._stopped.set()

    def text(self, path: str, body: Mapping[str, Any] | None = None, attempts: Attempts | None = None) -> str:
        return self.send(path, body, lambda response: "".join(response.iter_text()), attempts)

    def send(
        self,
        path: str,
        body: Mapping[str, Any] | None,
        read: Callable[[httpx2.Response], _T],
        attempts: Attempts | None = None,
    ) -> _T:
        """A POST, or a GET if there is no body. A connection that drops during `read` is retried too."""
        attempts = attempts or Attempts()
        once = partial(self._send_once, path, body and json.dumps(body), read, attempts)
        attempt, unanswered, since = 0, 0, time.monotonic()
        while not self._stopped.is_set():
            attempt += 1
            try:
                result = attempts.make(once)
            except httpx2.HTTPStatusError as error:
                cause, limited = self._passing_fault(error.response), error.response.status_code == 429
                asked_wait = _asked_wait(error.response.headers, error.response.text)
            except httpx2.RequestError as error:
                unanswered += 1
                cause, limited, asked_wait = self._no_answer(error), False, 0.0
            else:
                self._answered_at, self._lost_in_a_row = time.monotonic(), 0
                return result
            if asked_wait > _LONGEST_WAIT_SECONDS:
                raise self.give_up(f"it asks for a wait of {asked_wait:.0f} s ({cause})")
            if limited and attempt == self._tries > 1 and self._answered_at > since:
                # The limit lets other threads' requests through, so this one's turn will come.
                attempt, since = attempt - 1, time.monotonic()
            if attempt >= self._tries or unanswered >= _TRIES_WITH_NO_ANSWER:
                raise self._lost(cause)
            wait = asked_wait or _FIRST_WAIT_SECONDS * 2 ** (attempt - 1) * random.uniform(0.75, 1)
            if limited and attempt == self._tries - 1:  # most limits are by the minute
                wait = max(wait, random.uniform(*_OVER_A_MINUTE))
            self._stopped.wait(wait)
        raise NotSentError

    def give_up(self, cause: str) -> ModelError:
        self.stop()
        return self.endpoint.unusable(cause)

    def quoted(self, text: str) -> str:
        """The start of what the endpoint said, with no secret in it."""
        # OpenAI echoes a wrong key with only its middle starred out.
        words = self.endpoint.redact(text).split(maxsplit=200)
        return " ".join("[hidden]" if "****" in word else word for word in words)[:400]

    def _send_once(
        self, path: str, content: Any, read: Callable[[httpx2.Response], _T], attempts: Attempts
    ) -> _T:
        def trace(event: str, facts: object) -> None:
            # The time that it takes to connect is not the model's.
            if event.endswith("send_request_headers.started"):
                attempts.start_clock()

        method = "POST" if content else "GET"
        with self._http.stream(method, path, content=content, extensions={"trace": trace}) as response:
            if not response.is_success:
                response.read()
                response.raise_for_status()
            return read(response)

    def _passing_fault(self, response: httpx2.Response) -> str:
        """Describe a fault that is worth another try, and raise any other."""
        status, body = response.status_code, response.text
        message = body
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            message = str((parsed := response.json()).get("error", parsed)["message"] or body)
        cause = f"HTTP {status}: {self.quoted(message)}"
        is_spent = "insufficient_quota" in body and not _DASHSCOPE.search(self.endpoint.base_url + body)
        if status == 402 or is_spent or _NO_CREDIT.search(body):
            raise self.give_up(f"its quota is used up ({cause})") from None
        if status in (408, 409, 429) or status >= 500:
            return cause
        if status not in (400, 413, 422) or _WRONG_SET_UP.search(body):
            raise self.give_up(cause) from None
        raise RejectedError(f"The endpoint rejected the request with {cause}") from None

    def _no_answer(self, error: httpx2.RequestError) -> str:
        never_connected = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
        if isinstance(error, httpx2.TimeoutException) and not never_connected:
            setting = "--timeout" if self.endpoint.role == "model" else "EARWITNESS_JUDGE_TIMEOUT"
            return f"it timed out after {self._timeout:g} s (see {setting})"
        cause = f"the connection failed ({self.quoted(str(error) or type(error).__name__)})"
        if never_connected and not self._answered_at:
            raise self.give_up(cause) from None
        return cause

    def _lost(self, cause: str) -> Exception:
        self._lost_in_a_row += 1
        if self._lost_in_a_row >= self._most_lost:
            return self.give_up(f"{self._most_lost} requests in a row failed; {cause}")
        return RequestError(f"The request failed: {cause.rstrip('.')}.")

    def _redact_record(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.endpoint.redact(record.getMessage()), None
        return True


def _asked_wait(headers: Mapping[str, str], body: str) -> float:
    if in_body := re.search(r'"retryDelay":\s*"(\d+)[.\d]*s"', body):  # Gemini's, which is rounded down
        return float(in_body[1]) + 1
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) / per_second
    date = parsedate_tz(headers.get("retry-after", ""))
    return max(mktime_tz(date) - time.time(), 0.0) if date else 0.0


def _timeout_from_environment() -> float:
    written = os.environ.get("EARWITNESS_JUDGE_TIMEOUT", "").strip()
    try:
        seconds = float(written or _TIMEOUT_SECONDS)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise ModelError(f"EARWITNESS_JUDGE_TIMEOUT is '{written}'. Set it to a number of seconds above 0.")
    return seconds
