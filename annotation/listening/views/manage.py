"""Running a test: preview, open, links, progress and close; and its raters' quality, pay and erasure."""

from copy import copy
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotation.figure_cache.store import remembered
from annotation.form_parts import errors_as_messages
from annotation.links import address_to_check, check_rater_link, is_local, rater_url
from annotation.listening.checks import CHECKS
from annotation.listening.checks.attention import has_spoken_instructions
from annotation.listening.counted_ratings import rater_tally
from annotation.listening.coverage import Coverage, outputs_of
from annotation.listening.excerpts import excerpts_note
from annotation.listening.kinds.base import kind_of, questions_of
from annotation.listening.looks import LookProgress
from annotation.listening.pool import workload_of
from annotation.listening.raters import exclusion
from annotation.listening.raters.progress import count_excluded, pay_csv, rater_progress, rater_quality
from annotation.listening.setup import lifecycle
from annotation.listening.setup.forms import LinksForm, RecruitingForm
from annotation.listening.sitting.joining import add_raters, link_for_prolific, places_taken, start_preview
from annotation.listening.views.drafts import size_context
from annotation.models import ListeningTest, Study, Trial
from annotation.records import csv_pieces
from annotation.stats.flags import FEWEST_CLIPS
from annotation.studies import audit
from annotation.studies.access import admin_action, is_admin, study_admin, study_member
from annotation.studies.sets import sets_played
from autometrics.text.languages import language_name

_DECISIONS = {
    "exclude": (exclusion.exclude_rater, "excluded"),
    "restore": (exclusion.restore_rater, "restored"),
}


@study_member
def show_test(request: HttpRequest, study: Study, test: ListeningTest) -> HttpResponse:
    return _test_page(request, test, RecruitingForm(instance=test))


@admin_action
def set_recruiting(request: HttpRequest, study: Study, test: ListeningTest) -> HttpResponse:
    # A form writes on its instance as it validates, and the page must show only what is saved.
    form = RecruitingForm(request.POST, instance=copy(test))
    if not form.is_valid():
        return _test_page(request, test, form)
    form.apply()
    audit.log_test(request.user, test, "changed recruiting", ", ".join(form.changed_data))
    messages.success(request, "The cap and codes are saved.")
    return redirect(test)


@study_member
def progress(request: HttpRequest, study: Study, test: ListeningTest) -> HttpResponse:
    return render(request, "listening/_progress.html", _progress_context(request, test))


@admin_action
def act(request: HttpRequest, study: Study, test: ListeningTest, action: str) -> HttpResponse:
    if action != "preview" and action not in lifecycle.ACTIONS:
        raise Http404
    with errors_as_messages(request):
        if action == "preview":
            return redirect(start_preview(test))
        (carry_out, done), before = lifecycle.ACTIONS[action], copy(test)  # Deleting clears its number.
        draft = carry_out(test)
        audit.log_test(request.user, before, done)
        return redirect(draft or (test if test.pk else study))
    return redirect(test)


@admin_action
def add_links(request: HttpRequest, study: Study, test: ListeningTest) -> HttpResponse:
    form = LinksForm(request.POST)
    if form.is_valid():
        made = add_raters(test, form.cleaned_data["names"])
        audit.log_test(request.user, test, "made personal links", f"{len(made)} in all")
        messages.success(request, f"Personal links made: {len(made)}. They are in the table of raters.")
    else:
        messages.error(request, str(form.errors["names"][0]))
    return redirect(test)


@admin_action
def check_link(request: HttpRequest, study: Study, test: ListeningTest) -> HttpResponse:
    with errors_as_messages(request):
        messages.success(request, check_rater_link(test.open_link_token))
    return redirect(test)


@study_admin
def download_links(request: HttpRequest, study: Study, test: ListeningTest) -> HttpResponse:
    raters = test.raters.filter(preview=False, withdrawn=False)
    rows = (
        {"rater": r.pseudonym, "name": r.label, "link": rater_url(request, r.get_absolute_url())}
        for r in raters
    )
    headers = {"Content-Disposition": 'attachment; filename="rater-links.csv"'}
    return HttpResponse(csv_pieces(["rater", "name", "link"], rows), "text/csv", headers=headers)


@study_admin
def show_raters(request: HttpRequest, study: Study, test: ListeningTest) -> HttpResponse:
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
        "coverage": Coverage(test),
        "decisions": [(entry, entry.subject.rpartition("/")[2]) for entry in exclusion.decisions(test)],
        "fewest_clips": FEWEST_CLIPS,
        "longest_reason": exclusion.LONGEST_REASON,
    }
    return render(request, "listening/raters.html", context)


@admin_action
def decide(
    request: HttpRequest, study: Study, test: ListeningTest, number: int, decision: str
) -> HttpResponse:
    rater = get_object_or_404(test.raters, number=number, preview=False)
    if decision not in _DECISIONS:
        raise Http404
    carry_out, done = _DECISIONS[decision]
    with errors_as_messages(request):
        carry_out(rater, user=request.user, reason=request.POST.get("reason", ""))
        messages.success(request, f"{rater} is {done}.")
    return redirect("test_raters", study.slug, test.pk)


@study_admin
def erase(request: HttpRequest, study: Study, test: ListeningTest, number: int) -> HttpResponse:
    rater = get_object_or_404(test.raters, number=number, preview=False)
    if request.method != "POST":
        return render(request, "listening/erase.html", {"study": study, "test": test, "rater": rater})
    exclusion.erase_rater(rater, user=request.user)
    messages.success(request, f"The data of {rater} is erased.")
    return redirect("test_raters", study.slug, test.pk)


@study_admin
def download_pay(request: HttpRequest, study: Study, test: ListeningTest) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="whom-to-pay.csv"'}
    return HttpResponse(pay_csv(test), "text/csv", headers=headers)


def _test_page(request: HttpRequest, test: ListeningTest, recruiting_form: RecruitingForm) -> HttpResponse:
    size = size_context(test, workload_of(test), test.items.count()) if outputs_of(test).exists() else {}
    open_link = rater_url(request, reverse("join", args=[test.open_link_token]))
    context = _progress_context(request, test) | {
        "kind": kind_of(test),
        "questions": questions_of(test),
        "sets": sets if any(sets := sets_played(test)) else [],
        "language": language_name(test.raters_language),
        "other_languages": test.items.exclude(language=test.raters_language).count(),
        "spoken": has_spoken_instructions(test),
        "excerpts": excerpts_note(test) if test.opened_at else "",
        "has_dictation": test.recordings.exclude(text="").exists(),
        "open_link": open_link,
        "prolific_link": link_for_prolific(open_link),
        "places_taken": places_taken(test),
        "is_local": is_local(open_link),
        "can_check": bool(address_to_check()),
        "links_form": LinksForm(),
        "recruiting_form": recruiting_form,
    }
    return render(request, "listening/test.html", context | size)


def _progress_context(request: HttpRequest, test: ListeningTest) -> dict[str, Any]:
    problems = Trial.objects.filter(sitting__rater__test=test).exclude(problem="")
    return {
        "study": test.study,
        "test": test,
        "can_edit": is_admin(request.user, test.study),
        "coverage": remembered(
            test.study, ("coverage", test.pk), lambda study: Coverage(study.tests.get(pk=test.pk))
        ),
        "rendered": test.clips.filter(variant="plain", excerpt=0).count(),
        "failure": lifecycle.preparation_error(test),
        "tally": rater_tally(test),
        "looks": LookProgress(test) if test.plan else None,
        "raters": (raters := rater_progress(test)),
        "excluded": count_excluded(raters),
        "problems": problems.select_related("sitting__rater", "item"),
        "site": rater_url(request, "/").rstrip("/"),
    }
