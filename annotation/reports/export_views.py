from django.http import HttpRequest
from django.http.response import HttpResponseBase

from annotation.access import study_member
from annotation.models import Study
from annotation.reports.views import chosen_report


@study_member
def report_file(request: HttpRequest, study: Study, name: str) -> HttpResponseBase:
    return chosen_report(request, study).download(name, narrow="narrow" in request.GET)
