"""Finding a published data set's files."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

_EXAMPLES = 3


def files_under(folder: Path) -> list[Path]:
    """Sorted, without hidden files. Corpora are often linked into place, so links are followed, once each."""
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        if (real := here.resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        found += [here / name for name in names if not name.startswith(".")]
    return sorted(found)


def audio_root(manifest: Path, written: str) -> Path:
    """The nearest folder, from the manifest's own upwards, in which a relative path of it exists."""
    folders = manifest.absolute().parents
    return next((folder for folder in folders if os.path.lexists(folder / written)), folders[0])


def reply_name(written: str) -> str:
    """The input's path as the name for its spoken reply, or nothing if it would leave the run's folder."""
    path = PurePosixPath(written.replace("\\", "/"))
    return "" if not path.name or path.is_absolute() or ".." in path.parts else path.as_posix()


def left_out(reason: str, names: Sequence[str]) -> list[str]:
    """A warning, if there is anything to warn of."""
    return [f"Left out, because {reason} ({len(names):,}): {', '.join(names[:_EXAMPLES])}"] if names else []
