import re

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from annotation.form_parts import errors_as_messages
from annotation.models import Study
from annotation.pages.navigation import choice_of, errors_as_404, render_page
from annotation.reports.current import current_curves, draft_of_best
from annotation.results.charts.drawing import draw
from annotation.results.charts.metrics import CURVES_KEY, curve_chart
from annotation.results.curves import Curve, Curves
from annotation.studies import audit
from annotation.studies.access import admin_action, study_reader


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
        audit.log_test(request, test := draft_of_best(study, **choice), "drafted")
        return redirect(test)
    return redirect("curves", study.slug)


def _picture(curve: Curve, found: Curves) -> str:
    # The picture is part of the page, because a request for each would read all the scores again.
    svg = draw(curve_chart(curve, found.curves), "svg").decode()
    # The page's policy forbids inline styles. A screen reader gets the table, and not each unnamed mark.
    svg = re.sub(r'(<[^>]*?) style="[^"]*"', r"\1", svg)
    return svg.replace("<svg ", '<svg aria-hidden="true" ', 1)
