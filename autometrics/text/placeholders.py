"""Placeholders such as {instruction} and {emotion}, in a rater's question, a rubric or a command."""

import re
from collections.abc import Collection, Iterable, Mapping

from autometrics.errors import InputError

# Braces around anything but one word, such as a JSON example, are plain text. So are doubled ones.
_PLACEHOLDER = re.compile(r"\{\{([^\W\d][\w-]*)\}\}|\{ *([^\W\d][\w-]*) *\}")


def item_values(instruction: str, tags: Iterable[str]) -> dict[str, str]:
    """What an item's placeholders stand for: its instruction, and each tag that is written NAME=VALUE."""
    pairs = [tag.partition("=")[::2] for tag in tags] + [("instruction", instruction)]
    return {placeholder_name(name): value.strip() for name, value in pairs if value.strip()}


def placeholders_in(template: str) -> list[str]:
    return list(dict.fromkeys(placeholder_name(name) for _, name in _PLACEHOLDER.findall(template) if name))


def check_placeholders(template: str, known: Collection[str], *, source: str) -> None:
    """Raises InputError for a placeholder that is not `known`. `source` is such as "The question"."""
    if unknown := [name for name in placeholders_in(template) if name not in known]:
        name, choices = unknown[0], ", ".join(f"{{{each}}}" for each in sorted(known))
        raise InputError(
            f"{source} holds {{{name}}}, which has no value. "
            + (f"These have one: {choices}. " if choices else f"Give the items a column called '{name}'. ")
            + f"To keep the braces as text, write {{{{{name}}}}}."
        )


def fill_placeholders(template: str, values: Mapping[str, str], *, source: str = "The text") -> str:
    """In one pass, so that braces in a value stay text. Raises as `check_placeholders` does."""
    check_placeholders(template, values, source=source)
    return _PLACEHOLDER.sub(
        lambda found: f"{{{found[1]}}}" if found[1] else values[placeholder_name(found[2])], template
    )


def placeholder_name(name: str) -> str:
    """A tag's name, as `item_values` has it."""
    return re.sub(r"[\s-]+", "_", name.strip().casefold())
