"""The pages that export, import and delete a study, and undo an import."""

import tempfile
from typing import cast

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path

from annotation.backups.archive import export_study, import_study
from annotation.backups.deletion import Undoing, delete_study, losses, undo_import
from annotation.form_parts import errors_as_messages, errors_on
from annotation.models import Batch, Study
from annotation.studies.access import study_admin
from annotation.studies.audit import record
from autometrics.errors import InputError


class ArchiveForm(forms.Form):
    archive = forms.FileField(help_text="The .zip from another installation's “Export an archive” page.")


class DeletionForm(forms.Form):
    name = forms.CharField(
        label="To confirm, type the study's name", widget=forms.TextInput({"autocomplete": "off"})
    )


@study_admin
def study_archive(request: HttpRequest, study: Study) -> HttpResponseBase:
    if request.method == "POST":
        file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
        with errors_as_messages(request):
            export_study(study, file)
            record(study, request.user, "exported an archive", "study")
            file.seek(0)
            return FileResponse(file, as_attachment=True, filename=f"{study.slug}.earwitness.zip")
        file.close()
    return render(request, "backups/archive.html", {"study": study})


@login_required
def import_archive(request: HttpRequest) -> HttpResponse:
    form = ArchiveForm(request.POST, request.FILES) if request.method == "POST" else ArchiveForm()
    if form.is_valid():
        file = form.cleaned_data["archive"]
        with errors_on(form, "archive"):
            return redirect(import_study(file, name=file.name, admin=cast(User, request.user)))
    return render(request, "backups/import.html", {"form": form})


@study_admin
def study_delete(request: HttpRequest, study: Study) -> HttpResponse:
    form = DeletionForm(request.POST or None)
    if form.is_valid():
        with errors_on(form, "name"):
            if form.cleaned_data["name"].split() != study.name.split():
                raise InputError("That is not this study's name. Nothing was deleted.")
            delete_study(study, user=cast(User, request.user))
            messages.success(request, f"Deleted “{study.name}”.")
            return redirect("study_list")
    return render(request, "backups/delete.html", {"study": study, "form": form, "losses": losses(study)})


@study_admin
def undo_batch(request: HttpRequest, study: Study, batch: Batch) -> HttpResponse:
    with errors_as_messages(request):
        if request.method != "POST":
            context = {"study": study, "batch": batch, "undoing": Undoing(batch)}
            return render(request, "backups/undo.html", context)
        undo_import(batch)
        record(study, request.user, "undid import", f"batch/{batch.pk} ({batch})")
        messages.success(request, f"The import of “{batch}” is undone.")
    return redirect(study)


urlpatterns = [
    path("import-archive/", import_archive, name="import_archive"),
    path("studies/<str:slug>/archive/", study_archive, name="study_archive"),
    path("studies/<str:slug>/delete/", study_delete, name="study_delete"),
    path("studies/<str:slug>/batches/<int:batch>/undo/", undo_batch, name="batch_undo"),
]
