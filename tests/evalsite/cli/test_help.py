import json
import sys
import tomllib

import pytest
from rich.markup import render
from typer.main import get_command

from evalsite.cli import _app, main
from tests.conftest import ROOT
from tests.factories import make_study


def help_texts(command):
    yield command.help
    yield from (getattr(parameter, "help", None) for parameter in command.params)
    for child in getattr(command, "commands", {}).values():
        yield from help_texts(child)


def test_no_help_text_loses_its_brackets_to_richs_markup():
    texts = set(filter(None, help_texts(get_command(_app))))
    assert any("[laughter]" in text for text in texts)
    assert [text for text in texts if render(text).plain != text.replace(r"\[", "[")] == []


@pytest.fixture
def printed(monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["earwitness", *words])
        with pytest.raises(SystemExit) as ended:
            main()
        assert not ended.value.code
        return capsys.readouterr().out

    return run


def test_help_opens_with_the_main_commands_and_shows_switches_with_no_value(printed):
    text = printed("--help")
    assert text.index("Start here") < text.index(" demo  ") < text.index(" score  ") < text.index(" backup  ")
    assert "Commands" not in text
    assert "bool" not in text + printed("score", "--help") + printed("bench", "run", "--help")


def test_the_version_is_the_packages(printed):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert printed("--version") == f"earwitness {project['version']}\n"


def test_studies_are_listed_by_the_name_that_commands_take(db, printed, monkeypatch):
    monkeypatch.setattr("evalsite.cli.admin.start_django", lambda: None)
    assert "no studies yet" in printed("studies")
    make_study("My voices")
    assert printed("studies") == "my-voices: My voices (systems: 2, items: 3, listening tests: 0)\n"
    assert [(row["slug"], row["items"]) for row in json.loads(printed("studies", "--json"))] == [
        ("my-voices", 3)
    ]
