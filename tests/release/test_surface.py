"""A program that follows the user docs of release 85b776a keeps working. Additions pass."""

import json
from importlib import import_module
from itertools import takewhile
from pathlib import Path

import pytest
from django.urls import resolve

from tests.release import surface


def frozen(section):
    lines = (line.split("\t") for line in Path(__file__).with_name("surface.txt").read_text().splitlines())
    return {key: json.loads(value) for part, key, value in lines if part == section}


def broken_calls(old, new):
    """The ways in which a call that suited the `old` parameters may not suit the `new`."""
    old, new = (written.split(", ") if written else [] for written in (old, new))
    placed, now_placed = (
        [name.rstrip("=") for name in takewhile(lambda name: name[0] != "*", each)] for each in (old, new)
    )
    if now_placed[: len(placed)] != placed:
        yield "positions changed"
    for name in old:
        if name.startswith("*"):
            stars = name.count("*")
            if name != "*" and not any(each != "*" and each.count("*") == stars for each in new):
                yield f"{name} is gone"
        elif name not in new and f"{name}=" not in new and not any(each[:2] == "**" for each in new):
            yield f"{name} is gone"
    yield from (
        f"{name} is required" for name in new if name[0] != "*" and name[-1] != "=" and name not in old
    )


def breaks(path, old, new):
    if isinstance(old, dict):
        for name, member in old.items():
            if isinstance(new, dict) and name in new:
                yield from breaks(f"{path}.{name}", member, new[name])
            else:
                yield f"{path}.{name} is gone"
    elif old is not None and old != new:
        is_call = isinstance(new, str) and not old.startswith(("'", *"-0123456789"))
        yield from (
            f"{path}({old}) is now ({new}): {how}" for how in (broken_calls(old, new) if is_call else "?")
        )


@pytest.mark.parametrize(
    ("old", "new", "works"),
    [
        ("a, b=", "a, b=, c=, *, d=", True),
        ("a, *, b", "a=, b=", True),
        ("a, *, b=", "a, **options", True),
        ("a, b", "b, a", False),
        ("a, b=", "a, b", False),
        ("a, b=", "a, *, b=", False),
        ("a", "a, *, b", False),
        ("a, *, b=", "a", False),
        ("a, **options", "a, *rest", False),
        ({"x": None}, {"x": None, "y": None}, True),
        ({"x": None}, {}, False),
        ({"A": "'a'"}, {"A": "'b'"}, False),
        ("a", None, False),
    ],
)
def test_additions_pass_and_breaks_do_not(old, new, works):
    assert (not list(breaks("f", old, new))) == works


def test_every_documented_name_imports_and_takes_its_old_arguments():
    found = []
    for path, old in frozen("name").items():
        module, name = path.split(":")
        try:
            value = getattr(import_module(module), name)
        except (ImportError, AttributeError) as error:
            found.append(f"{path}: {error}")
        else:
            found += breaks(path, old, surface.describe(value))
    assert not found, "\n".join(found)


def test_every_command_takes_its_old_arguments_and_flags():
    commands = dict(surface.commands())
    for words, old in frozen("command").items():
        new = commands[words]
        assert len(new["arguments"]) >= len(old["arguments"]), words
        assert new["arguments"].count("required") <= old["arguments"].count("required"), words
        for flag, takes in old["flags"].items():
            relaxed = takes.replace("required", "value")
            assert new["flags"].get(flag) in (takes, relaxed, f"{takes}...", f"{relaxed}..."), (words, flag)
        for flag, takes in new["flags"].items():
            assert "required" not in takes or "required" in old["flags"].get(flag, ""), (words, flag)


def test_every_promised_route_keeps_its_address_and_methods():
    for address, methods in frozen("route").items():
        assert set(methods) <= set(surface.methods_of(resolve(address).func)), address
