"""Where requests go, and the secrets that must go nowhere else."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from autometrics.options import DEFAULT_JUDGE, Options
from autometrics.weights import ModelError

_DEFAULT_HOST = "api.openai.com"
_HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(r"key|token|secret|sig|auth|pass|code", re.IGNORECASE)
_KEY_IN_PATH = re.compile(r"(?<=/)sk-[\w-]{8,}")
# Local servers take placeholders such as "x" or "1", and hiding those would garble every reply.
_SHORTEST_SECRET = 6
_JUDGE_CURE = (
    "Check the model (--judge-model, the study's setting or EARWITNESS_JUDGE_MODEL), the URL (--judge-url or "
    "EARWITNESS_JUDGE_URL; most end in /v1) and the key (EARWITNESS_JUDGE_KEY or OPENAI_API_KEY)."
)


class EndpointError(ModelError):
    """The endpoint was tried, and no request to it can succeed."""


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """`url` and `key` may hold secrets: show and store only `public_url`, or the endpoint as a string."""

    model: str
    url: str = field(repr=False)
    key: str = field(default="", repr=False)
    role: str = "judge"
    cure: str = field(default=_JUDGE_CURE, repr=False)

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
        return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/').removesuffix('/chat/completions')}"

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url).query))

    @property
    def public_url(self) -> str:
        parts = urlsplit(self.base_url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{self.redact(parts.path)}"

    def redact(self, text: str) -> str:
        secrets = {
            form
            for secret in (self.key, *_secrets_in(self.url))
            for form in (secret, quote(secret, safe=""), secret.replace("/", r"\/"))
            if len(secret) >= _SHORTEST_SECRET
        }
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, _HIDDEN)
        return text

    def unusable(self, cause: str) -> EndpointError:
        return EndpointError(f"The {self.role} {self} cannot be used: {cause.rstrip('.')}. {self.cure}")


def find_endpoint(options: Options) -> Endpoint:
    """The user's choice, then the environment's, then the default. Raises ModelError, and sends nothing."""
    endpoint = Endpoint(
        model=options.judge_model.strip() or _from_environment("EARWITNESS_JUDGE_MODEL") or DEFAULT_JUDGE,
        url=options.judge_url.strip()
        or _from_environment("EARWITNESS_JUDGE_URL", "OPENAI_BASE_URL")
        or f"https://{_DEFAULT_HOST}/v1",
        key=_from_environment("EARWITNESS_JUDGE_KEY", "OPENAI_API_KEY"),
    )
    if not endpoint.key and urlsplit(endpoint.url).hostname == _DEFAULT_HOST:
        raise ModelError(
            f"The judge {endpoint} needs a key. Set EARWITNESS_JUDGE_KEY or OPENAI_API_KEY, or name another "
            "OpenAI-compatible endpoint with --judge-url or EARWITNESS_JUDGE_URL."
        )
    return endpoint


def _from_environment(*names: str) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and has_host and url.isprintable() and " " not in url


def _secrets_in(url: str) -> list[str]:
    parts = urlsplit(url)
    in_query = [value for name, value in parse_qsl(parts.query) if _SECRET_NAME.search(name)]
    login = unquote(parts.password or parts.username or "")
    return list(filter(None, [login, *in_query, *_KEY_IN_PATH.findall(parts.path)]))
