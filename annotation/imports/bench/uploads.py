"""A benchmark run sent from a browser. It waits in storage until a worker imports it."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet

from annotation.imports.bench.importing import import_run
from annotation.imports.bench.source import read_run
from annotation.jobs.queue import Queue, enqueue
from annotation.models import Job, Study
from annotation.models.tokens import new_token
from autometrics.audio.sound import AUDIO_SUFFIXES
from autometrics.errors import InputError
from autometrics.reading.batches.files import inner_path, suffix_of, unpack
from autometrics.reading.batches.limits import LIMITS
from autometrics.suites.run_folder import RESPONSES

_LONGEST_FILE_NAME = 240


def upload_run(
    study: Study, *, dataset: Sequence[UploadedFile], responses: Sequence[UploadedFile], **options: Any
) -> Job:
    """`options` are those of `import_upload`."""
    parts = {"data": dataset, "responses": responses}
    sent = [*dataset, *responses]
    LIMITS.check_batch(files=len(sent), size=sum(file.size or 0 for file in sent))
    for files in parts.values():
        names = [inner_path(file.name or "") for file in files]
        if len(set(names)) < len(names) or any(len(name.encode()) > _LONGEST_FILE_NAME for name in names):
            raise InputError("Give each file a short name of its own, or put them in a zip.")
    stored = {
        part: {file.name: default_storage.save(f"uploads/bench-{new_token()}", file) for file in files}
        for part, files in parts.items()
    }
    return enqueue(
        "import_upload", queue=Queue.MEDIA, study=study, study_id=study.pk, stored=stored, **options
    )


def unfinished_uploads(study: Study) -> list[Job]:
    """Those under way, and the newest if it failed."""
    jobs: QuerySet[Job] = study.jobs.filter(handler="import_upload").order_by("-pk")
    return [
        job
        for place, job in enumerate(jobs)
        if job.status != Job.Status.DONE and (job.status != Job.Status.FAILED or place == 0)
    ]


def import_upload(
    *,
    study_id: int,
    stored: Mapping[str, Mapping[str, str]],
    system: str,
    suite: str = "",
    language: str = "",
    new_version: bool = False,
    data_inside: str = "",
    responses_inside: str = "",
    columns: str = "",
    encoding: str = "",
) -> None:
    """`stored` has each part's files, from their own names to their names in storage."""
    names = [name for files in stored.values() for name in files.values()]
    study = Study.objects.filter(pk=study_id).first()
    # They are gone if an earlier attempt imported them and died before the job was marked done.
    if study and all(map(default_storage.exists, names)):
        with tempfile.TemporaryDirectory(prefix="earwitness-") as scratch:
            # Deep enough that a reader which looks beside its folder still finds only the upload.
            root = Path(scratch).resolve() / "upload" / "files"
            try:
                data = _fetch(stored["data"], root / "data", data_inside, language)
                responses = _fetch(stored["responses"], root / "responses", responses_inside, language)
                run = read_run(
                    study,
                    suite=suite,
                    data=data,
                    responses=responses,
                    language=language,
                    within=root,
                    columns=[columns] if columns else [],
                    encodings=[encoding] if encoding else [],
                )
                run = run.without_prefix(f"{root}/")
                import_run(study, run, system=system, new_version=new_version)
            except InputError as error:
                _delete(names)
                raise InputError(str(error).replace(f"{root}/", "")) from error
    _delete(names)


def _delete(names: Sequence[str]) -> None:
    for name in names:
        default_storage.delete(name)


def _fetch(files: Mapping[str, str], folder: Path, inside: str, language: str) -> Path | None:
    """The file or folder that the user would have named on the command line."""
    if not files:
        return None
    folder.mkdir(parents=True)
    for name, stored in files.items():
        with tempfile.TemporaryDirectory(prefix="earwitness-") as scratch:
            is_zip = suffix_of(name) == ".zip"
            copy = (Path(scratch) if is_zip else folder) / Path(inner_path(name)).name
            with default_storage.open(stored) as source, copy.open("wb") as target:
                shutil.copyfileobj(source, target)
            if is_zip:
                unpack(copy, folder, LIMITS, language=language or None, any_suffix=True)
    top = only if (only := _only_entry(folder)) and only.is_dir() else folder
    if inside:
        for path in (start / inner_path(inside) for start in (folder, top)):
            if path.exists():
                return path
        raise InputError(f"The upload holds no '{inside}'. Write its path as the zip has it.")
    only = _only_entry(top)
    is_table = (
        only and only.is_file() and only.name != RESPONSES and suffix_of(only.name) not in AUDIO_SUFFIXES
    )
    return only if is_table else top


def _only_entry(folder: Path) -> Path | None:
    entries = list(folder.iterdir())
    return entries[0] if len(entries) == 1 else None
