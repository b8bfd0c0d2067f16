"""What a version offers to programs, as lines of a name and its JSON description.

`python -m tests.release.surface` prints the working tree's. `surface.txt` holds those of release 85b776a.
"""

import dataclasses
import inspect
import json
import os
import re
import sys
from importlib import import_module

import django
import typer.main
from django.urls import URLResolver, get_resolver, reverse

ALSO_DOCUMENTED = (
    "annotation.stats.analysis:analyze",
    "annotation.stats.table:RatingTable",
    "autometrics.weights:hold_model",
)
PACKAGES = ("earwitness", "evalsite", "annotation", "autometrics")
PROMISED_ROUTES = ("/api/", "/health/", "/join/", "/rate/")
_METHODS = ("get", "post", "put", "patch", "delete")


def parameters(function):
    """As they are written, with no types, and "name=" for one that has a default."""
    found = inspect.signature(function).parameters.values()
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    written = []
    for each in found:
        if each.kind == each.KEYWORD_ONLY and not any(name.startswith("*") for name in written):
            written.append("*")
        written.append(stars.get(each.kind, "") + each.name + "=" * (each.default is not each.empty))
    return ", ".join(written)


def describe(value):
    """A function's parameters, a class's members, or None for a plain value."""
    if inspect.isclass(value):
        return _members(value)
    return parameters(value) if inspect.isroutine(value) and _is_ours(value) else None


def _is_ours(value):
    return (getattr(value, "__module__", None) or "").partition(".")[0] in PACKAGES


def _members(cls):
    members = (
        dict.fromkeys(field.name for field in dataclasses.fields(cls))
        if dataclasses.is_dataclass(cls)
        else {}
    )
    for parent in filter(_is_ours, cls.__mro__):
        for name, value in vars(parent).items():
            if name == "__init__" or not name.startswith("_"):
                is_method = isinstance(value, staticmethod | classmethod) or inspect.isfunction(value)
                members.setdefault(name, parameters(getattr(cls, name)) if is_method else None)
    return members


def names():
    for path in (*(f"earwitness:{name}" for name in import_module("earwitness").__all__), *ALSO_DOCUMENTED):
        module, name = path.split(":")
        yield path, describe(getattr(import_module(module), name))


def commands(command=None, words="earwitness"):
    command = command or typer.main.get_command(import_module("evalsite.cli")._app)
    arguments, flags = [], {}
    for each in command.params:
        if each.param_type_name == "argument":
            arguments.append("required" if each.required else "optional")
        else:
            takes = "switch" if each.is_flag else "required" if each.required else "value"
            flags |= dict.fromkeys([*each.opts, *each.secondary_opts], takes + "..." * each.multiple)
    yield words, {"arguments": arguments, "flags": flags}
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{words} {name}")


def routes(patterns=None, namespace="", known=()):
    """Each with an example of its address."""
    for each in get_resolver().url_patterns if patterns is None else patterns:
        fields = [*known, *each.pattern.regex.groupindex]
        if isinstance(each, URLResolver):
            inner = f"{namespace}{each.namespace}:" if each.namespace else namespace
            yield from routes(each.url_patterns, inner, fields)
        else:
            name, values = namespace + each.name, {field: str(n) for n, field in enumerate(fields, 1)}
            values |= {
                **dict(re.findall(r"\(\?P<(\w+)>(\w+)\|", each.pattern.regex.pattern)),
                **each.default_args,
            }
            # Programs call the API and the health check, and raters hold links. Other pages may move.
            if (address := reverse(name, kwargs=values)).startswith(PROMISED_ROUTES):
                yield address, methods_of(each.callback)


def methods_of(view):
    return [method for method in _METHODS if hasattr(getattr(view, "view_class", None), method)]


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    for section, entries in {"name": names(), "command": commands(), "route": routes()}.items():
        sys.stdout.writelines(f"{section}\t{key}\t{json.dumps(value)}\n" for key, value in entries)
