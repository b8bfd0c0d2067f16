"""Uploading a zip, reading its problems and importing it."""

from typing import Any, get_args

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request

from annotation.api.base import Routes, checked, record
from annotation.backups import deletion
from annotation.form_parts import api_fields
from annotation.imports import uploads
from annotation.imports.forms import ZipForm
from annotation.models import Batch, Study
from annotation.studies.access import keep_blind, must_stay_blind
from autometrics.errors import InputError
from autometrics.options import BatchOptions
from autometrics.reading.batches.contents import Problem, Severity

routes = Routes("Batches")
_Status = Batch.Status


class BatchSerializer(serializers.ModelSerializer[Batch]):
    busy = serializers.BooleanField(source="is_busy", help_text="A worker is checking or importing it.")
    stuck = serializers.BooleanField(source="is_stuck", help_text="Its worker failed. Upload it again.")
    summary = serializers.DictField(help_text="The items and systems that it holds.")
    problems = serializers.SerializerMethodField(help_text="How many errors and warnings it has.")

    class Meta:
        model = Batch
        fields = [
            *["id", "name", "status", "busy", "stuck"],
            *["files_done", "files_total", "summary", "problems", "created_at"],
        ]

    def get_fields(self) -> dict[str, Any]:
        return {**super().get_fields(), **api_fields(BatchOptions, within="chosen")}

    def get_problems(self, batch: Batch) -> int:
        return len(batch.problems)

    def to_representation(self, batch: Batch) -> dict[str, Any]:
        shown = super().to_representation(batch)
        if must_stay_blind(self.context["request"], batch.study, batch.study.items.all()):
            # These quote the files, and so may tie a response to its model.
            shown["summary"] |= {"read_as": [], "first_items": []}
        return shown


class UploadSerializer(serializers.Serializer[None]):
    file = serializers.FileField(help_text="A zip.")

    def get_fields(self) -> dict[str, Any]:
        return {**super().get_fields(), **api_fields(BatchOptions)}


class ProblemSerializer(serializers.Serializer[Problem]):
    severity = serializers.ChoiceField(get_args(Severity))
    file = serializers.CharField()
    line = serializers.IntegerField(allow_null=True)
    message = serializers.CharField()


@routes("GET batches/", BatchSerializer(many=True))
def list_batches(request: Request, study: Study) -> QuerySet[Batch]:
    """The study's batches, newest first."""
    return study.batches.select_related("job")


@routes(
    "POST batches/", BatchSerializer(), status=202, body=UploadSerializer, parser_classes=[MultiPartParser]
)
def upload_batch(request: Request, study: Study, given: dict[str, Any]) -> Batch:
    """Upload a zip. A worker checks it, and its status becomes `ready` or `refused`."""
    batch = uploads.upload_zip(study=study, **checked(ZipForm(given, request.FILES)).cleaned_data)
    record(request, study, "uploaded", f"batch/{batch.pk} ({batch})")
    batch.refresh_from_db()
    return batch


@routes("GET batches/<int:batch>/", BatchSerializer())
def get_batch(request: Request, study: Study, batch: Batch) -> Batch:
    """Poll this until `busy` is false."""
    return batch


@routes("DELETE batches/<int:batch>/", status=204)
def discard_batch(request: Request, study: Study, batch: Batch) -> None:
    """Discard a batch that is not imported."""
    uploads.discard(batch)
    record(request, study, "discarded", f"batch/{batch.pk} ({batch})")


@routes("GET batches/<int:batch>/problems/", ProblemSerializer(many=True))
def list_batch_problems(request: Request, study: Study, batch: Batch) -> list[Problem]:
    """Errors stop the import; warnings do not. While a listening test is open, for admins."""
    keep_blind(request, study, study.items.all())
    return [Problem(*problem) for problem in batch.problems]


@routes("POST batches/<int:batch>/import/", BatchSerializer(), status=202)
def import_batch(request: Request, study: Study, batch: Batch) -> Batch:
    """Import a batch that is `ready`. Scoring follows by itself. Asking again does no harm."""
    if batch.status == _Status.READY:
        uploads.confirm(batch)
        record(request, study, "started import", f"batch/{batch.pk} ({batch})")
        batch.refresh_from_db()
    elif batch.is_stuck:
        raise InputError("The worker failed on this batch. Discard it, and upload it again.")
    elif batch.status == _Status.REFUSED:
        problems = (Problem(*problem) for problem in batch.problems)
        errors = [str(problem) for problem in problems if problem.severity == "error"]
        raise InputError(f"This batch is refused. Errors: {len(errors)}. {' '.join(errors[:5])}")
    elif batch.status not in {_Status.IMPORTING, _Status.IMPORTED}:
        raise InputError(f"This batch is still {batch.status}. Wait until it is ready.")
    return batch


@routes("POST batches/<int:batch>/undo/", status=204)
def undo_import(request: Request, study: Study, batch: Batch) -> None:
    """Delete an imported batch and what it added, unless a listening test that has opened uses it."""
    deletion.undo_import(batch)
    record(request, study, "undid import", f"batch/{batch.pk} ({batch})")
