from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render

from annotation.models import ListeningTest, Study
from annotation.pages.downloads import evidence_download
from annotation.pages.report import chosen_set, chosen_test
from annotation.reports.breakdowns import breakdown_tables, groupings
from annotation.reports.current import CurrentReport
from annotation.reports.listening import NO_TEST
from annotation.studies.access import study_member
from annotation.studies.blinding import keep_blind


@study_member
def breakdown(request: HttpRequest, study: Study) -> HttpResponse:
    test, ways = chosen_test(request, study), groupings(study)
    # A group can be a single item, and then a row names a clip's system.
    keep_blind(request, study, study.items.all())
    field = request.GET.get("by", "") if request.GET.get("by") in ways else next(iter(ways), "")
    shown = CurrentReport(study, test).made(
        ("breakdown", field), lambda report: breakdown_tables(report, field, groupings(study).get(field, {}))
    )
    return _page(request, "breakdown", study, test, fields=list(ways), field=field, tables=shown)


@study_member
def evidence_file(request: HttpRequest, study: Study, name: str) -> StreamingHttpResponse:
    chosen_test(request, study)  # an unknown test is a 404
    return evidence_download(request, study, name)


def _page(
    request: HttpRequest, name: str, study: Study, test: ListeningTest | None, **context: Any
) -> HttpResponse:
    query = f"?test={test.pk if test else NO_TEST}" if test or request.GET.get("test") else "?"
    if (test_set := chosen_set(request, study, test)) is not None:
        query += "&" + urlencode({"set": test_set})
    common = {"study": study, "test": test, "query": query, "page_name": name}
    return render(request, f"evidence/{name}.html", common | context)
