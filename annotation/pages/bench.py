"""A benchmark study's report."""

from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render

from annotation.models import Study
from annotation.pages.downloads import BENCHMARK_FILES, benchmark_download
from annotation.reports.current import current_benchmark
from annotation.reports.listening import opened_tests
from annotation.studies.access import study_member


@study_member
def report(request: HttpRequest, study: Study) -> HttpResponse:
    if not study.suite:
        raise Http404("This study holds no benchmark.")
    benchmark = current_benchmark(study)
    context = {
        "study": study,
        "benchmark": benchmark,
        "has_failures": any(run.result.overall.failed for run in benchmark.runs.values()),
        "tests": opened_tests(study),
        "files": BENCHMARK_FILES,
    }
    return render(request, "bench/report.html", context)


@study_member
def download(request: HttpRequest, study: Study, name: str) -> HttpResponseBase:
    return benchmark_download(request, study, name)


@study_member
def chart(request: HttpRequest, study: Study, suffix: str) -> HttpResponseBase:
    return benchmark_download(request, study, f"categories.{suffix}")
