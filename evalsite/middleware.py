"""What every request passes through. Raters wait on it, so it touches no database."""

import logging
from typing import Any

from django.db import DatabaseError, DataError, connection
from django.http import HttpRequest, HttpResponse, HttpResponsePermanentRedirect, JsonResponse
from django.middleware.common import CommonMiddleware
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from annotation.outages import BusyError, describe_outage

_log = logging.getLogger(__name__)

_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self' blob:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# Charts and downloads carry their styles and pictures inside them, and never run a script.
_FILE_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
)
_RETRY = {"Retry-After": "5"}
_UNAVAILABLE = "The server's database or storage is unavailable. Try again shortly."
_UNSTORABLE = "The request holds a NUL character, or a value that is too long or too large to store."


class CommonExceptHealthMiddleware(CommonMiddleware):
    """A load balancer asks for /health/ by a machine's address, which is not among the allowed hosts."""

    def process_request(self, request: HttpRequest) -> HttpResponsePermanentRedirect | None:
        return None if request.path_info == "/health/" else super().process_request(request)


class ResponseMiddleware(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """Adds the content security policy, unless the view has its own, and keeps a redirect's method."""
        is_chart = response.get("Content-Type", "").startswith("image/svg")
        is_download = response.get("Content-Disposition", "").startswith("attachment")
        policy = _FILE_POLICY if is_chart or is_download else _PAGE_POLICY
        response.setdefault("Content-Security-Policy", policy)
        # After a 301 for a missing slash or for HTTPS, a POST would become a GET and seem to have worked.
        if response.status_code == 301 and request.method not in ("GET", "HEAD"):
            response.status_code = 308
        return response

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        """While a service is down, every request fails alike: each gets a 503, and one line in the log."""
        if isinstance(exception, DataError):
            # PostgreSQL refuses text that SQLite takes: a NUL character, or more than a column's length.
            _log.warning("The database refused a value in %r: %s", request.path, exception)
            return _saying(request, _UNSTORABLE, status=400)
        if isinstance(exception, BusyError):
            return _saying(request, f"{exception} Try again in a minute.", status=503, headers=_RETRY)
        # SQLite reports a mistake in a query as it does an outage, and a mistake needs its traceback.
        may_be_a_mistake = connection.vendor == "sqlite" and isinstance(exception, DatabaseError)
        if may_be_a_mistake or not (outage := describe_outage(exception)):
            return None
        _log.warning("%s", outage)
        if request.path.startswith("/api/"):
            return _saying(request, _UNAVAILABLE, status=503, headers=_RETRY)
        return HttpResponse(render_to_string("500.html"), status=503, headers=_RETRY)


def _saying(request: HttpRequest, text: str, **reply: Any) -> HttpResponse:
    if request.accepts("text/html") and not request.path.startswith("/api/"):
        return HttpResponse(render_to_string("message.html", {"text": text, **reply}), **reply)
    return JsonResponse({"detail": text}, **reply)
