"""An OpenAI-style endpoint: where requests go, what its refusals mean, and keeping its secrets."""

import json
import logging
import math
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import httpx2

from autometrics.calling import Attempts, Model, PassingError, RejectedError
from autometrics.errors import InputError, ModelError
from autometrics.options import ModelOptions

OPENAI_URL = "https://api.openai.com/v1"
_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_SECRET_NAME = re.compile(r"key|token|secret|sig|auth|pass|code", re.IGNORECASE)
_KEY_IN_PATH = re.compile(r"(?<=/)sk-[\w-]{8,}")
# Local servers take placeholders such as "x" or "1", and hiding those would garble every reply.
_SHORTEST_SECRET = 6
TIMEOUT_SECONDS, _CONNECT_SECONDS, _LONGEST_WAIT_SECONDS = 120.0, 5.0, 120.0
_NO_CREDIT_CODES = {"billing_hard_limit_reached", "billing_not_active"}
_WRONG_SET_UP_CODES = {"model_not_found", "invalid_api_key", "API_KEY_INVALID"}
_HTTP_LOG = logging.getLogger("httpx2")


class EndpointError(ModelError):
    """The endpoint was tried, and no request to it can succeed."""


class Endpoint:
    """Any other part may hold secrets: show and store only `public_url`, or the endpoint as a string."""

    def __init__(self, url: str, model: str, *, key_variable: str, role: str, cure: str) -> None:
        """The key is in `key_variable`, or else OPENAI_API_KEY if that is where it belongs."""
        if not (origin := _origin(url)):
            raise ModelError(f"The {role}'s URL must look like http://127.0.0.1:8000/v1. {cure}")
        is_openais = origin in (_origin(OPENAI_URL), _origin(from_environment("OPENAI_BASE_URL")))
        self.key = from_environment(key_variable, "OPENAI_API_KEY" if is_openais else key_variable)
        if not re.fullmatch(r"[!-~]*", self.key):
            raise ModelError(f"The {role}'s key holds a space or a letter outside ASCII. {cure}")
        account = _OPENAI_ACCOUNT if is_openais else {}
        self.headers = {name: value for name, each in account.items() if (value := from_environment(each))}
        self.headers["Authorization"] = f"Bearer {self.key or 'none'}"
        parts = urlsplit(url)
        self.model, self.role, self.cure, self.query = model, role, cure, dict(parse_qsl(parts.query))
        in_query = [value for name, value in self.query.items() if _SECRET_NAME.search(name)]
        login = unquote(parts.password or parts.username or "")
        self._secrets = [self.key, login, *in_query, *_KEY_IN_PATH.findall(parts.path)]
        path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/audio/speech")
        self.base_url = f"{parts.scheme}://{parts.netloc}{path}"
        self.public_url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{self.redact(path)}"

    def __str__(self) -> str:
        return f"{self.model} at {self.public_url}"

    def redact(self, value: Any) -> Any:
        """Text, or a JSON value with text anywhere in it, with the secrets hidden."""
        if isinstance(value, dict):
            return {name: self.redact(each) for name, each in value.items()}
        if isinstance(value, list):
            return [self.redact(each) for each in value]
        return hide(value, self._secrets) if isinstance(value, str) else value

    def quoted(self, text: str) -> str:
        """The start of what the endpoint said, with no secret in it."""
        # OpenAI echoes a wrong key with only its middle starred out.
        words = self.redact(text).split(maxsplit=200)
        return " ".join("[hidden]" if "****" in word else word for word in words)[:400]


def model_under_test(options: ModelOptions, key_variable: str = "") -> Endpoint:
    """Raises InputError, and sends nothing."""
    key_variable = key_variable or "EARWITNESS_MODEL_KEY"
    cure = f"Check --model, --voice, any --dialect, --url (most end in /v1) and the key in {key_variable}."
    try:
        return Endpoint(options.url, options.model, key_variable=key_variable, role="model", cure=cure)
    except ModelError as error:
        raise InputError(str(error)) from None


class ServedModel(Model):
    def __init__(self, endpoint: Endpoint, options: ModelOptions | None = None) -> None:
        super().__init__(options or ModelOptions())
        self.endpoint, self.name = endpoint, endpoint.model
        self._timeout = self.options.timeout or _timeout_from_environment()
        http = httpx2.Client(
            base_url=endpoint.base_url,
            params=endpoint.query,
            # A server that compresses a stream holds its chunks back.
            headers={**endpoint.headers, "Content-Type": "application/json", "Accept-Encoding": "identity"},
            timeout=httpx2.Timeout(self._timeout, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            follow_redirects=True,  # the library leaves the key out if another host is named
        )
        self._http = self.enter_context(http)
        _HTTP_LOG.addFilter(self._redact_record)
        self.callback(_HTTP_LOG.removeFilter, self._redact_record)

    @contextmanager
    def sending(
        self, path: str, body: Mapping[str, Any] | None, attempts: Attempts
    ) -> Iterator[httpx2.Response]:
        """One try: a POST, or a GET if there is no body. The reply is read within the block."""

        def trace(event: str, facts: object) -> None:
            # The time that it takes to connect is not the model's.
            if event.endswith("send_request_headers.started"):
                attempts.start_clock()

        method, content = ("POST", json.dumps(body)) if body else ("GET", None)
        try:
            with self._http.stream(method, path, content=content, extensions={"trace": trace}) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except httpx2.RequestError as error:
            raise self._no_answer(error) from None

    def give_up(self, cause: str) -> EndpointError:
        endpoint, cause = self.endpoint, cause.rstrip(".")
        problem = f"The {endpoint.role} {endpoint} cannot be used: {cause}. {endpoint.cure}"
        return EndpointError(str(super().give_up(problem)))

    def _refusal(self, response: httpx2.Response) -> Exception:
        """It goes by the status and by named fields. A server may reword its messages at any time."""
        status, body = response.status_code, "".join(response.iter_text())
        found: list[tuple[str, Any]] = []
        with suppress(ValueError):  # providers nest these fields to different depths
            json.loads(body, object_pairs_hook=found.extend)
        fields = {name: value for name, value in found if isinstance(value, str)}
        codes = {fields.get(name) for name in ("code", "type", "reason")}
        cause = f"HTTP {status}: {self.endpoint.quoted(fields.get('message') or body)}"
        # DashScope, known by its path, gives this code for a limit that passes in a minute.
        is_spent = "insufficient_quota" in codes and "/compatible-mode/" not in self.endpoint.base_url
        is_spent_today = any(name == "quotaId" and "PerDay" in str(value) for name, value in found)  # Gemini
        if status == 402 or is_spent or is_spent_today or codes & _NO_CREDIT_CODES:
            return self.give_up(f"its quota is used up ({cause})")
        if status in (408, 409, 429) or status >= 500:
            if (wait := _asked_wait(response.headers, fields)) > _LONGEST_WAIT_SECONDS:
                return self.give_up(f"it asks for a wait of {wait:.0f} s ({cause})")
            return PassingError(f"The request failed: {cause.rstrip('.')}.", wait, status == 429)
        if status not in (400, 413, 422) or codes & _WRONG_SET_UP_CODES or fields.get("param") == "voice":
            return self.give_up(cause)
        return RejectedError(f"The endpoint rejected the request with {cause}")

    def _no_answer(self, error: httpx2.RequestError) -> Exception:
        cause = f"the connection failed ({self.endpoint.quoted(str(error) or type(error).__name__)})"
        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
            if not self._answered_at:
                return self.give_up(cause)
        elif isinstance(error, httpx2.TimeoutException):
            setting = "--timeout" if self.endpoint.role == "model" else "EARWITNESS_JUDGE_TIMEOUT"
            cause = f"it timed out after {self._timeout:g} s (see {setting})"
        return PassingError(f"The request failed: {cause}.", is_unanswered=True)

    def _redact_record(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.endpoint.redact(record.getMessage()), None
        return True


def hide(text: str, secrets: Iterable[str]) -> str:
    real = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
    forms = {form for each in real for form in (each, quote(each, safe=""), each.replace("/", r"\/"))}
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, "[hidden]")
    return text


def from_environment(*names: str) -> str:
    """The value of the first that is set."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def _origin(url: str) -> tuple[str, str, int] | None:
    """None if it is not a web address."""
    with suppress(ValueError):
        parts, is_plain = urlsplit(url), url.isprintable() and not re.search(r"[ \\]", url)
        if is_plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
    return None


def _asked_wait(headers: Mapping[str, str], fields: Mapping[str, str]) -> float:
    if delay := re.fullmatch(r"(\d+)[.\d]*s", fields.get("retryDelay", "")):  # Gemini's, rounded down
        return float(delay[1]) + 1
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) / per_second
    date = parsedate_tz(headers.get("retry-after", ""))
    return max(mktime_tz(date) - time.time(), 0.0) if date else 0.0


def _timeout_from_environment() -> float:
    written = from_environment("EARWITNESS_JUDGE_TIMEOUT")
    with suppress(ValueError):
        if 0 < (seconds := float(written or TIMEOUT_SECONDS)) < math.inf:
            return seconds
    raise ModelError(f"EARWITNESS_JUDGE_TIMEOUT is '{written}'. Set it to a number of seconds above 0.")
