"""Studies, with their systems and items, and the batches that add them."""

from typing import Any, cast, get_args

from django.contrib.auth.models import User
from django.db.models import Count, QuerySet
from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request

from annotation.api.base import Routes, changed, checked, record
from annotation.backups import deletion
from annotation.form_parts import api_fields
from annotation.imports import uploads
from annotation.imports.forms import ZipForm
from annotation.models import Batch, Item, SpeakerPrompt, Study, System
from annotation.pages.sharing import samples_response
from annotation.studies import audit, lifecycle
from annotation.studies.access import keep_blind, must_stay_blind, visible_studies
from annotation.studies.lifecycle import StudyForm, SystemForm
from autometrics.errors import InputError
from autometrics.options import BatchOptions, SampleOptions
from autometrics.reading.batches.contents import Problem, Severity
from autometrics.text.dialogue import ScriptTurn

every_study, routes = Routes("Studies"), Routes("Studies")
uploading = Routes("Batches")
_Status = Batch.Status


class StudySerializer(serializers.ModelSerializer[Study]):
    language = serializers.CharField(max_length=40, help_text="A name or a code, such as English or zh.")

    class Meta:
        model = Study
        read_only_fields = ["slug", "simulated", "suite", "created_at"]
        fields = ["name", "language", "description", *read_only_fields]


class SystemSerializer(serializers.ModelSerializer[System]):
    outputs = serializers.IntegerField(source="output_count")

    class Meta:
        model = System
        fields = ["label", "name", "version", "retired", "outputs", "id", "run", "step"]


class SystemChangeSerializer(serializers.ModelSerializer[System]):
    class Meta:
        model = System
        fields = SystemForm.Meta.fields


class ItemSerializer(serializers.ModelSerializer[Item]):
    class SpeakerPromptSerializer(serializers.ModelSerializer[SpeakerPrompt]):
        class Meta:
            model = SpeakerPrompt
            fields = ["speaker", "text"]

    class ScriptTurnSerializer(serializers.Serializer[ScriptTurn]):
        speaker = serializers.IntegerField()
        text = serializers.CharField()

    tags = serializers.ListField(child=serializers.CharField())
    script = ScriptTurnSerializer(many=True, help_text="The text's turns. Empty unless it is a dialogue.")
    speaker_prompts = SpeakerPromptSerializer(many=True)

    class Meta:
        model = Item
        fields = ["key", "text", "language", "speaker", "prompt_text", "question", "tags"]
        fields += ["instruction", "script", "speaker_prompts"]


@every_study("GET studies/", StudySerializer(many=True))
def list_studies(request: Request) -> QuerySet[Study]:
    """The studies that you can see, newest first."""
    return visible_studies(request.user).order_by("-pk")


@every_study("POST studies/", StudySerializer(), status=201, body=StudySerializer)
def create_study(request: Request, given: dict[str, Any]) -> Study:
    """Make a study, with you as its admin."""
    study = lifecycle.create_study(admin=cast(User, request.user), **checked(StudyForm(given)).cleaned_data)
    record(request, study, "created", "study", study.name)
    return study


@routes("GET", StudySerializer())
def get_study(request: Request, study: Study) -> Study:
    """One study."""
    return study


@routes("GET systems/", SystemSerializer(many=True))
def list_systems(request: Request, study: Study) -> QuerySet[System]:
    """Every version of every system."""
    return study.systems.annotate(output_count=Count("outputs"))


@routes("PATCH systems/<int:system>/", SystemSerializer(), body=SystemChangeSerializer)
def change_system(request: Request, study: Study, system: System, given: dict[str, Any]) -> System:
    """Rename or retire a system, or make it a checkpoint by giving its run and step."""
    form = changed(SystemForm, given, instance=system)
    record(request, study, "edited", f"system/{form.save()}", audit.changes(form))
    return study.systems.annotate(output_count=Count("outputs")).get(pk=system.pk)


@routes("GET items/", ItemSerializer(many=True))
def list_items(request: Request, study: Study) -> QuerySet[Item]:
    """What a new system has to say. Name each audio file after its item's key."""
    return study.items.order_by("pk").prefetch_related("speaker_prompts")


@routes("GET samples.zip", {(200, "application/zip"): OpenApiTypes.BINARY}, query=SampleOptions)
def download_samples(request: Request, study: Study, options: SampleOptions) -> FileResponse:
    """The folder of `earwitness samples`, zipped. For admins only while a listening test is open."""
    return samples_response(request, study, options)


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


@uploading("GET batches/", BatchSerializer(many=True))
def list_batches(request: Request, study: Study) -> QuerySet[Batch]:
    """The study's batches, newest first."""
    return study.batches.select_related("job")


@uploading(
    "POST batches/", BatchSerializer(), status=202, body=UploadSerializer, parser_classes=[MultiPartParser]
)
def upload_batch(request: Request, study: Study, given: dict[str, Any]) -> Batch:
    """Upload a zip. A worker checks it, and its status becomes `ready` or `refused`."""
    batch = uploads.upload_zip(study=study, **checked(ZipForm(given, request.FILES)).cleaned_data)
    record(request, study, "uploaded", f"batch/{batch.pk} ({batch})")
    batch.refresh_from_db()
    return batch


@uploading("GET batches/<int:batch>/", BatchSerializer())
def get_batch(request: Request, study: Study, batch: Batch) -> Batch:
    """Poll this until `busy` is false."""
    return batch


@uploading("DELETE batches/<int:batch>/", status=204)
def discard_batch(request: Request, study: Study, batch: Batch) -> None:
    """Discard a batch that is not imported."""
    uploads.discard(batch)
    record(request, study, "discarded", f"batch/{batch.pk} ({batch})")


@uploading("GET batches/<int:batch>/problems/", ProblemSerializer(many=True))
def list_batch_problems(request: Request, study: Study, batch: Batch) -> list[Problem]:
    """Errors stop the import; warnings do not. While a listening test is open, for admins."""
    keep_blind(request, study, study.items.all())
    return [Problem(*problem) for problem in batch.problems]


@uploading("POST batches/<int:batch>/import/", BatchSerializer(), status=202)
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


@uploading("POST batches/<int:batch>/undo/", status=204)
def undo_import(request: Request, study: Study, batch: Batch) -> None:
    """Delete an imported batch and what it added, unless a listening test that has opened uses it."""
    deletion.undo_import(batch)
    record(request, study, "undid import", f"batch/{batch.pk} ({batch})")
