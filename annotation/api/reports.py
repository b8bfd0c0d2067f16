"""A study's report, its files and a test's raw ratings."""

import json

from django.http import StreamingHttpResponse
from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework.exceptions import NotFound, PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import StudyView
from annotation.api.listening import ListeningView
from annotation.evidence.exports import EVIDENCE_FILES, evidence_response
from annotation.pages import bench as bench_views
from annotation.reports.current import CurrentReport
from annotation.reports.figures.report import choose_test
from annotation.reports.formats.exports import CONTENT_TYPES, EXPORT_NAMES
from annotation.reports.formats.raw import may_read_raw_ratings, raw_csv, raw_json
from annotation.reports.formats.summary import figures_json
from annotation.reports.wording.document import Document
from annotation.studies.sets import choose_set

_TEST = OpenApiParameter(
    "test", description="A listening test's id or name. By default, the newest that has ratings."
)
_SET = OpenApiParameter("set", description="A test set. By default, the first that the test plays.")
_FILE_NAMES = list(dict.fromkeys([*EXPORT_NAMES, *EVIDENCE_FILES, *bench_views.FILE_NAMES]))
_RAW = {"csv": raw_csv, "json": raw_json}
_FILE = {(200, "application/json"): OpenApiTypes.OBJECT, (200, "*/*"): OpenApiTypes.BINARY}


@extend_schema(tags=["Reports"])
class _ReportView(StudyView):
    @property
    def is_of_benchmark(self) -> bool:
        return bool(self.study.suite) and "test" not in self.request.query_params

    def document(self) -> Document:
        return self.report().document

    def report(self) -> CurrentReport:
        test = choose_test(self.study, self.request.query_params.get("test"))
        return CurrentReport(
            self.study, test, choose_set(self.study, test, self.request.query_params.get("set"))
        )


class Report(_ReportView):
    @extend_schema(operation_id="get_report", parameters=[_TEST, _SET], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """Every figure of the report, as in summary.json, and its `verdict` in sentences.
        For a benchmark study, unless you name a test, its results.json."""
        if self.is_of_benchmark:
            return Response(
                json.loads(bench_views.file_response(request, self.study, "results.json").content)
            )
        verdict, figures = self.report().made("api", lambda each: (each.verdict, figures_json(each)))
        return Response({"verdict": verdict, **json.loads(figures)})


class ReportFile(_ReportView):
    @extend_schema(
        operation_id="download_report_file",
        parameters=[
            _TEST,
            _SET,
            OpenApiParameter("name", str, "path", enum=_FILE_NAMES),
            OpenApiParameter("system", description="For `failures`: one system's label. By default, all."),
            OpenApiParameter("baseline", description="For `failures`: the system to set beside it."),
        ],
        responses={
            **_FILE,
            (409, "text/plain"): OpenApiResponse(str, "The server has no font for a chart's text."),
        },
    )
    def get(self, request: Request, slug: str, name: str) -> HttpResponseBase:
        """A workbook, tables, a chart or the whole page. A chart with nothing to show is a 404.
        A benchmark study, unless you name a test, has the files that its report's page lists.
        `outputs` has each output's scores, transcript, tags and mean ratings, and `breakdowns` every
        breakdown. They hold every test unless you name one, and are for admins alone while one is open.
        So is `failures`, which has every line of what goes wrong, for all test sets."""
        if name in EVIDENCE_FILES:
            return evidence_response(request, self.study, name)
        if self.is_of_benchmark:
            return bench_views.file_response(request, self.study, name)
        return self.report().download(name)


@extend_schema(tags=["Reports"])
class Ratings(ListeningView):
    @extend_schema(
        operation_id="download_ratings",
        parameters=[OpenApiParameter("suffix", str, "path", enum=list(_RAW))],
        responses=_FILE,
    )
    def get(self, request: Request, slug: str, test: int, suffix: str) -> HttpResponseBase:
        """Every answer, under pseudonyms. Researchers can have them once the test is closed."""
        if suffix not in _RAW:
            raise NotFound("Ask for ratings.csv or ratings.json.")
        if not may_read_raw_ratings(request.user, self.test):
            raise PermissionDenied("Raw ratings are for admins alone until every test of these items closes.")
        return StreamingHttpResponse(_RAW[suffix](self.test), content_type=CONTENT_TYPES[suffix])
