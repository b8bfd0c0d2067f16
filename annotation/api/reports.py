"""A study's results: its report and files, raw ratings, the gate, the paper's table and the curves."""

from collections.abc import Iterable
from typing import Any

from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from rest_framework import serializers
from rest_framework.request import Request

from annotation.api.base import Routes, record
from annotation.api.listening import ListeningTestSerializer
from annotation.models import ListeningTest, Study
from annotation.pages import downloads
from annotation.pages.downloads import BENCHMARK_CHARTS, BENCHMARK_FILES, RAW_WRITERS, REPORT_FILES
from annotation.pages.paper import checked_gate, chosen_results
from annotation.reports.current import CurrentReport, current_benchmark, draft_of_best
from annotation.reports.listening import choose_test
from annotation.reports.records import EVIDENCE_FILES
from annotation.results.curves import Curves
from annotation.results.paper import PaperTable
from annotation.results.paper_layout import choices_from, lay_out_paper
from annotation.studies.audit import test_subject
from annotation.studies.sets import choose_set
from autometrics.options import GateOptions, TableOptions

routes, checkpoints = Routes("Reports"), Routes("Checkpoints")
_CHOICE = [
    OpenApiParameter(
        "test", description="A listening test's id or name. By default, the newest that has ratings."
    ),
    OpenApiParameter("set", description="A test set. By default, the first that the test plays."),
]
_ALSO = OpenApiParameter(
    "also", str, many=True, description="The slug of another study to add the results of."
)
_FILE_NAMES = list(dict.fromkeys([*REPORT_FILES, *EVIDENCE_FILES, *BENCHMARK_FILES, *BENCHMARK_CHARTS]))
_FILE = {(200, "application/json"): OpenApiTypes.OBJECT, (200, "*/*"): OpenApiTypes.BINARY}
_FILE_OR_PICTURE = {
    **_FILE,
    (409, "text/plain"): OpenApiResponse(str, "The picture cannot be drawn, and why."),
}


class CurveChoiceSerializer(serializers.Serializer[None]):
    metric = serializers.CharField(required=False)
    set = serializers.CharField(required=False, source="test_set")
    language = serializers.CharField(required=False)
    run = serializers.CharField(required=False)


def _suffix(among: Iterable[str]) -> OpenApiParameter:
    return OpenApiParameter("suffix", str, "path", enum=list(among))


def _report(request: Request, study: Study) -> CurrentReport | None:
    """None stands for a benchmark study's own."""
    if study.suite and "test" not in request.query_params:
        return None
    test = choose_test(study, request.query_params.get("test"))
    return CurrentReport(study, test, choose_set(study, test, request.query_params.get("set")))


@routes("GET report/", OpenApiTypes.OBJECT, parameters=_CHOICE)
def get_report(request: Request, study: Study) -> dict[str, Any]:
    """Every figure of the report, as in summary.json, and its `verdict` in sentences.
    For a benchmark study, unless you name a test, its results.json."""
    if report := _report(request, study):
        return report.made("api", lambda each: {"verdict": each.verdict, **each.as_dict()})
    return current_benchmark(study).as_dict()


@routes(
    "GET report/files/<str:name>",
    _FILE_OR_PICTURE,
    parameters=[
        *_CHOICE,
        OpenApiParameter("name", str, "path", enum=_FILE_NAMES),
        OpenApiParameter("system", description="For `failures`: one system's label. By default, all."),
        OpenApiParameter("baseline", description="For `failures`: the system to set beside it."),
    ],
)
def download_report_file(request: Request, study: Study, name: str) -> HttpResponseBase:
    """A workbook, tables, a chart or the whole page. A chart with nothing to show is a 404.
    A benchmark study, unless you name a test, has the files that its report's page lists.
    `outputs` has each output's scores, transcript, tags and mean ratings, and `breakdowns` every
    breakdown. They hold every test unless you name one, and are for admins alone while one is open.
    So is `failures`, which has every line of what goes wrong, for all test sets."""
    if name in EVIDENCE_FILES:
        return downloads.evidence_download(request, study, name)
    if report := _report(request, study):
        return downloads.download(request, report, name)
    return downloads.benchmark_download(request, study, name)


@routes("GET tests/<int:test>/ratings.<slug:suffix>", _FILE, parameters=[_suffix(RAW_WRITERS)])
def download_ratings(request: Request, study: Study, test: ListeningTest, suffix: str) -> HttpResponseBase:
    """Every answer, under pseudonyms. Researchers can have them once the test is closed."""
    return downloads.ratings_download(request, test, suffix)


@routes("GET compare/", OpenApiTypes.OBJECT, query=GateOptions, parameters=[_ALSO])
def compare(request: Request, study: Study, options: GateOptions) -> dict[str, Any]:
    """The gate of `earwitness compare`: its `verdict` and `checks`. While a listening test is open,
    only admins get `worst_items`."""
    return checked_gate(request, study, chosen_results(request, study), options).as_dict()


@routes(
    "GET table.<slug:suffix>", _FILE, query=TableOptions, parameters=[_suffix(PaperTable.suffixes), _ALSO]
)
def download_table(request: Request, study: Study, suffix: str, options: TableOptions) -> HttpResponseBase:
    """The paper's table, as `earwitness table` writes it."""
    made = lay_out_paper(chosen_results(request, study), choices_from(options), study.slug)
    return downloads.whole_download(request, made, "table", suffix)


@checkpoints(
    "GET curves.<slug:suffix>",
    _FILE_OR_PICTURE,
    parameters=[
        _suffix(Curves.suffixes),
        OpenApiParameter("run", description="One training run. By default, all."),
    ],
)
def download_curves(request: Request, study: Study, suffix: str) -> HttpResponseBase:
    """Each metric and listening score against step, by set, with the best checkpoint and those that
    cannot be told from it."""
    return downloads.curves_download(request, study, suffix)


@checkpoints("POST curves/draft/", ListeningTestSerializer(), status=201, body=CurveChoiceSerializer)
def draft_best_checkpoints(request: Request, study: Study, given: dict[str, str]) -> ListeningTest:
    """Draft a listening test of the `shortlist` of the first curve that fits."""
    test = draft_of_best(study, **given)
    record(request, study, "drafted", test_subject(test))
    return test
