"""Chat completions from an OpenAI-compatible endpoint, with retries and errors that are safe to show."""

import json
import logging
import math
import os
import random
import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Self, TypeVar

import openai

from autometrics.judge.endpoint import Endpoint
from autometrics.storing import storable
from autometrics.weights import ModelError

_T = TypeVar("_T")

_TIMEOUT_SECONDS = 120.0
_CONNECT_SECONDS = 5.0
_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 120.0
_OVER_A_MINUTE = (61.0, 75.0)
# A request that times out may be billed, and is slow to fail, so it gets fewer tries than a 429.
_TRIES_WITH_NO_ANSWER = 2
_LOST_IN_A_ROW = 3
_FIXED_TEMPERATURE = re.compile(r"(^|/)(gpt-[5-9]|o\d)")
_NO_CREDIT = re.compile(r"billing_hard_limit|billing_not_active|Free allocated quota|PerDayPer")
# DashScope, known by its path or its words, says insufficient_quota of a limit that passes in a minute.
_DASHSCOPE = re.compile(r"/compatible-mode/|model-studio|Allocated quota")
_WRONG_SET_UP = re.compile(
    r"model_not_found|(invalid|unknown|no such|not a valid) model|is pinned to|api.key"
    r"|model\b.{0,100}(not found|not exist)|voice\b.{0,60}not supported|audio\.voice",
    re.IGNORECASE,
)
_HTTP_LOGGERS = ("httpx", "httpx2", "openai._base_client")


class RequestError(Exception):
    """One request failed, and others may yet succeed."""


@dataclass(frozen=True, kw_only=True)
class Reply:
    """`model` is the name that the server gave, and `parameters` are those that it accepted."""

    text: str
    refusal: str
    finish_reason: str
    model: str
    prompt_tokens: int
    completion_tokens: int
    reasoning_tokens: int
    parameters: dict[str, float]


class _RejectedError(RequestError):
    """The endpoint will not take the request as it stands."""


class ChatClient:
    """Threads can share one. It raises RequestError for one request, or ModelError when none can succeed."""

    def __init__(self, endpoint: Endpoint, *, timeout: float | None = None, attempts: int = 6) -> None:
        self.endpoint = endpoint
        self._attempts = attempts
        self._timeout = timeout or _timeout_from_environment()
        self._sdk = openai.OpenAI(
            base_url=endpoint.base_url,
            default_query=endpoint.query,
            api_key=endpoint.key or "none",
            timeout=openai.Timeout(self._timeout, connect=_CONNECT_SECONDS),
            # The library's own retries would repeat a request whose quota is spent.
            max_retries=0,
        )
        self._refused = {"temperature"} if _FIXED_TEMPERATURE.search(endpoint.model) else set()
        self._answered_at = 0.0
        self._lost_in_a_row = 0
        self._stopped = threading.Event()
        for name in _HTTP_LOGGERS:
            logging.getLogger(name).addFilter(self._redact_record)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._sdk.close()
        for name in _HTTP_LOGGERS:
            logging.getLogger(name).removeFilter(self._redact_record)

    def stop(self) -> None:
        """Send nothing more. Requests in flight may finish."""
        self._stopped.set()

    def complete(
        self, messages: Sequence[Mapping[str, Any]], *, max_tokens: int, temperature: float | None = None
    ) -> Reply:
        """One text reply. A parameter that the endpoint refuses is replaced or left out from then on."""
        while True:
            limit = "max_tokens" if "max_completion_tokens" in self._refused else "max_completion_tokens"
            parameters: dict[str, float] = {limit: max_tokens}
            if temperature is not None and "temperature" not in self._refused:
                parameters["temperature"] = temperature
            try:
                return self._complete(messages, parameters)
            except _RejectedError as error:
                if not (refused := _refused_parameters(str(error), parameters)):
                    raise
                self._refused |= refused

    def send(self, request: Callable[[openai.OpenAI], _T]) -> _T:
        """Run any call of the openai library under this client's rules for retries and errors."""
        attempt, unanswered, since = 0, 0, time.monotonic()
        while not self._stopped.is_set():
            attempt += 1
            try:
                result = request(self._sdk)
            except openai.APIStatusError as error:
                cause, limited = self._passing_fault(error), error.status_code == 429
                asked_wait = _asked_wait(error.response.headers, error.response.text)
            except openai.APIError as error:
                unanswered += 1
                cause, limited, asked_wait = self._no_answer(error), False, 0.0
            else:
                self._answered_at, self._lost_in_a_row = time.monotonic(), 0
                return result
            if asked_wait > _LONGEST_WAIT_SECONDS:
                raise self._fail(f"it asks for a wait of {asked_wait:.0f} s ({cause})")
            if limited and attempt == self._attempts > 1 and self._answered_at > since:
                # The limit lets other threads' requests through, so this one's turn will come.
                attempt, since = attempt - 1, time.monotonic()
            if attempt >= self._attempts or unanswered >= _TRIES_WITH_NO_ANSWER:
                raise self._give_up(cause)
            wait = asked_wait or _FIRST_WAIT_SECONDS * 2 ** (attempt - 1) * random.uniform(0.75, 1)
            if limited and attempt == self._attempts - 1:  # most limits are by the minute
                wait = max(wait, random.uniform(*_OVER_A_MINUTE))
            self._stopped.wait(wait)
        raise RequestError("The request was not sent, because the run had stopped.")

    def _complete(self, messages: Any, parameters: dict[str, Any]) -> Reply:
        text = self.send(
            lambda sdk: (
                sdk.chat.completions.with_raw_response.create(
                    model=self.endpoint.model, messages=messages, **parameters
                ).http_response.text
            )
        )
        if text.lstrip().startswith("<"):
            raise self._fail("it answers with a web page, not a chat completion")
        try:
            return _read_reply(json.loads(self.endpoint.redact(text)), parameters)
        except (ValueError, TypeError, AttributeError, LookupError):
            raise RequestError(f"The reply is not a chat completion: {self._quoted(text)}") from None

    def _passing_fault(self, error: openai.APIStatusError) -> str:
        """Describe a fault that is worth another try, and raise any other."""
        status, body = error.status_code, error.response.text
        message = error.body.get("message") if isinstance(error.body, dict) else None
        cause = f"HTTP {status}: {self._quoted(str(message or body))}"
        is_spent = "insufficient_quota" in body and not _DASHSCOPE.search(self.endpoint.base_url + body)
        if status == 402 or is_spent or _NO_CREDIT.search(body):
            raise self._fail(f"its quota is used up ({cause})") from None
        if status in (408, 409, 429) or status >= 500:
            return cause
        if status not in (400, 413, 422) or _WRONG_SET_UP.search(body):
            raise self._fail(cause) from None
        raise _RejectedError(f"The endpoint rejected the request with {cause}") from None

    def _no_answer(self, error: openai.APIError) -> str:
        reason = error.__cause__ or error
        if isinstance(error, openai.APITimeoutError) and "Connect" not in type(reason).__name__:
            return f"it timed out after {self._timeout:g} s (see EARWITNESS_JUDGE_TIMEOUT)"
        cause = f"the connection failed ({self._quoted(str(reason) or type(reason).__name__)})"
        if "Connect" in type(reason).__name__ and not self._answered_at:
            raise self._fail(cause) from None
        return cause

    def _give_up(self, cause: str) -> Exception:
        self._lost_in_a_row += 1
        if self._lost_in_a_row >= _LOST_IN_A_ROW:
            return self._fail(f"{_LOST_IN_A_ROW} requests in a row failed; {cause}")
        return RequestError(f"The request failed: {cause.rstrip('.')}.")

    def _fail(self, cause: str) -> ModelError:
        self.stop()
        return self.endpoint.unusable(cause)

    def _quoted(self, text: str) -> str:
        # OpenAI echoes a wrong key with only its middle starred out.
        words = self.endpoint.redact(text).split()
        return " ".join("[hidden]" if "****" in word else word for word in words)[:400]

    def _redact_record(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.endpoint.redact(record.getMessage()), None
        return True


def _refused_parameters(message: str, sent: Mapping[str, float]) -> set[str]:
    if re.search(r"too (large|long)|context length|limit was reached", message):
        return set()
    return {name for name in ("temperature", "max_completion_tokens") if name in sent and name in message}


def _read_reply(body: Any, parameters: dict[str, float]) -> Reply:
    choice = (body["choices"] or [{}])[0]
    message, usage = choice.get("message") or {}, body.get("usage") or {}
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content)
    return Reply(
        text=storable(str(content or "")),
        refusal=storable(str(message.get("refusal") or "")),
        finish_reason=storable(str(choice.get("finish_reason") or "")),
        model=storable(str(body.get("model") or "")),
        **token_counts(usage),
        parameters=parameters,
    )


def token_counts(usage: Mapping[str, Any]) -> dict[str, int]:
    reasoning = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
    counts = {name: usage.get(name) for name in ("prompt_tokens", "completion_tokens")}
    return {name: int(count or 0) for name, count in (counts | {"reasoning_tokens": reasoning}).items()}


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
