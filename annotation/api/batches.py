"""Uploading a zip, reading its problems and importing it."""

from functools import cached_property
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import StudyView, checked, read
from annotation.backups.undoing import undo_import
from annotation.form_parts import api_fields
from annotation.imports import uploads
from annotation.imports.forms import ZipForm
from annotation.models import Batch
from annotation.studies.access import keep_blind, must_stay_blind
from autometrics.errors import InputError
from autometrics.options import BatchOptions
from autometrics.reading.batches.contents import Problem, Severity

_Status = Batch.Status


@extend_schema(tags=["Batches"])
class _BatchView(StudyView):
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

    serializer_class: type[serializers.BaseSerializer[Any]] = BatchSerializer

    @cached_property
    def batch(self) -> Batch:
        return get_object_or_404(self.study.batches, pk=self.kwargs["batch"])


class Batches(_BatchView):
    class UploadSerializer(serializers.Serializer[None]):
        file = serializers.FileField(help_text="A zip.")

        def get_fields(self) -> dict[str, Any]:
            return {**super().get_fields(), **api_fields(BatchOptions)}

    parser_classes = [MultiPartParser]

    @extend_schema(operation_id="list_batches", responses=_BatchView.BatchSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The study's batches, newest first."""
        return self.reply_in_pages(self.study.batches.select_related("job"))

    @extend_schema(
        operation_id="upload_batch", request=UploadSerializer, responses={202: _BatchView.BatchSerializer}
    )
    def post(self, request: Request, slug: str) -> Response:
        """Upload a zip. A worker checks it, and its status becomes `ready` or `refused`."""
        form = checked(ZipForm(read(request, self.UploadSerializer), request.FILES))
        batch = uploads.upload_zip(study=self.study, **form.cleaned_data)
        self.record(self.study, "uploaded", f"batch/{batch.pk} ({batch})")
        batch.refresh_from_db()
        return self.reply(batch, 202)


class OneBatch(_BatchView):
    @extend_schema(operation_id="get_batch")
    def get(self, request: Request, **_: Any) -> Response:
        """Poll this until `busy` is false."""
        return self.reply(self.batch)

    @extend_schema(operation_id="discard_batch")
    def delete(self, request: Request, **_: Any) -> Response:
        """Discard a batch that is not imported."""
        uploads.discard(self.batch)
        self.record(self.study, "discarded", f"batch/{self.batch.pk} ({self.batch})")
        return Response(status=204)


class Problems(_BatchView):
    class ProblemSerializer(serializers.Serializer[Problem]):
        severity = serializers.ChoiceField([severity.value for severity in Severity])
        file = serializers.CharField()
        line = serializers.IntegerField(allow_null=True)
        message = serializers.CharField()

    serializer_class = ProblemSerializer

    @extend_schema(operation_id="list_batch_problems", responses=ProblemSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        """Errors stop the import; warnings do not. While a listening test is open, for admins."""
        keep_blind(request, self.study, self.study.items.all())
        return self.reply_in_pages([Problem(*problem) for problem in self.batch.problems])


class Import(_BatchView):
    @extend_schema(operation_id="import_batch", request=None, responses={202: _BatchView.BatchSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        """Import a batch that is `ready`. Scoring follows by itself. Asking again does no harm."""
        batch = self.batch
        if batch.status == _Status.READY:
            uploads.confirm(batch)
            self.record(self.study, "started import", f"batch/{batch.pk} ({batch})")
            batch.refresh_from_db()
        elif batch.is_stuck or batch.status not in {_Status.IMPORTING, _Status.IMPORTED}:
            raise InputError(_why_not_ready(batch))
        return self.reply(batch, 202)


class Undo(_BatchView):
    @extend_schema(operation_id="undo_import", request=None, responses={204: None})
    def post(self, request: Request, **_: Any) -> Response:
        """Delete an imported batch and what it added, unless a listening test that has opened uses it."""
        undo_import(self.batch)
        self.record(self.study, "undid import", f"batch/{self.batch.pk} ({self.batch})")
        return Response(status=204)


def _why_not_ready(batch: Batch) -> str:
    if batch.is_stuck:
        return "The worker failed on this batch. Discard it, and upload it again."
    if batch.status != _Status.REFUSED:
        return f"This batch is still {batch.status}. Wait until it is ready."
    problems = (Problem(*problem) for problem in batch.problems)
    errors = [str(problem) for problem in problems if problem.severity == Severity.ERROR]
    return f"This batch is refused. Errors: {len(errors)}. {' '.join(errors[:5])}"
