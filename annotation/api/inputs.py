"""Reading a request. A serializer checks the types; the web page's own form then applies the rules."""

from typing import Any, TypeVar

from django.core.exceptions import NON_FIELD_ERRORS
from django.forms import BaseForm
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.serializers import Serializer

_Form = TypeVar("_Form", bound=BaseForm)


def read(request: Request, shape: type[Serializer[Any]], *, partial: bool = False) -> dict[str, Any]:
    """A misspelt field is refused: ignored, it would leave a default in force unnoticed."""
    given = shape(data=request.data, partial=partial)
    given.is_valid(raise_exception=True)
    known = [name for name, field in given.fields.items() if not field.read_only]
    if unknown := [name for name in request.data if name not in known]:
        raise ValidationError({unknown[0]: [f"There is no such field. Choose from: {', '.join(known)}."]})
    return dict(given.validated_data)


def defaults_of(form: BaseForm) -> dict[str, Any]:
    """What the form's page would send if nothing on it were changed."""
    return {field.name: field.value() for field in form}


def checked(form: _Form) -> _Form:
    if form.is_valid():
        return form
    names: dict[str, str] = {NON_FIELD_ERRORS: "non_field_errors"}
    raise ValidationError({names.get(name, name): list(map(str, said)) for name, said in form.errors.items()})
