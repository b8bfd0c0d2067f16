import re
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from annotation.checkpoints.curves import StudyCurves, study_curves
from annotation.checkpoints.drafting import draft_of_best, shortlist
from annotation.checkpoints.exports import CURVE_SUFFIXES, curves_file
from annotation.figure_cache.store import remembered
from annotation.models import Study
from annotation.reports.figures.curves import Curve
from annotation.reports.formats.charts.curves import KEY, curve_chart
from annotation.reports.formats.charts.drawing import draw
from annotation.reports.formats.exports import CONTENT_TYPES
from annotation.reports.wording.curves import curve_table, curve_verdict
from annotation.studies import audit
from annotation.studies.access import is_admin, study_admin, study_member
from autometrics.errors import InputError


@study_member
def curves(request: HttpRequest, study: Study) -> HttpResponse:
    found = _chosen_curves(request, study)
    context = {
        "study": study,
        "found": found,
        "panels": [_panel(curve, found) for curve in found.curves],
        "key": KEY,
        "suffixes": CURVE_SUFFIXES,
        "can_edit": is_admin(request.user, study),
    }
    return render(request, "checkpoints/curves.html", context)


@study_member
def curves_download(request: HttpRequest, study: Study, suffix: str) -> HttpResponse:
    return file_response(request, study, suffix)


@study_admin
@require_POST
def draft_best(request: HttpRequest, study: Study) -> HttpResponse:
    choice = {name: request.POST.get(name, "") for name in ("metric", "test_set", "language", "run")}
    try:
        test = draft_of_best(study, **choice)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("curves", study.slug)
    audit.log_test(request, test, "drafted")
    return redirect(test)


def file_response(request: HttpRequest, study: Study, suffix: str) -> HttpResponse:
    if suffix not in CURVE_SUFFIXES:
        raise Http404("The curves have no such file.")
    try:
        content = curves_file(_chosen_curves(request, study), suffix)
    except InputError as error:
        return HttpResponse(str(error), content_type=CONTENT_TYPES["txt"], status=409)
    headers = {"Content-Disposition": content_disposition_header(True, f"{study.slug}-curves.{suffix}") or ""}
    return HttpResponse(content, content_type=CONTENT_TYPES[suffix], headers=headers)


def _chosen_curves(request: HttpRequest, study: Study) -> StudyCurves:
    try:
        run = request.GET.get("run", "")
        return remembered(study, ("curves", run), lambda study: study_curves(study, run))
    except InputError as error:
        raise Http404(str(error)) from None


def _panel(curve: Curve, found: StudyCurves) -> dict[str, Any]:
    # The picture is part of the page, because a request for each would read all the scores again.
    svg = draw(curve_chart(curve, found.curves), "svg").decode()
    return {
        "curve": curve,
        "svg": re.sub(r'(<[^>]*?) style="[^"]*"', r"\1", svg),  # the page's policy forbids inline styles
        "verdict": curve_verdict(curve),
        "table": curve_table(curve, found.curves),
        "shortlist": shortlist(curve),
    }
