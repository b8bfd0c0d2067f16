"""One study to a file, and from that file into another installation.

An archive is untrusted, so its rows first go into a scratch database of the version that wrote them. There
every reference must be to a row of the archive itself, and there the migrations bring them up to date. Only
then are they copied in, under new ids, in short steps, into a study that stays hidden until it is whole.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.apps import apps
from django.contrib.auth.models import User
from django.db import DEFAULT_DB_ALIAS, connection, connections, models, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.utils import ConnectionHandler

from annotation.audio_store import audio_row, saving_files, storage_name
from annotation.backups.bundle import Reader, load_rows, read_rows, reading, write_bundle
from annotation.backups.catalogue import IN_ARCHIVE, SHARED, audio_columns, of_study, portable_rows, used_by
from annotation.backups.deletion import Steps, clear_hidden_study, clear_if_abandoned, put_off
from annotation.backups.upgrading import applied_state, migrate_to, newest_state
from annotation.jobs.queue import Queue, enqueue
from annotation.listening.looks import ask_for_look
from annotation.models import (
    Audio,
    AuditEntry,
    Batch,
    Clip,
    Job,
    ListeningTest,
    Membership,
    Output,
    Rating,
    Recipe,
    Score,
    ScoringSettings,
    Study,
    Trial,
)
from annotation.models.tokens import new_token
from annotation.quick_sql import Row
from annotation.scoring.rereading import ask_to_reread
from annotation.studies.audit import record, renumbered
from annotation.studies.lifecycle import free_slug
from autometrics.audio.containers import FILE_OPENING
from autometrics.audio.sound import AudioError, TooLongError
from autometrics.errors import InputError
from autometrics.reading.batches.files import LIMITS
from autometrics.recipes import fingerprint
from autometrics.text.languages import language_code

_SCRATCH = "archive"
_NewIds = dict[Any, dict[int, int]]
"""For each model, from an id in the archive to the id here."""


def export_study(study: Study, target: Path | IO[bytes]) -> None:
    tables = {label: used_by(study, apps.get_model(label)) for label in SHARED}
    tables |= {label: of_study(apps.get_model(label), study.pk) for label in IN_ARCHIVE}
    state = [key for key in applied_state(connection) if key[0] == "annotation"]
    if missing := write_bundle(target, "archive", state, tables, portable_rows).missing_audio:
        raise InputError(
            f"Audio files are missing from storage, or damaged: {len(missing):,}. The first is "
            f"{_what_plays(study, missing[0])}. Put it back as {storage_name(missing[0])}, from audio/ in a "
            "backup. `earwitness backup` saves the ratings meanwhile."
        )


def _what_plays(study: Study, sha256: str) -> str:
    if output := of_study(Output, study.pk).filter(audio=sha256).first():
        return f"the output of {output.system.label} for the item {output.item.key}"
    if test := study.tests.filter(clips__audio=sha256).first():
        return f"a clip of the listening test '{test.name}'"
    return "a prompt, an earlier turn or a recording"


def import_study(source: Path | IO[bytes], *, name: str, admin: User | None = None) -> Study:
    """Add the archive's study beside the others: all of it, or nothing. `name` is the file's."""
    with reading(source, name, "archive") as reader, _scratch_database() as scratch:
        members = reader.file.infolist()
        LIMITS.check_batch(files=len(members), size=sum(member.file_size for member in members))
        migrate_to(scratch, reader.state)
        reader.load_tables(scratch)
        migrate_to(scratch, [key for key in newest_state() if key[0] == "annotation"])
        audio = _checked_audio(reader)
        (theirs,) = _checked(Study, read_rows(Study._base_manager.using(_SCRATCH)))
        with transaction.atomic():
            unseen = {"id": None, "slug": new_token(), "language": language_code(theirs["language"])}
            study = Study.objects.create(**theirs | unseen | {"hidden": True})
            clearing = clear_if_abandoned(study)
        try:
            _copy_rows(reader, audio, theirs["id"], study)
            with transaction.atomic():
                _keep_in_hand(study)
                clearing.delete()
                study.slug, study.hidden = free_slug(study.name), False
                study.created_at = theirs["created_at"]
                study.save()
                _settle(study, admin)
                record(study, admin, "imported an archive", name)
        except Exception:
            clear_hidden_study(study.pk)
            raise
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


def _checked_audio(reader: Reader) -> dict[str, Audio]:
    """Knowing a hash is not enough to get its audio, and shared rows take their facts from the bytes."""
    rows = {}
    for sha256 in Audio.objects.using(_SCRATCH).values_list("pk", flat=True):
        LIMITS.check_file(f"audio/{sha256}", reader.audio_size(sha256))
        data = reader.audio(sha256).read()
        try:
            rows[sha256] = audio_row(data)
        except AudioError as error:
            is_damaged = FILE_OPENING.match(data) and not isinstance(error, TooLongError)
            if not (is_damaged or _may_hold_misread_audio()):
                raise InputError(f"In the archive, audio/{sha256} {error}.") from error
            # An earlier version read a part of it. No import accepts these bytes now, so the row is its own.
            rows[sha256] = Audio(**Audio.objects.using(_SCRATCH).values().get(pk=sha256))
    return rows


def _may_hold_misread_audio() -> bool:
    """A migration leaves this job if the archive is from a version that cut audio short."""
    return Job.objects.using(_SCRATCH).filter(handler="reread_audio").exists()


def _keep_in_hand(study: Study) -> None:
    if not put_off(study.pk):
        raise InputError("The import stood still for so long that it was given up. Import the archive again.")


def _copy_rows(reader: Reader, audio: dict[str, Audio], old_id: int, study: Study) -> None:
    """From the scratch database into a hidden study."""
    ids: _NewIds = defaultdict(dict, {Study: {old_id: study.pk}})
    for row in _checked(Recipe, portable_rows(Recipe.objects.using(_SCRATCH))):
        old = row.pop("id")
        ids[Recipe][old] = _recipe_for(row).pk
    steps = Steps()
    for model in map(apps.get_model, IN_ARCHIVE):
        if model is Study:
            continue
        columns = audio_columns(model)
        for chunk in steps.chunks(_checked(model, portable_rows(model._base_manager.using(_SCRATCH)))):
            played = [audio[each] for each in {row[column] for row in chunk for column in columns} - {None}]
            with saving_files(played, reader.audio), steps.step():
                _keep_in_hand(study)
                Audio.objects.bulk_create(played, ignore_conflicts=True)
                _insert(model, chunk, ids)


def _insert(model: type[models.Model], chunk: list[Row], ids: _NewIds) -> None:
    references = [field for field in model._meta.concrete_fields if field.related_model not in (None, Audio)]
    for row, new in zip(chunk, _reserve_ids(model, len(chunk)), strict=True):
        if model is not Rating:  # nothing refers to them, and they are many
            ids[model][row["id"]] = new
        row["id"] = new
        for field in references:
            if row.get(field.attname) is not None:
                row[field.attname] = ids[field.related_model][row[field.attname]]
        _renumber_inside_values(model, row, ids)
    load_rows(model, chunk, connections[DEFAULT_DB_ALIAS])


def _reserve_ids(model: type[models.Model], count: int) -> Sequence[int]:
    """Rising ids that no row has had. Use them in the same transaction, before reserving more."""
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = %s", [table])
            first = cursor.fetchone()[0]
            return range(first, first + count)
        query = "SELECT nextval(pg_get_serial_sequence(%s, 'id')) FROM generate_series(1, %s)"
        cursor.execute(query, [table, count])
        return sorted(row[0] for row in cursor.fetchall())


def _renumber_inside_values(model: type[models.Model], row: Row, ids: _NewIds) -> None:
    if model is Trial:
        for heard in (*row["stimuli"], *row["context"]):
            if heard["clip"] not in ids[Clip]:
                raise ValueError("a trial plays a clip that the archive lacks")
            heard["clip"] = ids[Clip][heard["clip"]]
    elif model is ListeningTest and (sampled := row["item_choice"].get("scores")) is not None:
        row["item_choice"]["scores"] = [ids[Score][old] for old in sampled if old in ids[Score]]
    elif model is AuditEntry:
        row["subject"] = renumbered(row["subject"], {"test": ids[ListeningTest], "batch": ids[Batch]})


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
    if ours and next(portable_rows(Recipe.objects.filter(pk=ours.pk))) == row | {"id": ours.pk}:
        return ours
    apart = {"fingerprint": fingerprint("archive", row)}
    return Recipe.objects.get_or_create(**key, **apart, defaults=row | apart)[0]


def _settle(study: Study, admin: User | None) -> None:
    if admin:
        study.memberships.create(user=admin, role=Membership.Role.ADMIN)
    # No model that an archive names is loaded until an admin has resumed scoring.
    ScoringSettings.objects.update_or_create(study=study, defaults={"state": ScoringSettings.State.PAUSED})
    for test in study.tests.filter(status=ListeningTest.Status.PREPARING):
        test.preparation = enqueue("prepare_test", queue=Queue.MEDIA, study=study, test_id=test.pk)
        test.save(update_fields=["preparation"])
    for test in study.tests.filter(status=ListeningTest.Status.OPEN):  # an archive holds no jobs
        ask_for_look(test)
    if _may_hold_misread_audio():
        ask_to_reread(study)
