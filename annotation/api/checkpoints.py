"""A study's checkpoints: their curves, and a listening test of the best."""

from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import StudyView, read
from annotation.api.listening_shapes import ListeningTestSerializer
from annotation.pages.curves import file_response
from annotation.reports.current import draft_of_best
from annotation.results import curves


@extend_schema(tags=["Checkpoints"])
class Curves(StudyView):
    @extend_schema(
        operation_id="download_curves",
        parameters=[
            OpenApiParameter("suffix", str, "path", enum=list(curves.Curves.suffixes)),
            OpenApiParameter("run", description="One training run. By default, all."),
        ],
        responses={
            (200, "application/json"): OpenApiTypes.OBJECT,
            (200, "*/*"): OpenApiTypes.BINARY,
            (409, "text/plain"): OpenApiResponse(str, "The picture cannot be drawn, and why."),
        },
    )
    def get(self, request: Request, slug: str, suffix: str) -> HttpResponseBase:
        """Each metric and listening score against step, by set, with the best checkpoint and those that
        cannot be told from it."""
        return file_response(request, self.study, suffix)


@extend_schema(tags=["Checkpoints"])
class DraftOfBest(StudyView):
    class CurveChoiceSerializer(serializers.Serializer[None]):
        metric = serializers.CharField(required=False)
        set = serializers.CharField(required=False, source="test_set")
        language = serializers.CharField(required=False)
        run = serializers.CharField(required=False)

    serializer_class = ListeningTestSerializer

    @extend_schema(
        operation_id="draft_best_checkpoints",
        request=CurveChoiceSerializer,
        responses={201: ListeningTestSerializer},
    )
    def post(self, request: Request, slug: str) -> Response:
        """Draft a listening test of the `shortlist` of the first curve that fits."""
        test = draft_of_best(self.study, **read(request, self.CurveChoiceSerializer))
        self.record(self.study, "drafted", f"test/{test.pk} ({test.name})")
        return self.reply(test, 201)
