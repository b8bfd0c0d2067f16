"""A set appears whole or not at all, and never in place of anything."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autometrics.errors import InputError


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """A folder to fill, which becomes `out` if the block succeeds."""
    try:
        target = out.resolve()
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InputError(f"{out} already exists. Name a new or empty folder: nothing is overwritten.")
        if target == Path.cwd():
            raise InputError(f"{out} is the current folder. Name a new folder inside it.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".earwitness-building-", dir=target.parent) as scratch:
            draft = Path(scratch) / "set"
            draft.mkdir()
            yield draft
            # The system refuses this if someone has put a file there meanwhile.
            draft.rename(target)
    except OSError as error:
        raise InputError(f"{out} cannot be written ({error.strerror or error}).") from error
