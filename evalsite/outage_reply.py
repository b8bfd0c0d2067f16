"""While a service is down, every request fails alike: each gets a 503, and one line in the log."""

import logging

from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from annotation.outages import describe_outage

_RETRY = {"Retry-After": "5"}


class OutageMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        # SQLite reports a mistake in a query as it does an outage, and a mistake needs its traceback.
        may_be_a_mistake = connection.vendor == "sqlite" and isinstance(exception, DatabaseError)
        if may_be_a_mistake or not (outage := describe_outage(exception)):
            return None
        logging.getLogger(__name__).warning("%s", outage)
        if request.path.startswith("/api/"):
            detail = {"detail": "The server's database or storage is unavailable. Try again shortly."}
            return JsonResponse(detail, status=503, headers=_RETRY)
        return HttpResponse(render_to_string("500.html"), status=503, headers=_RETRY)
