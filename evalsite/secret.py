"""The secret key that an installation makes for itself."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path


def read_or_make_secret(path: Path) -> str:
    if not path.exists():
        # Linking a finished 0600 file means processes that start together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()
