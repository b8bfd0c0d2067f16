"""A wrong address is answered in JSON for a program, and in each of the raters' languages for a rater."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.defaults import page_not_found


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path_info.startswith("/api/") and not settings.RATERS_ONLY:
        return JsonResponse({"detail": "There is no such route. See /api/v1/docs/."}, status=404)
    for_rater = settings.RATERS_ONLY or request.path_info.startswith(("/join/", "/rate/"))
    return page_not_found(request, exception, "rater/dead_link.html" if for_rater else "404.html")
