"""The admin's pages about raters: their quality, the decisions on them, their pay and their erasure."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.form_parts import errors_as_messages
from annotation.listening.counted_ratings import rater_tally
from annotation.listening.coverage import coverage
from annotation.listening.kinds.base import kind_of
from annotation.listening.raters.erasure import erase_rater
from annotation.listening.raters.exclusion import LONGEST_REASON, decisions, exclude_rater, restore_rater
from annotation.listening.raters.progress import count_excluded, pay_csv
from annotation.listening.raters.quality import CHECKS, rater_quality
from annotation.models import Rater, Study
from annotation.stats.flags import FEWEST_CLIPS
from annotation.studies.access import study_admin

_DECISIONS = {"exclude": (exclude_rater, "excluded"), "restore": (restore_rater, "restored")}


@study_admin
def show_raters(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    test = get_object_or_404(study.tests, pk=pk)
    raters = rater_quality(test)
    checks = [check for check in CHECKS if any(check in rater.checks for rater in raters)]
    context = {
        "study": study,
        "test": test,
        "kind": kind_of(test),
        "checks": checks,
        "rows": [(rater, [rater.checks.get(check) for check in checks]) for rater in raters],
        "to_review": [r.progress.rater for r in raters if r.flagged and r.progress.can_be_excluded],
        "tally": rater_tally(test),
        "excluded": count_excluded(each.progress for each in raters),
        "turned_away": sum(r.progress.rater.turned_away and not r.progress.rater.withdrawn for r in raters),
        "coverage": coverage(test),
        "decisions": [(entry, entry.subject.rpartition("/")[2]) for entry in decisions(test)],
        "fewest_clips": FEWEST_CLIPS,
        "longest_reason": LONGEST_REASON,
    }
    return render(request, "listening/raters.html", context)


@require_POST
@study_admin
def decide(request: HttpRequest, study: Study, pk: int, number: int, decision: str) -> HttpResponse:
    rater = _rater(study, pk, number)
    if decision not in _DECISIONS:
        raise Http404
    carry_out, done = _DECISIONS[decision]
    with errors_as_messages(request):
        carry_out(rater, user=request.user, reason=request.POST.get("reason", ""))
        messages.success(request, f"{rater} is {done}.")
    return redirect("test_raters", study.slug, pk)


@study_admin
def erase(request: HttpRequest, study: Study, pk: int, number: int) -> HttpResponse:
    rater = _rater(study, pk, number)
    if request.method != "POST":
        return render(request, "listening/erase.html", {"study": study, "test": rater.test, "rater": rater})
    erase_rater(rater, user=request.user)
    messages.success(request, f"The data of {rater} is erased.")
    return redirect("test_raters", study.slug, pk)


@study_admin
def download_pay(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="whom-to-pay.csv"'}
    return HttpResponse(pay_csv(get_object_or_404(study.tests, pk=pk)), "text/csv", headers=headers)


def _rater(study: Study, pk: int, number: int) -> Rater:
    return get_object_or_404(Rater, test__study=study, test=pk, number=number, preview=False)
