"""The report, its breakdown and its files, a benchmark study's report, and a training run's curves."""

import re
from collections import Counter
from urllib.parse import urlencode

from django import template
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from annotation.form_parts import errors_as_messages
from annotation.models import ListeningTest, Study
from annotation.pages.downloads import (
    BENCHMARK_FILES,
    download,
    evidence_download,
    ratings_download,
)
from annotation.pages.navigation import choice_of, errors_as_404, render_page
from annotation.reports.breakdowns import Groups, breakdown_tables, groupings
from annotation.reports.current import CurrentReport, current_benchmark, current_curves, draft_of_best
from annotation.reports.listening import NO_TEST, opened_tests
from annotation.results.charts.drawing import draw
from annotation.results.charts.metrics import CURVES_KEY, curve_chart
from annotation.results.curves import Curve, Curves
from annotation.results.document import PICTURE_TYPES, Chart, Document
from annotation.results.report import Report
from annotation.results.writers.html import html_table
from annotation.studies import audit
from annotation.studies.access import (
    admin_action,
    is_visitor,
    keep_blind,
    may_see_answers,
    must_stay_blind,
    study_member,
    study_reader,
)
from autometrics.scoring.tables import Table

register = template.Library()


@study_reader
def report(request: HttpRequest, study: Study) -> HttpResponse:
    choice = choice_of(request, study)
    if study.suite and not choice.test:
        return redirect("bench_report", study.slug)
    (test, test_set), visitor = choice.for_report(), is_visitor(request, study)
    asked = {"test": test.pk if test else NO_TEST} | ({} if test_set is None else {"set": test_set})
    # The body is rendered with no request and then shared, so it differs between readers only by these.
    for_reader: dict[str, str | bool] = {
        "download_base": reverse("report", args=[study.slug]) + "files/",
        "download_query": f"?{urlencode(asked)}",
        "listen_url": _listen_url(study, test),
        "blind": must_stay_blind(request, study, study.items.all()),
        "is_visitor": visitor,
        "may_read_raw": bool(test and not visitor and may_see_answers(request.user, test)),
    }
    current = CurrentReport(study, test, test_set)

    def render_body(document: Report) -> tuple[str, str | None]:
        _ = current.outline  # the browser asks for the charts next
        context = {**for_reader, "study": study, "test": test, "document": document}
        return render_to_string("reports/_body.html", context), document.test_set

    body, shown_set = current.made(("page", sorted(for_reader.items())), render_body)
    return render_page(
        request, study, "reports/report.html", choice=choice, body=body, shown_set=shown_set if test else None
    )


@study_reader
def breakdown(request: HttpRequest, study: Study) -> HttpResponse:
    choice, ways = choice_of(request, study), groupings(study)
    # A group can be a single item, and then a row names a clip's system.
    keep_blind(request, study, study.items.all())
    # Sets are never pooled, so a field tells most where it divides the items within one.
    fields = sorted(ways, key=lambda field: not _divides_a_set(ways[field], choice.sets))
    field = request.GET.get("by", "") if request.GET.get("by") in ways else next(iter(fields), "")
    test, test_set = choice.for_report()
    tables = CurrentReport(study, test, test_set).made(
        ("breakdown", field),
        lambda report: breakdown_tables(report, field, groupings(study).get(field, {}), test_set),
    )
    context = {"fields": fields, "field": field, "tables": tables, "listen_url": _listen_url(study, test)}
    return render_page(request, study, "reports/breakdown.html", choice=choice, **context)


def _divides_a_set(groups: Groups, sets: list[str]) -> bool:
    groups_in = Counter(name for members in groups.values() for name in {name for name, _ in members})
    return any(groups_in[name] > 1 for name in sets)


def _listen_url(study: Study, test: ListeningTest | None) -> str:
    return reverse("listen", args=[study.slug]) + f"?test={test.pk if test else NO_TEST}&"


@study_member
def ratings(request: HttpRequest, study: Study, extension: str) -> HttpResponseBase:
    if test := choice_of(request, study).for_report()[0]:
        return ratings_download(request, test, extension)
    raise Http404("This study has no listening test yet.")


def report_file(request: HttpRequest, study: Study, name: str) -> HttpResponseBase:
    """A file is of the test and set that its address names, or else there is none."""
    # The other files can quote why a rater was excluded.
    if is_visitor(request, study) and name.partition(".")[2] not in PICTURE_TYPES:
        raise PermissionDenied("A read-only link gives the report's charts, but not its other files.")
    choice = choice_of(request, study)
    test, test_set = choice.for_report()
    if choice.test and test != choice.test:
        raise Http404(f"'{choice.test}' does not play the test set '{test_set}'.")
    return download(request, CurrentReport(study, test, test_set), name)


@study_member
def evidence_file(request: HttpRequest, study: Study, name: str) -> HttpResponseBase:
    choice_of(request, study)  # an unknown test is a 404
    return evidence_download(request, study, name)


@study_reader
def benchmark(request: HttpRequest, study: Study) -> HttpResponse:
    if not study.suite:
        raise Http404("This study holds no benchmark.")
    found = current_benchmark(study)
    context = {
        "benchmark": found,
        "has_failures": any(run.overall.failed for run in found.runs.values()),
        "tests": opened_tests(study),
        "listen_url": _listen_url(study, None),
        "files": BENCHMARK_FILES,
    }
    return render_page(request, study, "bench/report.html", **context)


@study_reader
def curves(request: HttpRequest, study: Study) -> HttpResponse:
    with errors_as_404():
        found, choice = current_curves(study, request.GET.get("run", "")), choice_of(request, study)
    panels = [(each, _picture(each, found)) for each in found.curves if each.result.test_set in choice.sets]
    return render_page(
        request, study, "checkpoints/curves.html", choice=choice, found=found, panels=panels, key=CURVES_KEY
    )


@admin_action
def draft_best(request: HttpRequest, study: Study) -> HttpResponse:
    choice = {name: request.POST.get(name, "") for name in ("metric", "test_set", "language", "run")}
    with errors_as_messages(request):
        audit.log_test(request.user, test := draft_of_best(study, **choice), "drafted")
        return redirect(test)
    return redirect("curves", study.slug)


def _picture(curve: Curve, found: Curves) -> str:
    # The picture is part of the page, because a request for each would read all the scores again.
    svg = draw(curve_chart(curve, found.curves), "svg").decode()
    # The page's policy forbids inline styles. A screen reader gets the table, and not each unnamed mark.
    svg = re.sub(r'(<[^>]*?) style="[^"]*"', r"\1", svg)
    return svg.replace("<svg ", '<svg aria-hidden="true" ', 1)


@register.filter
def as_html(table: Table, listen: str = "") -> SafeString:
    return mark_safe(html_table(table, listen))


@register.filter
def chart(document: Document, name: str) -> Chart | None:
    return document.charts.get(name)
