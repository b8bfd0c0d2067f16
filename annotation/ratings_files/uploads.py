"""Keeping a user's file of ratings, and analysing it again when they come back."""

import re
import tempfile
import zlib
from dataclasses import asdict, fields
from pathlib import Path

from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile

from annotation.models import RatingsFile
from annotation.ratings_files.reading import Analyzed, analyze_file
from annotation.results.result import listed
from autometrics.errors import InputError
from autometrics.options import RatingsOptions

_LARGEST_MB = 100
_OPTION = rf"--(?:{'|'.join(each.name.replace('_', '-') for each in fields(RatingsOptions))})(?![\w-])"
_OPTIONS = re.compile(rf"(?<= ){_OPTION}(?:(?:,| and) {_OPTION})*")


def keep_upload(*, owner: User, upload: UploadedFile, options: RatingsOptions) -> RatingsFile:
    """A file that cannot be analysed raises InputError and is not kept."""
    name = upload.name or "ratings"
    if (upload.size or 0) > _LARGEST_MB * 10**6:
        raise InputError(f"{name} is over the limit of {_LARGEST_MB} MB. Use `earwitness analyze`.")
    content = upload.read()
    found = _analyze(content, name, options).by_set.values()
    return RatingsFile.objects.create(
        owner=owner,
        name=name,
        content=zlib.compress(content, 1),
        options=asdict(options),
        ratings=sum(len(each.headline.ratings) for each in found),
        simulated=any(each.simulated for each in found),
    )


def analyze_kept(kept: RatingsFile) -> Analyzed:
    return _analyze(zlib.decompress(kept.content), kept.name, RatingsOptions(**kept.options))


def in_form_words(message: str) -> str:
    """The reader's messages name the command's options, and the upload form has a field for each."""

    def fields_of(found: re.Match[str]) -> str:
        labels = [f"“{name[2:].replace('-', ' ').capitalize()}”" for name in re.findall(_OPTION, found[0])]
        return f"the upload form’s {listed(labels)} field{'s' * (len(labels) > 1)}"

    return _OPTIONS.sub(fields_of, re.sub(r"--set\b", "--test-set", message))


def _analyze(content: bytes, name: str, options: RatingsOptions) -> Analyzed:
    with tempfile.NamedTemporaryFile() as copy:
        copy.write(content)
        copy.flush()
        return analyze_file(Path(copy.name), options, name=name, reword=in_form_words)
