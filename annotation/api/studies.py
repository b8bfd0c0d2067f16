"""Studies, with their systems and items."""

from typing import cast

from django.contrib.auth.models import User
from django.db.models import Count
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import ApiView, StudyView, changed, checked, read
from annotation.models import Item, SpeakerPrompt, Study, System
from annotation.pages.samples import SampleOptions
from annotation.pages.sharing import samples_response
from annotation.results.paper_layout import renames_from
from annotation.studies import audit
from annotation.studies.access import visible_studies
from annotation.studies.forms import StudyForm, SystemForm
from annotation.studies.lifecycle import create_study
from autometrics.errors import InputError
from autometrics.text.dialogue import ScriptTurn


@extend_schema(tags=["Studies"])
class Studies(ApiView):
    class StudySerializer(serializers.ModelSerializer[Study]):
        language = serializers.CharField(max_length=40, help_text="A name or a code, such as English or zh.")

        class Meta:
            model = Study
            read_only_fields = ["slug", "simulated", "suite", "created_at"]
            fields = ["name", "language", "description", *read_only_fields]

    serializer_class = StudySerializer

    @extend_schema(operation_id="list_studies", responses=StudySerializer(many=True))
    def get(self, request: Request) -> Response:
        """The studies that you can see, newest first."""
        return self.reply_in_pages(visible_studies(request.user).order_by("-pk"))

    @extend_schema(operation_id="create_study", responses={201: StudySerializer})
    def post(self, request: Request) -> Response:
        """Make a study, with you as its admin."""
        form = checked(StudyForm(read(request, self.StudySerializer)))
        study = create_study(admin=cast(User, request.user), **form.cleaned_data)
        self.record(study, "created", "study", study.name)
        return self.reply(study, 201)


@extend_schema(tags=["Studies"])
class OneStudy(StudyView):
    serializer_class = Studies.StudySerializer

    @extend_schema(operation_id="get_study")
    def get(self, request: Request, slug: str) -> Response:
        """One study."""
        return self.reply(self.study)


@extend_schema(tags=["Studies"])
class Systems(StudyView):
    class SystemSerializer(serializers.ModelSerializer[System]):
        outputs = serializers.IntegerField(source="output_count")

        class Meta:
            model = System
            fields = ["label", "name", "version", "retired", "outputs", "id", "run", "step"]

    serializer_class = SystemSerializer

    @extend_schema(operation_id="list_systems", responses=SystemSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """Every version of every system."""
        systems = self.study.systems.annotate(output_count=Count("outputs"))
        return self.reply_in_pages(systems)


@extend_schema(tags=["Studies"])
class OneSystem(StudyView):
    class SystemChangeSerializer(serializers.ModelSerializer[System]):
        class Meta:
            model = System
            fields = SystemForm.Meta.fields

    serializer_class = Systems.SystemSerializer

    @extend_schema(operation_id="change_system", request=SystemChangeSerializer)
    def patch(self, request: Request, slug: str, system: int) -> Response:
        """Rename or retire a system, or make it a checkpoint by giving its run and step."""
        found = get_object_or_404(self.study.systems.annotate(output_count=Count("outputs")), pk=system)
        given = read(request, self.SystemChangeSerializer, partial=True)
        form = changed(SystemForm, given, instance=found)
        self.record(self.study, "edited", f"system/{form.save()}", audit.changes(form))
        return self.reply(found)


@extend_schema(tags=["Studies"])
class Items(StudyView):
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

    serializer_class = ItemSerializer

    @extend_schema(operation_id="list_items", responses=ItemSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """What a new system has to say. Name each audio file after its item's key."""
        return self.reply_in_pages(self.study.items.order_by("pk").prefetch_related("speaker_prompts"))


@extend_schema(tags=["Studies"])
class Samples(StudyView):
    class SamplesSerializer(serializers.Serializer[None]):
        items = serializers.IntegerField(default=10, min_value=1, help_text="How many to draw from each set.")
        seed = serializers.IntegerField(default=1)
        item = serializers.ListField(
            child=serializers.CharField(), default=list, help_text="Items to show instead of a draw."
        )
        systems = serializers.ListField(
            child=serializers.CharField(), default=list, help_text="The systems, in order."
        )
        sets = serializers.ListField(
            child=serializers.CharField(), default=list, help_text="Only these test sets."
        )
        rename = serializers.ListField(
            child=serializers.CharField(), default=list, help_text="OLD=NEW, for a system or a set."
        )
        title = serializers.CharField(default="", allow_blank=True)
        table = serializers.BooleanField(default=False)
        anonymous = serializers.BooleanField(default=False)

    @extend_schema(
        operation_id="download_samples",
        parameters=[SamplesSerializer],
        responses={(200, "application/zip"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, slug: str) -> FileResponse:
        """The folder of `earwitness samples`, zipped. For admins only while a listening test is open."""
        asked = self.SamplesSerializer(data=request.query_params)
        # A misspelt `anonymous` must not give a page that names the authors.
        if unknown := sorted(request.query_params.keys() - asked.fields.keys()):
            raise InputError(
                f"There is no option '{unknown[0]}'. The options are: {', '.join(asked.fields)}."
            )
        asked.is_valid(raise_exception=True)
        given = asked.validated_data
        options = SampleOptions(**given | {"rename": renames_from(given["rename"])})
        return samples_response(request, self.study, options)
