"""Importing an archive, which is untrusted.

Its rows first go into a scratch database of the version that wrote them. There every reference must be to
a row of the archive itself, and there the migrations bring them up to date. Only then are they copied in,
under new ids.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.apps import apps
from django.contrib.auth.models import User
from django.db import DEFAULT_DB_ALIAS, connections, models, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.utils import ConnectionHandler

from annotation.audio_store import store_wav
from annotation.audit import record
from annotation.backups.archive import portable_rows
from annotation.backups.bundle import Reader, reading
from annotation.backups.catalogue import IN_ARCHIVE
from annotation.backups.deletion import remove_unused_audio
from annotation.backups.rows import Row, in_chunks, insert_rows, read_rows, reserve_ids
from annotation.backups.schema import migrate_to, newest_state
from annotation.jobs.queue import Queue, enqueue
from annotation.listening.setup.lifecycle import prepare_test
from annotation.models import Audio, Clip, ListeningTest, Rating, Recipe, Score, ScoringSettings, Study, Trial
from annotation.studies.lifecycle import create_study
from autometrics.manifests import LIMITS
from autometrics.recipes import fingerprint

__all__ = ["import_study"]

_SCRATCH = "archive"
_NewIds = dict[Any, dict[int, int]]
"""For each model, from an id in the archive to the id here."""


def import_study(source: Path | IO[bytes], *, name: str, admin: User | None = None) -> Study:
    """Add the archive's study beside the others: all of it, or nothing. `name` is the file's."""
    with reading(source, name, "archive") as reader, _scratch_database() as scratch:
        members = reader.file.infolist()
        LIMITS.check_batch(files=len(members), size=sum(member.file_size for member in members))
        migrate_to(scratch, reader.state)
        reader.load_tables(scratch)
        migrate_to(scratch, [key for key in newest_state() if key[0] == "annotation"])
        with _audio_stored(reader), transaction.atomic():
            study = _copy_rows(admin)
            _settle(study)
            record(study=study, user=admin, action="imported an archive", subject=name[:200])
    return study


@contextmanager
def _scratch_database() -> Iterator[BaseDatabaseWrapper]:
    with tempfile.TemporaryDirectory(prefix="earwitness-") as folder:
        options = {"init_command": "PRAGMA synchronous=OFF"}
        sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{folder}/db", "OPTIONS": options}
        # This thread alone knows the alias.
        scratch = ConnectionHandler({DEFAULT_DB_ALIAS: {}, _SCRATCH: sqlite})[_SCRATCH]
        connections[_SCRATCH] = scratch
        try:
            yield scratch
        finally:
            scratch.close()
            del connections[_SCRATCH]


@contextmanager
def _audio_stored(reader: Reader) -> Iterator[None]:
    """Knowing a hash is not enough to get its audio, and shared rows take their facts from the bytes."""
    hashes = list(Audio.objects.using(_SCRATCH).values_list("pk", flat=True))
    for sha256 in hashes:
        LIMITS.check_file(f"audio/{sha256}", reader.audio_size(sha256))
        reader.check_audio(sha256)
    try:
        for sha256 in hashes:
            with reader.open_audio(sha256) as member:
                store_wav(member.read())
        yield
    finally:  # after a failure, or where the archive holds audio that its study does not use
        remove_unused_audio(hashes)


def _copy_rows(admin: User | None) -> Study:
    (theirs,) = _checked(Study, read_rows(Study.objects.using(_SCRATCH)))
    study = create_study(name=theirs["name"], language=theirs["language"], admin=admin)
    Study.objects.filter(pk=study.pk).update(**theirs | {"id": study.pk, "slug": study.slug})
    study.refresh_from_db()
    ids: _NewIds = defaultdict(dict)
    ids[Study][theirs["id"]] = study.pk
    for row in _checked(Recipe, read_rows(Recipe.objects.using(_SCRATCH))):
        old = row.pop("id")
        ids[Recipe][old] = _recipe_for(row).pk
    for model in map(apps.get_model, IN_ARCHIVE):
        if model is not Study:
            _copy_table(model, ids)
    return study


def _copy_table(model: type[models.Model], ids: _NewIds) -> None:
    references = [field for field in model._meta.concrete_fields if field.related_model not in (None, Audio)]
    for chunk in in_chunks(_checked(model, portable_rows(model._base_manager.using(_SCRATCH)))):
        for row, new in zip(chunk, reserve_ids(model, len(chunk)), strict=True):
            if model is not Rating:  # nothing refers to them, and they are many
                ids[model][row["id"]] = new
            row["id"] = new
            for field in references:
                if row.get(field.attname) is not None:
                    row[field.attname] = ids[field.related_model][row[field.attname]]
            _renumber_inside_json(model, row, ids)
        insert_rows(connections[DEFAULT_DB_ALIAS], model, chunk)


def _renumber_inside_json(model: type[models.Model], row: Row, ids: _NewIds) -> None:
    if model is Trial:
        for heard in (*row["stimuli"], *row["context"]):
            if heard["clip"] not in ids[Clip]:
                raise ValueError("a trial plays a clip that the archive lacks")
            heard["clip"] = ids[Clip][heard["clip"]]
    elif model is ListeningTest and (sampled := row["item_choice"].get("scores")) is not None:
        row["item_choice"]["scores"] = [ids[Score][old] for old in sampled if old in ids[Score]]


def _checked(model: type[models.Model], rows: Iterator[Row]) -> Iterator[Row]:
    """SQLite enforces neither lengths nor choices."""
    fields = [field for field in model._meta.concrete_fields if isinstance(field, models.CharField)]
    for row in rows:
        for field in fields:
            if value := row.get(field.attname):
                field.clean(value, None)
        yield row


def _recipe_for(row: Row) -> Recipe:
    """Any other than an exact match is kept apart, so that it cannot describe the scores of other studies."""
    key = {"metric": row["metric"], "language": row["language"]}
    ours = Recipe.objects.filter(**key, fingerprint=row["fingerprint"]).first()
    if ours and all(getattr(ours, name) == value for name, value in row.items()):
        return ours
    apart = {"fingerprint": fingerprint("archive", row)}
    return Recipe.objects.get_or_create(**key, **apart, defaults=row | apart)[0]


def _settle(study: Study) -> None:
    # No model that an archive names is loaded until an admin has resumed scoring.
    ScoringSettings.objects.update_or_create(study=study, defaults={"state": ScoringSettings.State.PAUSED})
    for test in study.tests.filter(status=ListeningTest.Status.PREPARING):
        test.preparation = enqueue(prepare_test, queue=Queue.MEDIA, study=study, test_id=test.pk)
        test.save(update_fields=["preparation"])
