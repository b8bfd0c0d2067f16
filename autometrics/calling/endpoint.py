"""Where requests go, and the secrets that must go nowhere else."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from autometrics.errors import InputError, ModelError
from autometrics.options import ModelOptions

OPENAI_URL = "https://api.openai.com/v1"
_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(r"key|token|secret|sig|auth|pass|code", re.IGNORECASE)
_KEY_IN_PATH = re.compile(r"(?<=/)sk-[\w-]{8,}")
# Local servers take placeholders such as "x" or "1", and hiding those would garble every reply.
_SHORTEST_SECRET = 6


class EndpointError(ModelError):
    """The endpoint was tried, and no request to it can succeed."""


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """`url` and `key` may hold secrets: show and store only `public_url`, or the endpoint as a string."""

    model: str
    url: str = field(repr=False)
    key: str = field(default="", repr=False)
    role: str = "model"
    cure: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if not _is_web_address(self.url):
            raise ModelError(f"The {self.role}'s URL must look like http://127.0.0.1:8000/v1. {self.cure}")
        if not re.fullmatch(r"[!-~]*", self.key):
            raise ModelError(f"The {self.role}'s key holds a space or a letter outside ASCII. {self.cure}")

    def __str__(self) -> str:
        return f"{self.model} at {self.public_url}"

    @property
    def base_url(self) -> str:
        parts = urlsplit(self.url)
        path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/audio/speech")
        return f"{parts.scheme}://{parts.netloc}{path}"

    @property
    def headers(self) -> dict[str, str]:
        account = _OPENAI_ACCOUNT if _is_openais(self.url) else {}
        headers = {name: value for name, variable in account.items() if (value := from_environment(variable))}
        return headers | {"Authorization": f"Bearer {self.key or 'none'}"}

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url).query))

    @property
    def public_url(self) -> str:
        parts = urlsplit(self.base_url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{self.redact(parts.path)}"

    def redact(self, text: str) -> str:
        return hide(text, [self.key, *_secrets_in(self.url)])

    def redact_all(self, value: Any) -> Any:
        """A JSON value, with every text in it redacted."""
        if isinstance(value, dict):
            return {name: self.redact_all(each) for name, each in value.items()}
        if isinstance(value, list):
            return [self.redact_all(each) for each in value]
        return self.redact(value) if isinstance(value, str) else value

    def unusable(self, cause: str) -> EndpointError:
        return EndpointError(f"The {self.role} {self} cannot be used: {cause.rstrip('.')}. {self.cure}")


def endpoint_at(url: str, model: str, *, key_variable: str, role: str, cure: str) -> Endpoint:
    """With the key in `key_variable`, or else OPENAI_API_KEY if that is where it belongs. Sends nothing."""
    key = from_environment(key_variable) or (from_environment("OPENAI_API_KEY") if _is_openais(url) else "")
    return Endpoint(model=model, url=url, key=key, role=role, cure=cure)


def model_under_test(options: ModelOptions, key_variable: str = "") -> Endpoint:
    """Raises InputError, and sends nothing."""
    key_variable = key_variable or "EARWITNESS_MODEL_KEY"
    cure = f"Check --model, --voice, any --dialect, --url (most end in /v1) and the key in {key_variable}."
    try:
        return endpoint_at(options.url, options.model, key_variable=key_variable, role="model", cure=cure)
    except ModelError as error:
        raise InputError(str(error)) from None


def hide(text: str, secrets: Iterable[str]) -> str:
    forms = {
        form
        for secret in secrets
        for form in (secret, quote(secret, safe=""), secret.replace("/", r"\/"))
        if len(secret) >= _SHORTEST_SECRET
    }
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, _HIDDEN)
    return text


def from_environment(*names: str) -> str:
    """The value of the first that is set."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def _is_openais(url: str) -> bool:
    """Whether the account in the OPENAI_* variables is used at this address."""
    own = (OPENAI_URL, from_environment("OPENAI_BASE_URL"))
    return _is_web_address(url) and _origin(url) in {_origin(each) for each in own if _is_web_address(each)}


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return (
        parts.scheme in ("http", "https") and has_host and url.isprintable() and not re.search(r"[ \\]", url)
    )


def _secrets_in(url: str) -> list[str]:
    parts = urlsplit(url)
    in_query = [value for name, value in parse_qsl(parts.query) if _SECRET_NAME.search(name)]
    login = unquote(parts.password or parts.username or "")
    return list(filter(None, [login, *in_query, *_KEY_IN_PATH.findall(parts.path)]))
