"""The pages that set up a draft: its form, its questions, its recordings and the planner."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_POST, require_safe

from annotation.audio_store import audio_response
from annotation.form_parts import errors_as_messages
from annotation.listening.checks.attention import has_spoken_instructions
from annotation.listening.kinds.base import KINDS, kind_of
from annotation.listening.planning.designs import design_of
from annotation.listening.planning.workload import Workload
from annotation.listening.setup.forms import TestForm
from annotation.listening.setup.lifecycle import FROZEN, changing_draft
from annotation.listening.setup.planner import FixedSize, PlannerForm
from annotation.listening.setup.question_forms import DictationForm, InstructionsForm, QuestionsEditor
from annotation.listening.setup.sizing import planned_cap, saving_beside
from annotation.models import ListeningTest, Study
from annotation.studies import audit
from annotation.studies.access import is_admin, study_admin, study_member
from autometrics.errors import InputError


def draft_page(view: Callable[[HttpRequest, ListeningTest], HttpResponse]) -> Callable[..., HttpResponseBase]:
    """Gives the view the draft that the address names, or a new one where it names none."""

    @study_admin
    @wraps(view)
    def guarded(request: HttpRequest, study: Study, test: ListeningTest | None = None) -> HttpResponse:
        test = test or ListeningTest(study=study)
        with errors_as_messages(request):
            if test.status != ListeningTest.Status.DRAFT:
                raise InputError(FROZEN)
            return view(request, test)
        return redirect(test if test.pk else study)

    return guarded


@draft_page
def edit_test(request: HttpRequest, test: ListeningTest) -> HttpResponse:
    form = TestForm(request.POST or None, instance=test)
    if form.is_valid():
        action = "edited" if test.pk else "created"
        saved = form.save_draft()
        audit.log_test(request.user, saved, action)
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
    context = {"test": test, "saving": saving_beside(test, form.compared, form.items)}
    size = size_context(test, form.workload, len(form.items))
    return render(request, "listening/_estimate.html", context | size)


def size_context(test: ListeningTest, load: Workload, items: int) -> dict[str, Any]:
    return {
        "load": load,
        "cap": not test.opened_at and (test.open_link_cap or planned_cap(test, load)),
        "item_count": items,
        "design": (design := design_of(test)),
        "design_warning": design.warning(items),
        "per_clip": design.clip_target(items),
    }


@draft_page
def edit_questions(request: HttpRequest, test: ListeningTest) -> HttpResponse:
    editor = QuestionsEditor(test, request.POST or None)
    context = {"study": test.study, "test": test, "kind": kind_of(test), "editor": editor}
    if request.POST:
        try:
            editor.save()
        except InputError as error:
            return render(request, "listening/questions.html", context | {"error": str(error)})
        audit.log_test(request.user, test, "edited questions")
        messages.success(request, "The questions are saved.")
        return redirect("test_questions", test.study.slug, test.pk)
    return render(request, "listening/questions.html", context)


@draft_page
def edit_recordings(request: HttpRequest, test: ListeningTest) -> HttpResponse:
    saving, removing = request.POST.get("save", ""), request.POST.get("remove", "")
    sent = {saving: (request.POST, request.FILES)}
    forms: dict[str, InstructionsForm | DictationForm] = {
        "instructions": InstructionsForm(test, *sent.get("instructions", ())),
        "dictation": DictationForm(test, *sent.get("dictation", ())),
    }
    if removing in forms:
        with changing_draft(test):
            forms[removing].stored.delete()
        audit.log_test(request.user, test, f"removed {removing}")
        messages.success(request, f"Removed the {removing}.")
    elif saving in forms and forms[saving].is_valid():
        forms[saving].save()
        audit.log_test(request.user, test, f"saved {saving}")
        messages.success(request, f"Saved the {saving}. Listen below to be sure that all is as you meant.")
    else:
        context = {"study": test.study, "test": test, "spoken": has_spoken_instructions(test), **forms}
        return render(request, "listening/recordings.html", context)
    return redirect("test_recordings", test.study.slug, test.pk)


@require_GET
@draft_page
def ask_to_delete(request: HttpRequest, test: ListeningTest) -> HttpResponse:
    return render(request, "listening/delete.html", {"study": test.study, "test": test})


@require_safe
@study_admin
def play_recording(request: HttpRequest, study: Study, test: ListeningTest, recording: int) -> HttpResponse:
    audio = get_object_or_404(test.recordings, pk=recording).audio
    return audio_response(request, audio.sha256, audio.size)


@study_member
def plan_test(request: HttpRequest, study: Study) -> HttpResponse:
    """Starts from the test that `?test=` names, or else the newest. Posting to it makes the draft."""
    tests, named = study.tests.filter(kind__in=KINDS).order_by("pk"), request.GET.get("test", "")
    like = (tests.filter(pk=named) if named.isdecimal() and len(named) < 10 else tests).last()
    form, can_edit = PlannerForm(study, like, request.GET), is_admin(request.user, study)
    context: dict[str, Any] = {"study": study, "test": like, "form": form, "can_edit": can_edit}
    if request.method == "POST" and not can_edit:
        raise PermissionDenied
    if form.is_valid():
        context["fixed"] = FixedSize(form.draft(), form.cleaned_data)
        try:
            if request.method == "POST":
                audit.log_test(request.user, draft := form.save_draft(), "created")
                return redirect(draft)
            context["plan"] = form.stopping_plan()
        except InputError as error:
            context["problem"] = str(error)
    return render(request, "listening/plan.html", context)
