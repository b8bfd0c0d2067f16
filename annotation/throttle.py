"""Limits on how often something may be tried, shared by all web processes through the database."""

import ipaddress
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from annotation import clock
from annotation.models import AttemptCount


@transaction.atomic
def allow(name: str, *, limit: int, window: timedelta) -> bool:
    """Count an attempt, unless `limit` were made in the window that the first one opened. 0 is no limit."""
    if not limit:
        return True
    now, key = clock.now(), _key(name)
    AttemptCount.objects.filter(expires_at__lte=now).delete()
    AttemptCount.objects.bulk_create([AttemptCount(key, expires_at=now + window)], ignore_conflicts=True)
    return bool(AttemptCount.objects.filter(key=key, count__lt=limit).update(count=F("count") + 1))


def refund(name: str) -> None:
    """Take back an attempt that turned out well. Counting first stops parallel guesses from slipping by."""
    AttemptCount.objects.filter(key=_key(name), count__gt=0).update(count=F("count") - 1)


def allow_sign_up(request: HttpRequest, test_id: int) -> bool:
    name = f"sign-up {test_id} {client_address(request)}"
    return allow(name, limit=settings.SIGN_UPS_PER_ADDRESS, window=timedelta(hours=1))


def client_address(request: HttpRequest) -> str:
    """Each of our proxies appends an address to X-Forwarded-For. Any before those could be made up."""
    forwarded = [hop.strip() for hop in request.headers.get("X-Forwarded-For", "").split(",") if hop.strip()]
    hops: list[str] = [*forwarded, request.META.get("REMOTE_ADDR", "")]
    return _subscriber(hops[max(len(hops) - 1 - settings.PROXY_COUNT, 0)])


def _subscriber(hop: str) -> str:
    # Some proxies add the client's port, which changes with every connection.
    if hop.startswith("["):
        hop = hop[1:].partition("]")[0]
    elif hop.count(":") == 1:
        hop = hop.partition(":")[0]
    try:
        address = ipaddress.ip_address(hop)
    except ValueError:
        return hop
    if isinstance(address, ipaddress.IPv4Address):
        return str(address)
    # One IPv6 subscriber has a whole /64 to choose from.
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))


def _key(name: str) -> str:
    return salted_hmac(__name__, name, algorithm="sha256").hexdigest()
