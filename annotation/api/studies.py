"""Studies, with their systems and items."""

from typing import Any, cast

from django.contrib.auth.models import User
from django.db.models import Count, QuerySet
from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.request import Request

from annotation.api.base import Routes, changed, checked, record
from annotation.models import Item, SpeakerPrompt, Study, System
from annotation.pages.sharing import samples_response
from annotation.studies import audit, lifecycle
from annotation.studies.access import visible_studies
from annotation.studies.forms import StudyForm, SystemForm
from autometrics.options import SampleOptions
from autometrics.text.dialogue import ScriptTurn

every_study, routes = Routes("Studies"), Routes("Studies")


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
