from django.urls import URLPattern, URLResolver, include, path, re_path
from drf_spectacular.views import SpectacularJSONAPIView

from annotation.api import listening, reports, scoring, studies, tokens

# The raters' come first, because a test's last route takes any word for a step.
_SECTIONS = (studies.routes, studies.uploading, scoring.routes, listening.of_raters, listening.routes)
_in_a_study = [url for each in (*_SECTIONS, reports.routes, reports.checkpoints) for url in each.urls]
_version_1: list[URLPattern | URLResolver] = [
    path("docs/", tokens.reference, name="docs"),
    path("schema/", SpectacularJSONAPIView.as_view(), name="schema"),
    *studies.every_study.urls,
    re_path(r"^studies/(?P<slug>[-\w]+)/", include(_in_a_study)),
]

urlpatterns = [
    path("account/tokens/", tokens.tokens, name="api_tokens"),
    path("api/v1/", include((_version_1, "api"))),
]
