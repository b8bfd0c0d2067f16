from django.conf import settings
from django.urls import URLPattern, URLResolver, include, path

from annotation.listening.urls import rater_pages
from evalsite.health import health
from evalsite.not_found import not_found

handler404 = not_found

urlpatterns: list[URLPattern | URLResolver] = [*rater_pages]
if not settings.RATERS_ONLY:
    urlpatterns += [
        path("health/", health, name="health"),
        path("", include("annotation.accounts.urls")),
        path("", include("annotation.pages.urls")),
        path("", include("annotation.imports.views")),
        path("", include("annotation.listening.urls")),
        path("", include("annotation.backups.urls")),
        path("", include("annotation.api.urls")),
    ]
