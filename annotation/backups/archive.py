"""One study to a file that another installation can import."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from django.apps import apps
from django.db import connection, models

from annotation.audio_store import storage_name
from annotation.backups.bundle import writing
from annotation.backups.catalogue import IN_ARCHIVE, SHARED, is_withheld, of_study
from annotation.backups.rows import Row, read_rows, snapshot
from annotation.backups.upgrading import applied_state
from annotation.models import Audio, Batch, Output, Recipe, Score, ScoringSettings, Study, StudyMetric
from annotation.records import in_chunks
from autometrics.errors import InputError
from autometrics.options import Options, declared

_MAY_NAME_THE_JUDGE = {Recipe: "description", StudyMetric: "problem", Score: "error"}
_AT_ADDRESS = re.compile(r" at https?://\S*[^\s,;.]", re.IGNORECASE)


def export_study(study: Study, target: Path | IO[bytes]) -> None:
    state = [key for key in applied_state(connection) if key[0] == "annotation"]
    with writing(target, "archive", state) as writer:
        with snapshot():
            for label in SHARED:
                model = apps.get_model(label)
                chunks = in_chunks(sorted(used_by(study, model)))
                rows = (
                    row for ids in chunks for row in portable_rows(model._base_manager.filter(pk__in=ids))
                )
                writer.add_table(label, _columns(model), rows)
            for label in IN_ARCHIVE:
                model = apps.get_model(label)
                writer.add_table(label, _columns(model), portable_rows(of_study(model, study.pk)))
            hashes = sorted(used_by(study, Audio))
        for sha256 in hashes:
            writer.add_audio(sha256)
        if writer.missing_audio:
            first, count = writer.missing_audio[0], len(writer.missing_audio)
            raise InputError(
                f"Audio files are missing from storage, or damaged: {count:,}. The first is "
                f"{_what_plays(study, first)}. Put it back as {storage_name(first)}, from audio/ in a "
                "backup. `earwitness backup` saves the ratings meanwhile."
            )


def _what_plays(study: Study, sha256: str) -> str:
    if output := of_study(Output, study.pk).filter(audio=sha256).first():
        return f"the output of {output.system.label} for the item {output.item.key}"
    if test := study.tests.filter(clips__audio=sha256).first():
        return f"a clip of the listening test '{test.name}'"
    return "a prompt, an earlier turn or a recording"


def used_by(study: Study, shared: type[models.Model]) -> set[Any]:
    """The keys of the audio or recipes that the study's rows refer to."""
    keys: set[Any] = set()
    for model in map(apps.get_model, IN_ARCHIVE):
        for field in model._meta.concrete_fields:
            if field.related_model is shared:
                keys.update(
                    of_study(model, study.pk).order_by().values_list(field.name, flat=True).distinct()
                )
    return keys - {None}


def portable_rows(rows: "models.QuerySet[Any]") -> Iterator[Row]:
    """All that may pass between installations. The importer applies this too, as it trusts no exporter."""
    if rows.model is Batch:
        rows = rows.filter(status=Batch.Status.IMPORTED)
    for row in read_rows(rows, _columns(rows.model)):
        if rows.model is ScoringSettings:
            # An address may hold a password, and a worker would send its own key there, or run the function.
            offered = [name for name, option in declared(Options).items() if option.label]
            row["options"] = {name: value for name, value in row["options"].items() if name in offered}
        elif rows.model is Recipe:
            row["settings"].pop("endpoint", None)
        elif rows.model is Output and isinstance(facts := row["synthesis"], dict) and "error" in facts:
            facts["error"] = _AT_ADDRESS.sub("", str(facts["error"]))
        if column := _MAY_NAME_THE_JUDGE.get(rows.model):
            row[column] = _AT_ADDRESS.sub("", row[column])
        yield row


def _columns(model: type[models.Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if not is_withheld(field)]
