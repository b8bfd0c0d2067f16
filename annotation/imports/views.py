"""Uploading a batch or a benchmark run, and its preview."""

from collections.abc import Callable
from functools import wraps

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_GET

from annotation.form_parts import errors_as_messages, errors_on, naming_fields
from annotation.imports import uploads
from annotation.imports.forms import OptionsForm, RunForm, RunOptionsForm, StartForm, ZipForm
from annotation.imports.staging import PART_BYTES
from annotation.models import Batch, Study
from annotation.studies import audit
from annotation.studies.access import admin_action, is_admin, keep_blind, study_admin, study_member
from autometrics.audio.sound import AUDIO_SUFFIXES
from autometrics.errors import InputError
from autometrics.reading.batches.contents import Problem
from autometrics.reading.batches.files import LIMITS, TABLE_SUFFIXES
from autometrics.reading.layouts import kaldi

_PROBLEMS_ON_PAGE = 500


@study_admin
def upload(request: HttpRequest, study: Study) -> HttpResponse:
    form = ZipForm(request.POST, request.FILES) if request.method == "POST" else ZipForm()
    if form.is_valid():
        with errors_on(form, "file"):
            return redirect(uploads.upload_zip(study=study, **form.cleaned_data))
    context = {
        "study": study,
        "form": form,
        "limits": LIMITS,
        "total_gb": LIMITS.total_bytes // 10**9,
        "file_gb": LIMITS.file_bytes // 10**9,
        "clip_minutes": round(LIMITS.clip_seconds / 60),
        "part_bytes": PART_BYTES,
        "suffixes": " ".join(
            [*sorted(AUDIO_SUFFIXES | TABLE_SUFFIXES), *(f"/{name}" for name in kaldi.FILE_NAMES)]
        ),
    }
    return render(request, "batches/upload.html", context)


@study_admin
def upload_run(request: HttpRequest, study: Study) -> HttpResponse:
    form = RunForm(request.POST or None, request.FILES or None, study=study)
    if form.is_valid():
        with errors_on(form):
            return redirect(uploads.upload_run(study, **form.cleaned_data))
    return render(request, "batches/upload_run.html", {"study": study, "form": form})


def _step_of_upload(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponseBase]:
    """The page's script calls these, and reads a refusal as JSON."""

    @wraps(view)
    def answering(request: HttpRequest, study: Study, **arguments: object) -> HttpResponse:
        try:
            return view(request, study, **arguments)
        except InputError as error:
            return JsonResponse({"error": str(error)}, status=400)

    return admin_action(answering)


@_step_of_upload
def start(request: HttpRequest, study: Study) -> HttpResponse:
    form = StartForm(request.POST)
    if not form.is_valid():
        raise InputError(" ".join(str(error) for errors in form.errors.values() for error in errors))
    batch = uploads.start_upload(study=study, **form.cleaned_data)
    return JsonResponse({"url": batch.get_absolute_url()}, status=201)


@_step_of_upload
def part(request: HttpRequest, study: Study, batch: Batch, number: int) -> HttpResponse:
    data = request.read(PART_BYTES + 1)
    if len(data) < min(int(request.headers.get("Content-Length") or 0), PART_BYTES):
        raise InputError("Part of the upload was cut short. Upload it again.")
    uploads.receive_part(batch, number, data)
    return JsonResponse({})


@_step_of_upload
def finish(request: HttpRequest, study: Study, batch: Batch, parts: int) -> HttpResponse:
    uploads.finish_upload(batch, parts)
    return JsonResponse({})


@require_GET
@study_member
def preview(request: HttpRequest, study: Study, batch: Batch) -> HttpResponse:
    keep_blind(request, study, study.items.all())
    form = _form_of(batch)(initial=batch.options)
    found = [Problem(*problem) for problem in batch.problems]
    shown = [one._replace(message=naming_fields(one.message, form)) for one in found[:_PROBLEMS_ON_PAGE]]
    errors = sum(problem.severity == "error" for problem in found)
    context = {
        "study": study,
        "batch": batch,
        "can_edit": is_admin(request.user, study),
        "form": form,
        "problems": shown,
        "read_as": [naming_fields(line, form) for line in batch.summary.get("read_as", [])],
        "sets": list(batch.summary.get("sets", {}).items()),
        "errors": errors,
        "warnings": len(found) - errors,
        "unlisted": len(found[_PROBLEMS_ON_PAGE:]),
        "has_conflict": any(one["action"] == "conflict" for one in batch.summary.get("systems", [])),
    }
    return render(request, "batches/preview.html", context)


@require_GET
@study_member
def problems(request: HttpRequest, study: Study, batch: Batch) -> HttpResponse:
    found, form = (Problem(*problem) for problem in batch.problems), _form_of(batch)()
    keep_blind(request, study, study.items.all())
    text = "".join(f"{problem.severity}: {naming_fields(str(problem), form)}\n" for problem in found)
    return HttpResponse(text, content_type="text/plain; charset=utf-8")


@admin_action
def check(request: HttpRequest, study: Study, batch: Batch) -> HttpResponse:
    form = _form_of(batch)(request.POST)
    if form.is_valid():
        uploads.check_again(batch, **form.cleaned_data)
    for errors in form.errors.values():
        messages.error(request, str(errors[0]))
    return redirect(batch)


@admin_action
def confirm(request: HttpRequest, study: Study, batch: Batch) -> HttpResponse:
    was_ready = batch.status == batch.Status.READY
    uploads.confirm(batch)
    if was_ready:
        audit.record(study, request.user, "started import", f"batch/{batch.pk} ({batch})")
    return redirect(batch)


@admin_action
def discard(request: HttpRequest, study: Study, batch: Batch) -> HttpResponse:
    with errors_as_messages(request):
        uploads.discard(batch)
        audit.record(study, request.user, "discarded", f"batch/{batch.pk} ({batch})")
        return redirect(study)
    return redirect(batch)


def _form_of(batch: Batch) -> type[OptionsForm]:
    return RunOptionsForm if batch.is_run else OptionsForm


_BATCHES = "studies/<str:slug>/batches/"
_BATCH = _BATCHES + "<int:batch>/"

urlpatterns = [
    path("studies/<str:slug>/benchmark/upload/", upload_run, name="bench_upload"),
    path(_BATCHES + "new/", upload, name="batch_upload"),
    path(_BATCHES + "start/", start, name="batch_start"),
    path(_BATCH, preview, name="batch"),
    path(_BATCH + "parts/<int:number>/", part, name="batch_part"),
    path(_BATCH + "finish/<int:parts>/", finish, name="batch_finish"),
    path(_BATCH + "problems.txt", problems, name="batch_problems"),
    path(_BATCH + "check/", check, name="batch_check"),
    path(_BATCH + "confirm/", confirm, name="batch_confirm"),
    path(_BATCH + "discard/", discard, name="batch_discard"),
]
