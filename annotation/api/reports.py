"""A study's report, its files and a test's raw ratings."""

from django.http import StreamingHttpResponse
from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework.exceptions import NotFound, PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import StudyView
from annotation.api.listening import ListeningView
from annotation.pages.downloads import (
    BENCHMARK_CHARTS,
    BENCHMARK_FILES,
    REPORT_FILES,
    benchmark_download,
    evidence_download,
    report_download,
)
from annotation.reports.current import CurrentReport, current_benchmark
from annotation.reports.listening import choose_test
from annotation.reports.raw import may_read_raw_ratings, raw_csv, raw_json
from annotation.reports.records import EVIDENCE_FILES
from annotation.results.writers import CONTENT_TYPES
from annotation.studies.sets import choose_set

_TEST = OpenApiParameter(
    "test", description="A listening test's id or name. By default, the newest that has ratings."
)
_SET = OpenApiParameter("set", description="A test set. By default, the first that the test plays.")
_FILE_NAMES = list(dict.fromkeys([*REPORT_FILES, *EVIDENCE_FILES, *BENCHMARK_FILES, *BENCHMARK_CHARTS]))
_RAW = {"csv": raw_csv, "json": raw_json}
_FILE = {(200, "application/json"): OpenApiTypes.OBJECT, (200, "*/*"): OpenApiTypes.BINARY}


@extend_schema(tags=["Reports"])
class _ReportView(StudyView):
    @property
    def is_of_benchmark(self) -> bool:
        return bool(self.study.suite) and "test" not in self.request.query_params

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
            return Response(current_benchmark(self.study).as_dict())
        return Response(self.report().made("api", lambda each: {"verdict": each.verdict, **each.as_dict()}))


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
            return evidence_download(request, self.study, name)
        if self.is_of_benchmark:
            return benchmark_download(request, self.study, name)
        return report_download(request, self.report(), name)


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
