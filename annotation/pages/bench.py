"""A benchmark study's report."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header

from annotation.bench.completeness import shortfalls
from annotation.bench.exports import FILES, NAMES_RESPONSES
from annotation.bench.figures import chart_file
from annotation.bench.results import StudyResults, study_results
from annotation.bench.tables import report_tables, verdict
from annotation.figure_cache.store import remembered
from annotation.listening.kinds.base import KINDS
from annotation.models import Study
from annotation.reports.formats.bench_chart import can_draw
from annotation.reports.formats.charts.drawing import PICTURE_TYPES
from annotation.studies.access import study_member
from annotation.studies.blinding import keep_blind
from autometrics.errors import InputError

FILE_NAMES = (*FILES, *(f"categories.{suffix}" for suffix in PICTURE_TYPES))


@study_member
def report(request: HttpRequest, study: Study) -> HttpResponse:
    results = _results(study)
    context = {
        "study": study,
        "results": results,
        "verdict": verdict(results),
        "shortfalls": [
            (name, words, results.runs[name].result.overall.failed)
            for name, words in shortfalls(results).items()
        ],
        "has_chart": can_draw({name: run.result for name, run in results.runs.items()}),
        "tables": report_tables(results),
        "tests": study.tests.filter(kind__in=KINDS).exclude(opened_at=None).order_by("pk"),
        "files": list(FILES),
    }
    return render(request, "bench/report.html", context)


@study_member
def download(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    return file_response(request, study, name)


@study_member
def chart(request: HttpRequest, study: Study, suffix: str) -> HttpResponse:
    return file_response(request, study, f"categories.{suffix}")


def file_response(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    """One of `FILE_NAMES`, for a member of the study."""
    if name not in FILE_NAMES:
        raise Http404("This report has no such file.")
    if name in NAMES_RESPONSES:
        keep_blind(request, study, study.items.all())
    results, suffix = _results(study), name.partition(".")[2]
    if name in FILES:
        write, content_type = FILES[name]
        return _attachment(write(results), content_type, f"{study.slug}-{name}")
    if not results.runs:
        raise Http404("This report has no such chart.")
    try:
        picture = chart_file(results, suffix, narrow="narrow" in request.GET)
        return _attachment(picture, PICTURE_TYPES[suffix], f"{study.slug}-{name}")
    except InputError as error:
        return HttpResponse(str(error), content_type="text/plain; charset=utf-8", status=409)


def _results(study: Study) -> StudyResults:
    if not study.suite:
        raise Http404("This study holds no benchmark.")

    def compute(study: Study) -> StudyResults:
        results = study_results(study)
        _ = results.differences  # they wait to be asked for
        return results

    return remembered(study, "benchmark", compute)


def _attachment(content: str | bytes, content_type: str, name: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name) or ""}
    return HttpResponse(content, content_type=content_type, headers=headers)
