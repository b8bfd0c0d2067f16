from rich.markup import render
from typer.main import get_command

from evalsite.cli import _app


def help_texts(command):
    yield command.help
    yield from (getattr(parameter, "help", None) for parameter in command.params)
    for child in getattr(command, "commands", {}).values():
        yield from help_texts(child)


def test_no_help_text_loses_its_brackets_to_richs_markup():
    texts = set(filter(None, help_texts(get_command(_app))))
    assert any("[laughter]" in text for text in texts)
    assert [text for text in texts if render(text).plain != text.replace(r"\[", "[")] == []
