from django.http import HttpRequest
from django.http.response import HttpResponseBase

from annotation.access import study_member
from annotation.models import Study
from annotation.reports.formats.exports import download_response
from annotation.reports.views import chosen_document

__all__ = ["report_file"]


@study_member
def report_file(request: HttpRequest, study: Study, name: str) -> HttpResponseBase:
    document = chosen_document(request, study)
    return download_response(document, name, narrow="narrow" in request.GET)
