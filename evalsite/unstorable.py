"""PostgreSQL refuses text that SQLite takes: a NUL character, or more than a column's length."""

import logging

from django.db import DataError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

_MESSAGE = "The request holds a NUL character, or a value that is too long or too large to store."


class UnstorableValueMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, DataError):
            return None
        logging.getLogger(__name__).warning("The database refused a value in %r: %s", request.path, exception)
        if request.accepts("text/html"):
            return HttpResponse(_MESSAGE, content_type="text/plain", status=400)
        return JsonResponse({"detail": _MESSAGE}, status=400)
