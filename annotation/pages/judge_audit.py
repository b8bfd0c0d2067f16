from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect

from annotation.form_parts import errors_on
from annotation.judge_audit import AuditResult, open_audit
from annotation.listening.kinds.audit import audits_of
from annotation.models import Study
from annotation.pages.navigation import render_page
from annotation.studies import audit
from annotation.studies.access import admin_action, may_see_answers, study_member


class _AuditForm(forms.Form):
    size = forms.IntegerField(label="Responses", initial=100, min_value=1, max_value=2000)
    raters = forms.IntegerField(label="Raters for each", initial=3, min_value=2, max_value=50)
    seed = forms.IntegerField(initial=1, min_value=0, max_value=2**31 - 1)


@admin_action
def start(request: HttpRequest, study: Study) -> HttpResponse:
    form = _AuditForm(request.POST)
    if form.is_valid():
        with errors_on(form):
            test = open_audit(study, **form.cleaned_data)
            audit.log_test(request.user, test, "opened")
            return redirect(test)
    return audits(request, study, form)


@study_member
def download(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    test = get_object_or_404(audits_of(study), pk=pk)
    if not may_see_answers(request.user, test):
        raise PermissionDenied("Until every test of these items closes, only admins can see the verdicts.")
    headers = {"Content-Disposition": f'attachment; filename="audit-{test.pk}.json"'}
    return JsonResponse(
        AuditResult(test).as_dict(), headers=headers, json_dumps_params={"ensure_ascii": False}
    )


def audits(request: HttpRequest, study: Study, form: _AuditForm | None = None) -> HttpResponse:
    form = form or _AuditForm()
    results = [AuditResult(test) for test in audits_of(study).order_by("-pk")]
    unblinded = [each.test for each in results if may_see_answers(request.user, each.test)]
    return render_page(
        request, study, "judge_audit/audits.html", form=form, results=results, unblinded=unblinded
    )
