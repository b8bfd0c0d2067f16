"""The admin's form for a draft test."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotation.listening.coverage import clip_target
from annotation.listening.kinds.base import KINDS
from annotation.listening.planning import design_of
from annotation.listening.setup.forms import TestForm
from annotation.listening.setup.limits import planned_cap
from annotation.listening.setup.sizing import saving_beside
from annotation.listening.views.drafts import draft_page
from annotation.models import ListeningTest
from annotation.studies import audit


@draft_page
def edit_test(request: HttpRequest, test: ListeningTest) -> HttpResponse:
    form = TestForm(request.POST or None, instance=test)
    if form.is_valid():
        action = "edited" if test.pk else "created"
        saved = form.save_draft()
        audit.log_test(request, saved, action)
        return redirect(saved)
    context = {"study": test.study, "test": test, "form": form, "kinds": KINDS.values()}
    return render(request, "listening/form.html", context)


@require_POST
@draft_page
def estimate(request: HttpRequest, test: ListeningTest) -> HttpResponse:
    """The raters and minutes that the form, as filled in so far, would take."""
    form = TestForm(request.POST, instance=test)
    if not form.is_valid():
        return render(request, "listening/_estimate.html", {"form": form})
    count = len(form.items)
    context = {
        "load": form.workload(),
        "cap": test.open_link_cap or planned_cap(test, form.workload()),
        "test": test,
        "item_count": count,
        "design_warning": design_of(test).warning(count),
        "per_clip": clip_target(test, count),
        "saving": saving_beside(test, form.cleaned_data["systems"], form.items),
    }
    return render(request, "listening/_estimate.html", context)
