"""Where Earwitness keeps its state."""

import os
from pathlib import Path

import platformdirs

from autometrics.errors import InputError


def home_folder() -> Path:
    """`EARWITNESS_HOME`, or the user's data folder. Made private, because it holds unreleased voices."""
    folder = Path(os.environ.get("EARWITNESS_HOME") or platformdirs.user_data_dir("earwitness"))
    folder = folder.expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the data folder {folder}: {error.strerror}. Set EARWITNESS_HOME to another."
        ) from error
    return folder
