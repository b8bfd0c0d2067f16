import re

from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotation.form_parts import errors_as_messages
from annotation.models import Study
from annotation.pages.downloads import download
from annotation.pages.navigation import choice_of
from annotation.reports.current import current_curves, draft_of_best
from annotation.results.charts.drawing import draw
from annotation.results.charts.metrics import CURVES_KEY, curve_chart
from annotation.results.curves import Curve, Curves
from annotation.results.document import CONTENT_TYPES, PICTURE_TYPES
from annotation.studies import audit
from annotation.studies.access import is_admin, study_admin, study_reader
from autometrics.errors import InputError


@study_reader
def curves(request: HttpRequest, study: Study) -> HttpResponse:
    found = _chosen_curves(request, study)
    choice = choice_of(request, study)
    shown = [curve for curve in found.curves if curve.result.test_set in choice.sets]
    context = {
        "study": study,
        "choice": choice,
        "found": found,
        "panels": [(curve, _picture(curve, found)) for curve in shown],
        "key": CURVES_KEY,
        "suffixes": Curves.suffixes,
        "can_edit": is_admin(request.user, study),
    }
    return render(request, "checkpoints/curves.html", context)


@study_admin
@require_POST
def draft_best(request: HttpRequest, study: Study) -> HttpResponse:
    choice = {name: request.POST.get(name, "") for name in ("metric", "test_set", "language", "run")}
    with errors_as_messages(request):
        audit.log_test(request, test := draft_of_best(study, **choice), "drafted")
        return redirect(test)
    return redirect("curves", study.slug)


def file_response(request: HttpRequest, study: Study, suffix: str) -> HttpResponseBase:
    found = _chosen_curves(request, study)
    if suffix in PICTURE_TYPES and not found.curves:
        return HttpResponse(
            f"There is no curve to draw. {found.verdict[0]}", content_type=CONTENT_TYPES["txt"], status=409
        )
    return download(request, found, f"curves.{suffix}", [f"curves.{each}" for each in Curves.suffixes])


def _chosen_curves(request: HttpRequest, study: Study) -> Curves:
    try:
        return current_curves(study, request.GET.get("run", ""))
    except InputError as error:
        raise Http404(str(error)) from None


def _picture(curve: Curve, found: Curves) -> str:
    # The picture is part of the page, because a request for each would read all the scores again.
    svg = draw(curve_chart(curve, found.curves), "svg").decode()
    # The page's policy forbids inline styles. A screen reader gets the table, and not each unnamed mark.
    svg = re.sub(r'(<[^>]*?) style="[^"]*"', r"\1", svg)
    return svg.replace("<svg ", '<svg aria-hidden="true" ', 1)
