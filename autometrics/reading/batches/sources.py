"""Where a batch's files are, when they do not lie in the usual layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autometrics.errors import InputError
from autometrics.reading.layouts.texts import NO_HINTS, Hints
from autometrics.reading.patterns import Pattern

PATTERN_FIELDS = ("system", "item", "set", "take", "run", "step")
LONGEST_SET, LONGEST_TAKE, LONGEST_SYSTEM = 100, 60, 200


@dataclass(frozen=True)
class Sources:
    tables: Sequence[Path] = ()
    audio: Sequence[tuple[str, Path]] = ()
    """Each system's name and folder. The path may end in a pattern."""
    pattern: str = ""
    hints: Hints = NO_HINTS
    may_leave: bool = False
    """Whether links and paths may lead out of the batch: only if the caller owns the machine's files."""
    test_set: str = ""
    run: str = ""
    step: int | None = None


AS_UPLOADED = Sources()


def item_pattern(written: str, fields: Sequence[str] = PATTERN_FIELDS) -> Pattern:
    pattern = Pattern(written, fields)
    if "item" not in pattern.fields:
        raise InputError(f"The pattern '{written}' needs {{item}}, to say which item each file answers.")
    return pattern
