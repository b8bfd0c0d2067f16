from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlencode

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse

from annotation.listening.kinds.base import KINDS
from annotation.models import ListeningTest, Study
from annotation.pages.downloads import attachment, report_download
from annotation.reports.current import CurrentReport
from annotation.reports.listening import NO_TEST, choose_test
from annotation.reports.raw import may_read_raw_ratings, raw_csv, raw_json
from annotation.results.report import Report
from annotation.studies.access import study_member
from annotation.studies.blinding import must_stay_blind
from annotation.studies.sets import choose_set, set_names, sets_played
from autometrics.errors import InputError


class _Page(NamedTuple):
    body: str
    test_set: str | None
    leaves_out_systems: bool


@study_member
def report(request: HttpRequest, study: Study) -> HttpResponse:
    if study.suite and "test" not in request.GET:
        return redirect("bench_report", study.slug)
    test = chosen_test(request, study)
    query = f"?test={test.pk if test else NO_TEST}" if test or request.GET.get("test") else ""
    test_set, sets = chosen_set(request, study, test), sets_played(test) if test else set_names(study)
    if test_set is not None:
        query += ("&" if query else "?") + urlencode({"set": test_set})
    for_reader: dict[str, str | bool] = {
        "download_base": reverse("report", args=[study.slug]) + "files/",
        "download_query": query,
        "blind": must_stay_blind(request, study, study.items.all()),
        "may_read_raw": bool(test and may_read_raw_ratings(request.user, test)),
    }
    context = {
        "sets": sets if any(sets) else [],
        "study": study,
        "test": test,
        "tests": study.tests.filter(kind__in=KINDS).order_by("pk"),
        "page": _page(CurrentReport(study, test, test_set), study, test, for_reader),
    }
    return render(request, "reports/report.html", context)


@study_member
def chart(request: HttpRequest, study: Study) -> HttpResponseBase:
    return report_download(request, chosen_report(request, study), "means.svg")


@study_member
def summary(request: HttpRequest, study: Study, extension: str) -> HttpResponseBase:
    return report_download(request, chosen_report(request, study), f"summary.{extension}")


@study_member
def ratings(request: HttpRequest, study: Study, extension: str) -> StreamingHttpResponse:
    test = _required_test(request, study)
    if not may_read_raw_ratings(request.user, test):
        raise PermissionDenied(
            "Until every test of these items closes, only admins can download raw ratings."
        )
    write = raw_csv if extension == "csv" else raw_json
    return attachment(
        write(test), study.slug, f"test{test.pk}", "simulated" * study.simulated, f"ratings.{extension}"
    )


def chosen_test(request: HttpRequest, study: Study) -> ListeningTest | None:
    try:
        return choose_test(study, request.GET.get("test"))
    except InputError as error:
        raise Http404(str(error)) from None


def chosen_set(request: HttpRequest, study: Study, test: ListeningTest | None) -> str | None:
    try:
        return choose_set(study, test, request.GET.get("set"))
    except InputError as error:
        raise Http404(str(error)) from None


def chosen_report(request: HttpRequest, study: Study) -> CurrentReport:
    test = chosen_test(request, study)
    return CurrentReport(study, test, chosen_set(request, study, test))


def _required_test(request: HttpRequest, study: Study) -> ListeningTest:
    if test := chosen_test(request, study):
        return test
    raise Http404("This study has no listening test yet.")


def _page(
    current: CurrentReport, study: Study, test: ListeningTest | None, context: Mapping[str, str | bool]
) -> _Page:
    """Rendered with no request, so it can differ between readers only by `context`."""

    def render_body(report: Report) -> _Page:
        _ = current.outline  # the browser asks for the charts next
        body = render_to_string(
            "reports/_body.html", {**context, "study": study, "test": test, "document": report}
        )
        return _Page(body, report.test_set, bool(report.study and report.study.leaves_out_systems))

    return current.made(("page", sorted(context.items())), render_body)


@study_member
def report_file(request: HttpRequest, study: Study, name: str) -> HttpResponseBase:
    return report_download(request, chosen_report(request, study), name)
