"""Every route, and the two views that belong to no feature."""

import logging

from django.conf import settings
from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import URLPattern, URLResolver, include, path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from django.views.defaults import page_not_found

from annotation.jobs.runner import stuck_queues
from annotation.listening.urls import rater_pages


@never_cache
@require_safe
def health(request: HttpRequest) -> JsonResponse:
    """For load balancers and monitors. It needs no login, and names no study or address."""
    try:
        stuck = stuck_queues()
    except Error as error:
        logging.getLogger(__name__).warning("The database is unavailable: %s", error)
        return JsonResponse({"status": "down", "database": False, "stuck_queues": None}, status=503)
    # Raters need no worker, so stuck jobs must not take the site out of a load balancer.
    return JsonResponse({"status": "degraded" if stuck else "ok", "database": True, "stuck_queues": stuck})


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    """In JSON for a program, and in each of the raters' languages for a rater."""
    if request.path_info.startswith("/api/") and not settings.RATERS_ONLY:
        return JsonResponse({"detail": "There is no such route. See /api/v1/docs/."}, status=404)
    for_rater = settings.RATERS_ONLY or request.path_info.startswith(("/join/", "/rate/"))
    return page_not_found(request, exception, "rater/dead_link.html" if for_rater else "404.html")


handler404 = not_found
urlpatterns: list[URLPattern | URLResolver] = [*rater_pages]
if not settings.RATERS_ONLY:
    urlpatterns += [
        path("health/", health, name="health"),
        path("", include("annotation.accounts.views")),
        path("", include("annotation.pages.urls")),
        path("", include("annotation.imports.views")),
        path("", include("annotation.listening.urls")),
        path("", include("annotation.backups.views")),
        path("", include("annotation.api.urls")),
    ]
