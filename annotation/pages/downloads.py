"""Documents as downloads, for the pages and the REST API alike."""

from collections.abc import Collection, Iterable
from functools import partial

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from annotation.models import ListeningTest, Study
from annotation.pages.navigation import errors_as_404
from annotation.reports.current import CurrentReport, current_benchmark, current_curves
from annotation.reports.raw import raw_csv, raw_json
from annotation.reports.records import EVIDENCE_FILES, evidence_pieces
from annotation.results.document import CONTENT_TYPES, PICTURE_TYPES, Document
from annotation.results.writers import CHART_NAMES, write
from annotation.studies.access import keep_blind, may_see_answers
from autometrics.errors import InputError

_WHOLE = (
    "summary.csv",
    "summary.json",
    "summary.xlsx",
    "tables.tex",
    "tables.md",
    "report.html",
    "methods.txt",
)
REPORT_FILES = (*_WHOLE, *(f"{chart}.{suffix}" for chart in CHART_NAMES for suffix in PICTURE_TYPES))
# These say which model said what, and so would unblind a listening test.
_NAMING_RESPONSES = ("items.csv", "items.json")
BENCHMARK_FILES = (
    *(name.replace("summary", "results") for name in _WHOLE),
    "differences.csv",
    *_NAMING_RESPONSES,
)
BENCHMARK_CHARTS = tuple(f"categories.{suffix}" for suffix in PICTURE_TYPES)
RAW_WRITERS = {"csv": raw_csv, "json": raw_json}


def attachment(content: bytes | Iterable[str], *name: str) -> HttpResponseBase:
    """The words of its `name` are joined by hyphens, and the last has the suffix."""
    headers = {"Content-Disposition": content_disposition_header(True, "-".join(filter(None, name))) or ""}
    respond = HttpResponse if isinstance(content, bytes) else StreamingHttpResponse
    return respond(content, content_type=CONTENT_TYPES[name[-1].partition(".")[2]], headers=headers)


def download(
    request: HttpRequest, source: Document | CurrentReport, name: str, offered: Collection[str] = REPORT_FILES
) -> HttpResponseBase:
    """`name` is such as tables.tex or means.svg."""
    part, _, suffix = name.partition(".")
    outline = source.outline if isinstance(source, CurrentReport) else source
    if name not in offered or (suffix in PICTURE_TYPES and part not in outline.charts):
        raise Http404("There is no such file.")
    make = source.file if isinstance(source, CurrentReport) else partial(write, source)
    try:
        return attachment(make(suffix, part, narrow="narrow" in request.GET), outline.file_prefix, name)
    except InputError as error:  # such as a font that the server lacks
        return _conflict(str(error))


def benchmark_download(request: HttpRequest, study: Study, name: str) -> HttpResponseBase:
    if not study.suite:
        raise Http404("This study holds no benchmark.")
    if name in _NAMING_RESPONSES:
        keep_blind(request, study, study.items.all())
    return download(request, current_benchmark(study), name, [*BENCHMARK_FILES, *BENCHMARK_CHARTS])


def curves_download(request: HttpRequest, study: Study, suffix: str) -> HttpResponseBase:
    with errors_as_404():
        found = current_curves(study, request.GET.get("run", ""))
    if suffix in PICTURE_TYPES and not found.curves:
        return _conflict(f"There is no curve to draw. {found.verdict[0]}")
    return whole_download(request, found, "curves", suffix)


def whole_download(request: HttpRequest, document: Document, name: str, suffix: str) -> HttpResponseBase:
    """Of a document that is one file in each of its formats."""
    return download(request, document, f"{name}.{suffix}", [f"{name}.{each}" for each in document.suffixes])


def ratings_download(request: HttpRequest, test: ListeningTest, suffix: str) -> HttpResponseBase:
    if suffix not in RAW_WRITERS:
        raise Http404("Ask for ratings.csv or ratings.json.")
    if not may_see_answers(request.user, test):
        raise PermissionDenied(
            "Until every test of these items closes, only admins can download raw ratings."
        )
    name = (test.study.slug, f"test{test.pk}", "simulated" * test.study.simulated, f"ratings.{suffix}")
    return attachment(RAW_WRITERS[suffix](test), *name)


def evidence_download(request: HttpRequest, study: Study, name: str) -> HttpResponseBase:
    if name not in EVIDENCE_FILES:
        raise Http404("This study has no such file.")
    # Each names the system behind a clip: a group can be a single item.
    keep_blind(request, study, study.items.all())
    pieces = evidence_pieces(study, name, request.GET.dict())
    return attachment(pieces, study.slug, "simulated" * study.simulated, name)


def _conflict(reason: str) -> HttpResponse:
    return HttpResponse(reason, content_type=CONTENT_TYPES["txt"], status=409)
