"""Addresses that are handed to other people, and whether those people can reach them."""

from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.crypto import salted_hmac

from autometrics.errors import InputError

_CHECK_SECONDS = 10


def public_url(request: HttpRequest, path: str) -> str:
    """A proxy, or an admin's tunnel, can give a request a host that means nothing to anyone else."""
    return settings.PUBLIC_ORIGIN + path if settings.PUBLIC_ORIGIN else request.build_absolute_uri(path)


def rater_url(request: HttpRequest, path: str) -> str:
    return settings.RATERS_ORIGIN + path if settings.RATERS_ORIGIN else public_url(request, path)


def is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return host in ("localhost", "::1") or host.startswith("127.")


def address_to_check() -> str:
    """Only one that the server was started with: a request's own host is its sender's choice."""
    return str(settings.RATERS_ORIGIN or settings.PUBLIC_ORIGIN)


def proof_of_identity(token: str) -> str:
    """What only this installation can answer when a test's link is checked."""
    return salted_hmac(__name__, token, algorithm="sha256").hexdigest()


def check_rater_link(token: str) -> str:
    """Open a test's link from outside, as a rater would. InputError says what went wrong on the way."""
    import httpx2

    if not (site := address_to_check()):
        raise InputError("The server has no public address to check. Start it with --public-url.")
    cure = "Check that the tunnel or proxy is running, and points at the raters' port."
    try:
        reply = httpx2.get(site + reverse("join_check", args=[token]), timeout=_CHECK_SECONDS)
    except httpx2.HTTPError as error:
        raise InputError(f"{site} did not answer ({error}). {cure}") from error
    proof, _, port = reply.text.partition(" ")
    if proof != proof_of_identity(token):
        raise InputError(f"{site} answered (HTTP {reply.status_code}), but not as this server. {cure}")
    if settings.RATERS_ORIGIN and port != "raters":
        raise InputError(f"{site} leads to the main port, so anyone can see the login page. {cure}")
    return f"The link works: {site} leads to this server."
