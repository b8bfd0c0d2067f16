"""The route that load balancers and monitors ask. It needs no login, and names no study or address."""

import logging

from django.db import Error
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from annotation.jobs.health import stuck_queues


@never_cache
@require_safe
def health(request: HttpRequest) -> JsonResponse:
    try:
        stuck = stuck_queues()
    except Error as error:
        logging.getLogger(__name__).warning("The database is unavailable: %s", error)
        return JsonResponse({"status": "down", "database": False, "stuck_queues": None}, status=503)
    # Raters need no worker, so stuck jobs must not take the site out of a load balancer.
    return JsonResponse({"status": "degraded" if stuck else "ok", "database": True, "stuck_queues": stuck})
