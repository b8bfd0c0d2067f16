"""Settings from environment variables, with errors that name the variable, and the secret key."""

import contextlib
import os
import re
import secrets
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dj_database_url

from autometrics.errors import InputError

_SITE = re.compile(r"(?P<scheme>https?)://(?P<host>[a-z0-9.-]+|\[[0-9a-f:]+\])(?P<port>:\d{1,5})?/?")
_USUAL_PORTS = {"http": ":80", "https": ":443"}
_CONNECT_SECONDS = 10


def origin_of(url: str, name: str) -> str:
    """As a browser would send it, or blank for no address. `name` is the variable or option that gave it."""
    if not (url := url.strip()):
        return ""
    site = _SITE.fullmatch(url.lower())
    if site is None:
        raise InputError(f"{name} must look like https://listen.example.org, with no path, not '{url}'.")
    # Browsers leave the usual port out of the origin that they send.
    port = (site["port"] or "") if site["port"] != _USUAL_PORTS[site["scheme"]] else ""
    return f"{site['scheme']}://{site['host']}{port}"


def whole_number(name: str, default: int) -> int:
    text = os.environ.get(name, "").strip() or str(default)
    if not text.isdecimal():
        raise InputError(f"{name} must be a whole number, not '{text}'.")
    return int(text)


def postgres_settings() -> dict[str, Any]:
    """From DATABASE_URL, which no error repeats because it holds a password."""
    try:
        database = dj_database_url.parse(os.environ["DATABASE_URL"].strip(), conn_health_checks=True)
    except ValueError:
        database = {}
    if database.get("ENGINE") != "django.db.backends.postgresql" or not database.get("NAME"):
        raise InputError(
            "DATABASE_URL must look like postgres://USER:PASSWORD@HOST/NAME, with any @, :, / or # in the "
            "password percent-encoded. Unset it to use the embedded database."
        )
    _require("psycopg", "DATABASE_URL")
    # Only annotation.quick_sql prepares statements.
    options = {"connect_timeout": _CONNECT_SECONDS, "prepare_threshold": 1, **database.get("OPTIONS", {})}
    return {**database, "CONN_MAX_AGE": 600, "OPTIONS": options}


def broker_url() -> str:
    url = os.environ.get("CELERY_BROKER_URL", "").strip()
    if url and "://" not in url:
        raise InputError("CELERY_BROKER_URL must look like redis://:PASSWORD@HOST:6379/0.")
    if url.startswith("redis"):
        _require("redis", "CELERY_BROKER_URL")
    return url


def bucket_name() -> str:
    name = os.environ.get("EARWITNESS_S3_BUCKET", "").strip()
    if "/" in name:
        raise InputError(
            f"EARWITNESS_S3_BUCKET must be a bucket's name alone, not '{name}'. A folder goes in "
            "EARWITNESS_S3_PREFIX, and the server's address in AWS_ENDPOINT_URL_S3."
        )
    if name:
        _require("storages", "EARWITNESS_S3_BUCKET")
    return name


def _require(module: str, variable: str) -> None:
    if find_spec(module) is None:
        raise InputError(f'{variable} needs the services extra: pip install ".[services]" in a clone.')


def read_or_make_secret(path: Path) -> str:
    if not path.exists():
        # Linking a finished 0600 file means processes that start together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()
