"""Where a batch's files are, when they do not lie in the usual layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autometrics.errors import InputError
from autometrics.options import BatchOptions
from autometrics.reading.layouts.texts import NO_HINTS, Hints
from autometrics.reading.patterns import Pattern

PATTERN_FIELDS = ("system", "item", "set", "take", "run", "step")
LONGEST_TAKE = 60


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


def sources_from(options: BatchOptions, *, may_leave: bool) -> Sources:
    folders = []
    for written in options.audio:
        name, _, path = written.partition("=")
        if not name.strip() or not path:
            raise InputError(
                f"--audio takes a system's name and its folder, as in ours=out/wavs, not '{written}'."
            )
        folders.append((name.strip(), Path(path)))
    return Sources(
        tables=[Path(table).expanduser() for table in options.table],
        audio=folders,
        pattern=options.pattern,
        hints=Hints(options.columns, options.encoding or None),
        may_leave=may_leave,
        test_set=options.test_set,
        run=options.run,
        step=options.step,
    )


def item_pattern(written: str, fields: Sequence[str] = PATTERN_FIELDS) -> Pattern:
    pattern = Pattern(written, fields)
    if "item" not in pattern.fields:
        raise InputError(f"The pattern '{written}' needs {{item}}, to say which item each file answers.")
    return pattern
