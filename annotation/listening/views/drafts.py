"""The guard on every page that changes a draft."""

from collections.abc import Callable
from functools import wraps

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect

from annotation.models import ListeningTest, Study
from annotation.studies.access import study_admin
from autometrics.errors import InputError


def draft_page(view: Callable[[HttpRequest, ListeningTest], HttpResponse]) -> Callable[..., HttpResponseBase]:
    """Gives the view the draft that the address names, or a new one where it names none."""

    @study_admin
    @wraps(view)
    def guarded(request: HttpRequest, study: Study, pk: int | None = None) -> HttpResponse:
        test = ListeningTest(study=study) if pk is None else get_object_or_404(study.tests, pk=pk)
        try:
            if test.status != ListeningTest.Status.DRAFT:
                raise InputError("A test is frozen once it opens. Copy it to change it.")
            return view(request, test)
        except InputError as error:
            messages.error(request, str(error))
            return redirect(test if test.pk else study)

    return guarded
