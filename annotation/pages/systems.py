"""A system's page: its scores, and what goes wrong in it."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation.models import Study, System
from annotation.pages.navigation import choice_of, render_page
from annotation.pages.overview import leaderboards
from annotation.reports.failures import faults_of, usual_baseline
from annotation.studies import audit
from annotation.studies.access import is_admin, is_visitor, must_stay_blind, study_admin, study_reader
from annotation.studies.forms import SystemForm
from autometrics.text.languages import language_name


@study_reader
def system_page(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    system, choice = get_object_or_404(study.systems, pk=pk), choice_of(request, study)
    answered = set(system.outputs.order_by().values_list("item__test_set", flat=True).distinct())
    others = list(study.systems.exclude(pk=pk))
    named = (other for other in others if str(other.pk) == request.GET.get("baseline"))
    baseline = next(named, None) or usual_baseline(system, others)
    boards, parts = {board.test_set: board for board in leaderboards(choice)}, []
    for test_set in (name for name in choice.sets if name in answered):
        blind = must_stay_blind(request, study, study.items.filter(test_set=test_set))
        faults = [] if blind or study.suite else _faults(study, test_set, system, baseline)
        board = boards.get(test_set)
        row = next((row for row in board.rows if row.system == system.label), None) if board else None
        parts.append({"test_set": test_set, "blind": blind, "faults": faults, "board": board, "row": row})
    return render_page(
        request,
        study,
        "studies/system.html",
        choice=choice,
        system=system,
        baseline=baseline,
        others=[other for other in others if not other.retired or other == baseline],
        parts=parts,
        can_edit=is_admin(request.user, study),
        is_visitor=is_visitor(request, study),
    )


def _faults(study: Study, test_set: str, system: System, baseline: System | None) -> list[dict[str, Any]]:
    """One for each language of the set."""
    by_language = faults_of(study, test_set)
    return [
        {
            "only_language": language if len(by_language) > 1 else None,
            "language": language_name(language),
            "warnings": own.warnings,
            "sections": list(own.sections(found.get(baseline.label) if baseline else None)),
        }
        for language, found in by_language.items()
        if (own := found.get(system.label))
    ]


@study_admin
def edit_system(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    form = SystemForm(request.POST or None, instance=get_object_or_404(study.systems, pk=pk))
    if form.is_valid():
        system = form.save()
        if form.has_changed():
            audit.log(request, study, "edited", f"system/{system}", audit.changes(form))
        return redirect("system", study.slug, pk)
    return render(request, "studies/edit_system.html", {"study": study, "form": form})
