from django.urls import include, path

from evalsite.health import health
from evalsite.not_found import not_found

handler404 = not_found

urlpatterns = [
    path("health/", health, name="health"),
    path("", include("annotation.accounts.urls")),
    path("", include("annotation.studies.urls")),
    path("", include("annotation.batches.urls")),
    path("", include("annotation.listening.urls")),
    path("", include("annotation.scoring.urls")),
    path("", include("annotation.reports.urls")),
    path("", include("annotation.ratings_files.urls")),
    path("", include("annotation.reports.export_urls")),
    path("", include("annotation.evidence.urls")),
    path("", include("annotation.checkpoints.urls")),
    path("", include("annotation.bench.urls")),
    path("", include("annotation.paper.urls")),
    path("", include("annotation.judge_audit.urls")),
    path("", include("annotation.backups.urls")),
    path("", include("annotation.api.urls")),
]
