"""What every API view shares: roles, pages, the rate limit, reading a request, and the form of errors."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, TypeVar

from django.conf import settings
from django.core.exceptions import NON_FIELD_ERRORS
from django.forms import BaseForm
from django.http import Http404
from django.shortcuts import get_object_or_404
from rest_framework.exceptions import NotFound, PermissionDenied, ValidationError
from rest_framework.generics import GenericAPIView
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import BasePagination, PageNumberPagination
from rest_framework.permissions import SAFE_METHODS
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.throttling import UserRateThrottle

from annotation.models import Study
from annotation.studies import audit
from annotation.studies.access import is_admin, visible_studies
from autometrics.errors import InputError

_Form = TypeVar("_Form", bound=BaseForm)
_ERROR = {
    "type": "object",
    "required": ["detail"],
    "properties": {
        "detail": {"type": "string", "description": "What went wrong, for a person to read."},
        "fields": {"type": "object", "description": "The same by field, when the input was refused."},
    },
}
_MEANINGS = {
    "400": "The input is refused, or the step is not possible now.",
    "401": "The token is missing or revoked.",
    "403": "Only the study's admins may do this.",
    "404": "It does not exist, or you are not a member of its study.",
    "429": "Too many requests. Wait for the seconds in Retry-After.",
}


class _Pages(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000


class _Throttle(UserRateThrottle):
    scope = "api"

    def get_rate(self) -> str:
        return f"{settings.API_REQUESTS_PER_MINUTE}/minute"


class _AnyAccept(DefaultContentNegotiation):
    """The address decides the format, so asking for text/csv at a CSV file's address is no error."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type


class ApiView(GenericAPIView[Any]):
    pagination_class: type[BasePagination] | None = _Pages
    throttle_classes = [_Throttle]
    content_negotiation_class = _AnyAccept

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, InputError):
            return Response({"detail": str(exc)}, status=400)
        if isinstance(exc, ValidationError):
            return Response({"detail": " ".join(_sentences(exc.detail)), "fields": exc.detail}, status=400)
        return super().handle_exception(NotFound(*exc.args) if isinstance(exc, Http404) else exc)

    def record(self, study: Study, action: str, subject: str, details: str = "") -> None:
        reason = f"Through the API. {details}".strip()
        audit.record(study=study, user=self.request.user, action=action, subject=subject, reason=reason)

    def reply(self, subject: object, status: int = 200) -> Response:
        return Response(self.get_serializer(subject).data, status=status)

    def reply_in_pages(self, rows: Any) -> Response:
        return self.get_paginated_response(self.get_serializer(self.paginate_queryset(rows), many=True).data)


class StudyView(ApiView):
    """Members read and admins change. To anyone else the study does not exist."""

    admins_only = False

    @cached_property
    def study(self) -> Study:
        return get_object_or_404(visible_studies(self.request.user), slug=self.kwargs["slug"])

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        may_change = is_admin(request.user, self.study)
        if not may_change and (self.admins_only or request.method not in SAFE_METHODS):
            raise PermissionDenied("Only this study's admins can do that.")


def _sentences(detail: object, prefix: str = "") -> Iterable[str]:
    if isinstance(detail, Mapping):
        for name, inner in detail.items():
            yield from _sentences(inner, prefix if name == "non_field_errors" else f"{prefix}{name}: ")
    elif isinstance(detail, list):
        for inner in detail:
            yield from _sentences(inner, prefix)
    else:
        yield f"{prefix}{detail}"


def read(request: Request, shape: type[Serializer[Any]], *, partial: bool = False) -> dict[str, Any]:
    """A misspelt field is refused: ignored, it would leave a default in force unnoticed."""
    given = shape(data=request.data, partial=partial)
    given.is_valid(raise_exception=True)
    known = [name for name, field in given.fields.items() if not field.read_only]
    if unknown := [name for name in request.data if name not in known]:
        raise ValidationError({unknown[0]: [f"There is no such field. Choose from: {', '.join(known)}."]})
    return dict(given.validated_data)


def changed(form: type[_Form], given: dict[str, Any], **arguments: Any) -> _Form:
    """The checked form, as its page would send it if only what is `given` were changed."""
    return checked(form({field.name: field.value() for field in form(**arguments)} | given, **arguments))


def checked(form: _Form) -> _Form:
    """A serializer checks only the types. The web page's own form then applies the rules."""
    if form.is_valid():
        return form
    names: dict[str, str] = {NON_FIELD_ERRORS: "non_field_errors"}
    raise ValidationError({names.get(name, name): list(map(str, said)) for name, said in form.errors.items()})


def describe_errors(result: dict[str, Any], **_: object) -> dict[str, Any]:
    """Finishes the OpenAPI schema."""
    result["components"]["schemas"]["Error"] = _ERROR
    for operations in result["paths"].values():
        for operation in operations.values():
            for status, meaning in _MEANINGS.items():
                content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
                operation["responses"][status] = {"description": meaning, "content": content}
    return result
