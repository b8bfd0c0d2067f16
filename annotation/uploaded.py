"""An uploaded file as a path, for readers that take one."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.files.uploadedfile import UploadedFile

from autometrics.errors import InputError

_LARGEST_MB = 1000


@contextmanager
def as_path(upload: UploadedFile) -> Iterator[Path]:
    if (upload.size or 0) > _LARGEST_MB * 10**6:
        raise InputError(f"{upload.name} is over the limit of {_LARGEST_MB} MB. Use the command line.")
    with tempfile.NamedTemporaryFile() as copy:
        copy.writelines(upload.chunks())
        copy.flush()
        yield Path(copy.name)
