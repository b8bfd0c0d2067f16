"""A study's results: its report and files, raw ratings, the gate, the paper's table and the curves."""

from django.http import StreamingHttpResponse
from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound, PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import StudyView, read
from annotation.api.listening import ListeningView
from annotation.api.listening_shapes import ListeningTestSerializer
from annotation.pages.curves import file_response
from annotation.pages.downloads import (
    BENCHMARK_CHARTS,
    BENCHMARK_FILES,
    REPORT_FILES,
    benchmark_download,
    evidence_download,
    report_download,
)
from annotation.pages.paper import chosen_results, is_blind, table_download
from annotation.reports.current import CurrentReport, current_benchmark, draft_of_best
from annotation.reports.listening import choose_test
from annotation.reports.raw import raw_csv, raw_json
from annotation.reports.records import EVIDENCE_FILES
from annotation.results import curves
from annotation.results.document import CONTENT_TYPES
from annotation.results.gate import run_gate
from annotation.results.paper import PaperTable
from annotation.results.paper_layout import choices_from, lay_out_paper
from annotation.studies.access import may_see_answers
from annotation.studies.audit import test_subject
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
        if not may_see_answers(request.user, self.test):
            raise PermissionDenied("Raw ratings are for admins alone until every test of these items closes.")
        return StreamingHttpResponse(_RAW[suffix](self.test), content_type=CONTENT_TYPES[suffix])


def _repeated(name: str, description: str, *, required: bool = False) -> OpenApiParameter:
    return OpenApiParameter(name, str, many=True, description=description, required=required)


_ALSO = _repeated("also", "The slug of another study, whose results join this one's.")


@extend_schema(tags=["Reports"])
class Compare(StudyView):
    @extend_schema(
        operation_id="compare",
        parameters=[
            OpenApiParameter("new", required=True, description="The system that may ship."),
            OpenApiParameter("against", required=True, description="The one that it must not fall behind."),
            _repeated("margin", "METRIC=AMOUNT: how much worse it may be, such as wer=0.3.", required=True),
            _repeated("set", "Check only these test sets."),
            OpenApiParameter(
                "shared_items", bool, description="Allow a pass though `against` lacks many of the items."
            ),
            _ALSO,
        ],
        responses=OpenApiTypes.OBJECT,
    )
    def get(self, request: Request, slug: str) -> Response:
        """The gate of `earwitness compare`: its `verdict` and `checks`. While a listening test is open,
        only admins get `worst_items`."""
        query = request.query_params
        gate = run_gate(
            chosen_results(request, self.study),
            query.get("new", ""),
            query.get("against", ""),
            query.getlist("margin"),
            sets=query.getlist("set"),
            shared_items=query.get("shared_items", "").lower() in ("true", "1"),
            blind=is_blind(request, self.study),
        )
        return Response(gate.as_dict())


@extend_schema(tags=["Reports"])
class Table(StudyView):
    @extend_schema(
        operation_id="download_table",
        parameters=[
            OpenApiParameter("suffix", str, "path", enum=list(PaperTable.suffixes)),
            _repeated("rows", "The systems, in order."),
            _repeated("columns", "Metrics, sets or SET/METRIC, in order."),
            _repeated("reference", "Systems that stand apart, unranked. Blank for none."),
            _repeated("rename", "OLD=NEW, for a system, a column or a set."),
            _repeated("decimals", "N for all columns, or COLUMN=N."),
            OpenApiParameter("caption", description="The caption's first sentence."),
            _ALSO,
        ],
        responses=_FILE,
    )
    def get(self, request: Request, slug: str, suffix: str) -> HttpResponseBase:
        """The paper's table, as `earwitness table` writes it."""
        query = request.query_params
        choices = choices_from(
            rows=query.getlist("rows"),
            columns=query.getlist("columns"),
            reference=query.getlist("reference") or None,
            rename=query.getlist("rename"),
            decimals=query.getlist("decimals"),
            caption=query.get("caption", ""),
        )
        return table_download(
            request, self.study, lay_out_paper(chosen_results(request, self.study), choices), suffix
        )


@extend_schema(tags=["Checkpoints"])
class Curves(StudyView):
    @extend_schema(
        operation_id="download_curves",
        parameters=[
            OpenApiParameter("suffix", str, "path", enum=list(curves.Curves.suffixes)),
            OpenApiParameter("run", description="One training run. By default, all."),
        ],
        responses={
            **_FILE,
            (409, "text/plain"): OpenApiResponse(str, "The picture cannot be drawn, and why."),
        },
    )
    def get(self, request: Request, slug: str, suffix: str) -> HttpResponseBase:
        """Each metric and listening score against step, by set, with the best checkpoint and those that
        cannot be told from it."""
        return file_response(request, self.study, suffix)


@extend_schema(tags=["Checkpoints"])
class DraftOfBest(StudyView):
    class CurveChoiceSerializer(serializers.Serializer[None]):
        metric = serializers.CharField(required=False)
        set = serializers.CharField(required=False, source="test_set")
        language = serializers.CharField(required=False)
        run = serializers.CharField(required=False)

    serializer_class = ListeningTestSerializer

    @extend_schema(
        operation_id="draft_best_checkpoints",
        request=CurveChoiceSerializer,
        responses={201: ListeningTestSerializer},
    )
    def post(self, request: Request, slug: str) -> Response:
        """Draft a listening test of the `shortlist` of the first curve that fits."""
        test = draft_of_best(self.study, **read(request, self.CurveChoiceSerializer))
        self.record(self.study, "drafted", test_subject(test))
        return self.reply(test, 201)
