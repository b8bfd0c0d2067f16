"""The list of studies, and the pages that name one and its systems."""

from collections import Counter
from typing import cast

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotation.listening.counted_ratings import rater_tally
from annotation.listening.kinds.base import REGISTERED
from annotation.models import Study, System
from annotation.pages.navigation import render_page
from annotation.studies import audit
from annotation.studies.access import study_admin, study_member, visible_studies
from annotation.studies.lifecycle import RenameForm, StudyForm, SystemForm, create_study
from annotation.studies.sets import set_names, sets_played


@login_required
def study_list(request: HttpRequest) -> HttpResponse:
    studies = visible_studies(request.user).annotate(
        system_count=Count("systems", distinct=True),
        open_tests=Count("tests", filter=Q(tests__status="open"), distinct=True),
    )
    studies = studies.order_by("-created_at")
    namesakes = {name for name, count in Counter(study.name for study in studies).items() if count > 1}
    return render(request, "studies/list.html", {"studies": studies, "namesakes": namesakes})


@login_required
def new_study(request: HttpRequest) -> HttpResponse:
    form = StudyForm(request.POST or None)
    if form.is_valid():
        study = create_study(admin=cast(User, request.user), **form.cleaned_data)
        audit.record(study, request.user, "created", "study", study.name)
        return redirect(study)
    return render(request, "studies/new.html", {"form": form})


@study_admin
def study_settings(request: HttpRequest, study: Study) -> HttpResponse:
    # On a copy, so that a refused name stays out of the page's heading.
    form = RenameForm(request.POST or None, instance=Study.objects.get(pk=study.pk))
    if form.is_valid():
        if form.has_changed():
            form.save(commit=False).save(update_fields=form.changed_data)
            audit.record(study, request.user, "edited", "study", audit.changes(form))
        messages.success(request, "The name and description are saved.")
        return redirect("study_settings", study.slug)
    return render(request, "studies/settings.html", {"study": study, "form": form})


@study_member
def test_list(request: HttpRequest, study: Study) -> HttpResponse:
    tests = list(study.tests.order_by("-created_at"))
    rows = [(test, REGISTERED.get(test.kind), sets_played(test), rater_tally(test).kept) for test in tests]
    return render_page(request, study, "studies/tests.html", rows=rows, has_sets=any(set_names(study)))


@study_admin
def edit_system(request: HttpRequest, study: Study, system: System) -> HttpResponse:
    form = SystemForm(request.POST or None, instance=system)
    if form.is_valid():
        if form.has_changed():
            audit.record(study, request.user, "edited", f"system/{form.save()}", audit.changes(form))
        return redirect("system", study.slug, system.pk)
    return render(request, "studies/edit_system.html", {"study": study, "form": form})
