from collections import Counter
from typing import cast

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db.models import Count, Q, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation.models import Study
from annotation.pages.scoring import panel_context
from annotation.studies import audit
from annotation.studies.access import is_admin, study_admin, study_member, visible_studies
from annotation.studies.blinding import must_stay_blind
from annotation.studies.forms import RenameForm, StudyForm, SystemForm
from annotation.studies.lifecycle import create_study
from annotation.studies.sets import outputs_expected
from autometrics.ordering import natural_order
from autometrics.text.languages import language_name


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
        audit.log(request, study, "created", "study", study.name)
        return redirect(study)
    return render(request, "studies/new.html", {"form": form})


@study_member
def study_page(request: HttpRequest, study: Study) -> HttpResponse:
    systems = study.systems.annotate(
        output_count=Count("outputs"),
        silent=Count("outputs", filter=Q(outputs__audio__silent=True)),
        minutes=Sum("outputs__audio__seconds") / 60,
    )
    expected = outputs_expected(study)
    for system in systems:
        system.expected = sum(count for (pk, _), count in expected.items() if pk == system.pk)  # type: ignore[attr-defined]
    sizes = dict(study.items.order_by().values_list("test_set").annotate(Count("pk")))
    context = {
        "sets": [(name, sizes[name]) for name in sorted(sizes, key=natural_order) if any(sizes)],
        "study": study,
        "can_edit": is_admin(request.user, study),
        "blind": must_stay_blind(request, study, study.items.all()),
        "language": language_name(study.language),
        "item_count": study.items.count(),
        "systems": systems,
        "baselines": [system for system in systems if not system.is_checkpoint],
        "checkpoints": sorted(
            (system for system in systems if system.is_checkpoint),
            key=lambda system: (natural_order(system.run), system.step),
        ),
        "tests": study.tests.order_by("-created_at"),
    }
    return render(request, "studies/study.html", context | panel_context(study))


@study_admin
def rename_study(request: HttpRequest, study: Study) -> HttpResponse:
    # On a copy, so that a refused name stays out of the page's heading.
    form = RenameForm(request.POST or None, instance=Study.objects.get(pk=study.pk))
    if form.is_valid():
        if form.has_changed():
            form.save(commit=False).save(update_fields=form.changed_data)
            audit.log(request, study, "edited", "study", audit.changes(form))
        return redirect(study)
    return render(request, "studies/edit.html", {"study": study, "form": form})


@study_admin
def edit_system(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    form = SystemForm(request.POST or None, instance=get_object_or_404(study.systems, pk=pk))
    if form.is_valid():
        system = form.save()
        if form.has_changed():
            audit.log(request, study, "edited", f"system/{system}", audit.changes(form))
        return redirect(study)
    return render(request, "studies/system.html", {"study": study, "form": form})
