"""What a system's name means. Version 1 is labelled `ours`, and later ones `ours (v2)`."""

import re
from collections.abc import Collection

from autometrics.errors import InputError
from autometrics.ordering import natural_order

_HUMAN = re.compile(
    r"(humans?|ground.?truth|gt|references?|ref|natural)(.(speech|recordings?))?|recordings?", re.IGNORECASE
)


def label_meant(name: str, labels: Collection[str], *, named_too: Collection[str] = ()) -> str | None:
    """None if no system fits, and InputError if several versions do.

    `named_too` holds the other names that the user gave. Beside `ours (v2)`, `ours` is another version.
    """
    if name not in labels and name.endswith(" (v1)") and name.removesuffix(" (v1)") in labels:
        return name.removesuffix(" (v1)")
    versions = [label for label in labels if re.fullmatch(rf"{re.escape(name)}( \(v\d+\))?", label)]
    fitting = {f"{name} (v1)" if label == name else label: label for label in versions}
    left = {written: label for written, label in fitting.items() if written not in named_too} or fitting
    if len(left) > 1:
        choices = ", ".join(f"'{written}'" for written in sorted(left, key=natural_order))
        raise InputError(f"'{name}' fits several versions of a system. Write one of: {choices}.")
    return next(iter(left.values()), None)


def is_human(system: str) -> bool:
    """Whether it is one of the names that people give to human recordings."""
    return bool(_HUMAN.fullmatch(system))
