from django.urls import URLPattern, URLResolver, include, path, re_path
from drf_spectacular.views import SpectacularJSONAPIView

from annotation.api import batches, listening, reports, scoring, studies, tokens

_in_a_study = [
    path("", studies.OneStudy.as_view(), name="study"),
    path("systems/", studies.Systems.as_view(), name="systems"),
    path("systems/<int:system>/", studies.OneSystem.as_view(), name="system"),
    path("items/", studies.Items.as_view(), name="items"),
    path("samples.zip", studies.Samples.as_view(), name="samples"),
    path("batches/", batches.Batches.as_view(), name="batches"),
    path("batches/<int:batch>/", batches.OneBatch.as_view(), name="batch"),
    path("batches/<int:batch>/problems/", batches.Problems.as_view(), name="batch_problems"),
    path("batches/<int:batch>/import/", batches.Import.as_view(), name="batch_import"),
    path("batches/<int:batch>/undo/", batches.Undo.as_view(), name="batch_undo"),
    path("scoring/", scoring.Scoring.as_view(), name="scoring"),
    path("scoring/settings/", scoring.Settings.as_view(), name="scoring_settings"),
    path("scoring/results/", scoring.Results.as_view(), name="scoring_results"),
    path("scoring/<slug:step>/", scoring.Steer.as_view(), name="scoring_step"),
    path("tests/", listening.Tests.as_view(), name="tests"),
    path("tests/<int:test>/", listening.OneTest.as_view(), name="test"),
    path("tests/<int:test>/progress/", listening.Progress.as_view(), name="test_progress"),
    path("tests/<int:test>/raters/", listening.Raters.as_view(), name="raters"),
    path("tests/<int:test>/recruiting/", listening.Recruiting.as_view(), name="recruiting"),
    path("tests/<int:test>/links/", listening.Links.as_view(), name="links"),
    path("tests/<int:test>/ratings.<slug:suffix>", reports.Ratings.as_view(), name="ratings"),
    path("tests/<int:test>/<slug:step>/", listening.Step.as_view(), name="test_step"),
    path("compare/", reports.Compare.as_view(), name="compare"),
    path("table.<slug:suffix>", reports.Table.as_view(), name="table"),
    path("report/", reports.Report.as_view(), name="report"),
    path("report/files/<str:name>", reports.ReportFile.as_view(), name="report_file"),
    path("curves.<slug:suffix>", reports.Curves.as_view(), name="curves"),
    path("curves/draft/", reports.DraftOfBest.as_view(), name="draft_best"),
]
_version_1: list[URLPattern | URLResolver] = [
    path("docs/", tokens.reference, name="docs"),
    path("schema/", SpectacularJSONAPIView.as_view(), name="schema"),
    path("studies/", studies.Studies.as_view(), name="studies"),
    re_path(r"^studies/(?P<slug>[-\w]+)/", include(_in_a_study)),
]

urlpatterns = [
    path("account/tokens/", tokens.tokens, name="api_tokens"),
    path("api/v1/", include((_version_1, "api"))),
]
