"""What forms share: the declared options as fields, on pages and in the API, refusals, and uploads."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest
from rest_framework import serializers

from autometrics.errors import InputError
from autometrics.options import BatchOptions, Option, declared

_LARGEST_MB = 1000


class LinesField(forms.Field):
    """A list, which a page shows and sends as lines."""

    widget = forms.Textarea({"rows": 6})

    def prepare_value(self, value: object) -> object:
        return "\n".join(value) if isinstance(value, list | tuple) else value

    def to_python(self, value: object) -> list[str]:
        text = forms.CharField(required=False).clean(self.prepare_value(value))
        return [line for line in map(str.strip, text.splitlines()) if line]


def form_fields(choices: type, *names: str) -> dict[str, forms.Field]:
    """For those of a class of options that pages offer, or only for the named ones."""
    offered = [option for option in declared(choices).values() if option.label]
    return {option.name: _form_field(option) for option in offered if not names or option.name in names}


def _form_field(option: Option) -> forms.Field:
    common: dict[str, Any] = {
        "label": option.label,
        "help_text": option.help,
        "required": bool(option.choices),
    }
    if option.choices:
        return forms.ChoiceField(choices=[(name, name) for name in option.choices], **common)
    if option.is_file_text:
        return forms.CharField(widget=forms.Textarea({"rows": 6}), **common)
    if option.is_list:
        common["help_text"] += " Write one on each line."
        return LinesField(widget=forms.Textarea({"rows": 2}), **common)
    if isinstance(option.default, bool):
        return forms.BooleanField(**common)
    if option.is_text:
        return forms.CharField(
            max_length=option.most, empty_value=None if option.default is None else "", **common
        )
    common["required"] = option.default is not None
    return forms.IntegerField(min_value=int(option.least), max_value=option.most, **common)


def naming_fields(message: str, form: forms.BaseForm) -> str:
    """Errors about a batch name the command's flags. On a page, they name the form's fields instead."""
    options = {option.flags[0]: name for name, option in declared(BatchOptions).items()}

    def field(flag: re.Match[str]) -> str:
        if (name := options.get(flag[0])) in form.fields:
            return f"the option “{form.fields[name].label}”"
        return f"`earwitness import {flag[0]}`" if name else flag[0]

    return re.sub(r"(?<![\w-])--[a-z]+(-[a-z]+)*", field, message)


def api_fields(choices: type, within: str = "") -> dict[str, "serializers.Field[Any, Any, Any, Any]"]:
    """They check the types, and leave the rules to a form or an option. `within` is the attribute read."""
    fields: dict[str, serializers.Field[Any, Any, Any, Any]] = {}
    for name, option in declared(choices).items():
        if not option.label:
            continue
        common: dict[str, Any] = {"help_text": option.help, "required": option.is_required}
        if within or name == "test_set":
            common["source"] = f"{within}.{name}".lstrip(".")
        name = "set" if name == "test_set" else name
        if option.choices:
            fields[name] = serializers.ChoiceField(option.choices, **common)
        elif option.is_list:
            fields[name] = serializers.ListField(child=serializers.CharField(allow_blank=True), **common)
        elif isinstance(option.default, bool):
            fields[name] = serializers.BooleanField(**common)
        elif option.is_text:
            common |= {} if option.is_file_text else {"max_length": option.most}
            fields[name] = serializers.CharField(allow_blank=True, **common)
        else:
            fields[name] = serializers.IntegerField(allow_null=option.default is None, **common)
    return fields


@contextmanager
def errors_on(form: forms.BaseForm, field: str | None = None) -> Iterator[None]:
    """Bad input ends the block, and becomes an error of this field or of the whole form."""
    try:
        yield
    except InputError as error:
        form.add_error(field, str(error))


@contextmanager
def errors_as_messages(request: HttpRequest) -> Iterator[None]:
    """Bad input ends the block, and is shown at the top of the next page."""
    try:
        yield
    except InputError as error:
        messages.error(request, str(error))


@contextmanager
def as_path(upload: UploadedFile) -> Iterator[Path]:
    """For readers that take a path."""
    if (upload.size or 0) > _LARGEST_MB * 10**6:
        raise InputError(f"{upload.name} is over the limit of {_LARGEST_MB} MB. Use the command line.")
    with tempfile.NamedTemporaryFile() as copy:
        copy.writelines(upload.chunks())
        copy.flush()
        yield Path(copy.name)
