"""What every route shares: roles, pages, the rate limit, reading a request, and the form of errors."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from django.conf import settings
from django.core.exceptions import NON_FIELD_ERRORS
from django.forms import BaseForm
from django.http import Http404, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema, inline_serializer
from rest_framework.exceptions import NotFound, PermissionDenied, ValidationError
from rest_framework.generics import GenericAPIView
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import PageNumberPagination
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer, CharField, DictField, ListSerializer, Serializer
from rest_framework.throttling import UserRateThrottle

from annotation.form_parts import api_fields
from annotation.models import Study
from annotation.studies import audit
from annotation.studies.access import is_admin, visible_studies, with_rows
from annotation.studies.lifecycle import audio_checked
from autometrics.errors import InputError
from autometrics.options import declared

_View = Callable[..., object]
_Form = TypeVar("_Form", bound=BaseForm)
_ERROR = inline_serializer(
    "Error",
    {
        "detail": CharField(help_text="What went wrong, for a person to read."),
        "fields": DictField(required=False, help_text="The same by field, when the input was refused."),
    },
)
_ERRORS = {
    400: OpenApiResponse(_ERROR, "The input is refused, or the step is not possible now."),
    401: OpenApiResponse(_ERROR, "The token is missing or revoked."),
    403: OpenApiResponse(_ERROR, "Only the study's admins may do this."),
    404: OpenApiResponse(_ERROR, "It does not exist, or you are not a member of its study."),
    429: OpenApiResponse(_ERROR, "Too many requests. Wait for the seconds in Retry-After."),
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


class _ApiView(GenericAPIView[Any]):
    pagination_class = _Pages
    throttle_classes = [_Throttle]
    content_negotiation_class = _AnyAccept

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, InputError):
            return Response({"detail": str(exc)}, status=400)
        if isinstance(exc, ValidationError):
            return Response({"detail": " ".join(_sentences(exc.detail)), "fields": exc.detail}, status=400)
        return super().handle_exception(NotFound(*exc.args) if isinstance(exc, Http404) else exc)


class Routes:
    """One section of the API's reference. A view's name is its operation's id, and its docstring the text."""

    def __init__(self, section: str) -> None:
        self._section = section
        self._views: dict[str, type[_ApiView]] = {}

    def __call__(
        self,
        route: str,
        reply: Any = None,
        *,
        status: int = 200,
        body: type[Serializer[Any]] | None = None,
        query: type | None = None,
        parameters: Sequence[OpenApiParameter] = (),
        admins_only: bool = False,
        **view_settings: Any,
    ) -> Callable[[_View], _View]:
        """Serves a view at a `route` such as "GET batches/<int:batch>/", giving it `study` and `batch`.

        It also gets the checked `body` as `given`, and the `query`, a class of options, as `options`.
        `reply` is a serializer for what it returns, in pages if it is of many, or else a schema by status.
        """
        method, _, address = route.partition(" ")
        asked = query and type(query.__name__, (Serializer,), api_fields(query))

        def serve(function: _View) -> _View:
            @extend_schema(
                operation_id=function.__name__,
                description=inspect.getdoc(function),
                tags=[self._section],
                parameters=[*filter(None, [asked]), *parameters],
                request=body,
                responses=(reply if isinstance(reply, dict) else {status: reply}) | _ERRORS,
            )
            def handle(view: _ApiView, request: Request, **ids: Any) -> HttpResponseBase:
                arguments = _look_up(request, ids, for_admins=admins_only or method != "GET")
                if body:
                    arguments["given"] = _read(body(data=request.data, partial=method == "PATCH"))
                if query and asked:
                    given = _read(asked(data=request.query_params), [each.name for each in parameters])
                    known = declared(query)
                    arguments["options"] = query(**{name: known[name].checked(given[name]) for name in given})
                return _respond(view, function(request, **arguments), reply, status)

            # One class serves all the methods of an address.
            so_far, added = self._views.get(address, _ApiView), {method.lower(): handle, **view_settings}
            self._views[address] = type(function.__name__, (so_far,), added)
            return function

        return serve

    @property
    def urls(self) -> list[URLPattern]:
        return [path(address, view.as_view(), name=view.__name__) for address, view in self._views.items()]


def _look_up(request: Request, ids: dict[str, Any], *, for_admins: bool) -> dict[str, Any]:
    """What the address names. Members read and admins change. To anyone else the study does not exist."""
    if "slug" not in ids:
        return ids
    study = get_object_or_404(visible_studies(request.user), slug=ids.pop("slug"))
    if for_admins and not is_admin(request.user, study):
        raise PermissionDenied("Only this study's admins can do that.")
    return {"study": audio_checked(study), **with_rows(study, ids)}


def _read(given: Serializer[Any], others: Sequence[str] = ()) -> dict[str, Any]:
    """A misspelt field is refused: ignored, it would leave a default in force unnoticed."""
    given.is_valid(raise_exception=True)
    known = [*(name for name, field in given.fields.items() if not field.read_only), *others]
    if unknown := [name for name in given.initial_data if name not in known]:
        raise ValidationError({unknown[0]: [f"There is no such field. Choose from: {', '.join(known)}."]})
    return dict(given.validated_data)


def _respond(view: _ApiView, found: Any, reply: object, status: int) -> HttpResponseBase:
    if isinstance(found, HttpResponseBase):
        return found
    if not isinstance(reply, BaseSerializer):
        return Response(found, status=status)
    many = isinstance(reply, ListSerializer)
    page = view.paginate_queryset(found) if many else None
    shape = type(getattr(reply, "child", reply))
    shown = shape(found if page is None else page, many=many, context={"request": view.request}).data
    return Response(shown, status=status) if page is None else view.get_paginated_response(shown)


def record(request: Request, study: Study, action: str, subject: str, details: str = "") -> None:
    audit.record(study, request.user, action, subject, f"Through the API. {details}".strip())


def _sentences(detail: object, prefix: str = "") -> Iterable[str]:
    if isinstance(detail, Mapping):
        for name, inner in detail.items():
            yield from _sentences(inner, prefix if name == "non_field_errors" else f"{prefix}{name}: ")
    elif isinstance(detail, list):
        for inner in detail:
            yield from _sentences(inner, prefix)
    else:
        yield f"{prefix}{detail}"


def changed(form: type[_Form], given: dict[str, Any], **arguments: Any) -> _Form:
    """The checked form, as its page would send it if only what is `given` were changed."""
    return checked(form({field.name: field.value() for field in form(**arguments)} | given, **arguments))


def checked(form: _Form) -> _Form:
    """A serializer checks only the types. The web page's own form then applies the rules."""
    if form.is_valid():
        return form
    names: dict[str, str] = {NON_FIELD_ERRORS: "non_field_errors"}
    raise ValidationError({names.get(name, name): list(map(str, said)) for name, said in form.errors.items()})
