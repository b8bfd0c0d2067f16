"""Adding a benchmark run to a study: first the audio, which no study sees yet, then every row or none."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from django.db import transaction

from annotation.audio_store import store_sound, store_wav
from annotation.imports.bench.source import Run
from annotation.listening.setup.lifecycle import update_drafts
from annotation.models import Audio, Batch, Item, Output, ScoringSettings, Study, System, Turn
from annotation.scoring.bench_items import item_fields
from annotation.scoring.control import request_scoring
from annotation.studies.labels import labels_of, name_clash, next_version
from annotation.studies.lifecycle import create_study
from autometrics.audio.sound import AudioError, decode, file_hash
from autometrics.errors import InputError
from autometrics.reading.batches.contents import Problem, Severity, some_of
from autometrics.reading.batches.limits import LIMITS
from autometrics.storing import storable
from autometrics.suites.data import BenchItem

_LONGEST_NAME = 200


@dataclass(frozen=True)
class Imported:
    study: Study
    system: System
    new_items: int
    new_outputs: int
    missing: int
    warnings: list[str]


class _Reply(NamedTuple):
    text: str
    audio: str | None


def import_run(
    study: Study | str,
    run: Run,
    *,
    system: str,
    new_version: bool = False,
    on_progress: Callable[[int, int], object] = lambda done, total: None,
) -> Imported:
    """Import into a study, or into a new one of this name, and ask for it to be scored."""
    system = system.strip()
    for what, name in (("model", system), ("study", str(study))):
        if not 0 < len(name) <= _LONGEST_NAME:
            raise InputError(f"A {what}'s name needs 1 to {_LONGEST_NAME} characters.")
    if isinstance(study, Study):
        _check_items(study, run)
    warnings = list(run.warnings)
    inputs, replies = _store_audio(run, warnings, on_progress)
    with transaction.atomic():
        if isinstance(study, str):
            language = Counter(item.language for item in run.items).most_common(1)[0][0]
            study = create_study(name=study, language=language)
        study = Study.objects.select_for_update(no_key=True).get(pk=study.pk)
        _check_items(study, run)  # again, because another import may have finished meanwhile
        had_models = study.systems.exists()
        _adopt_suite(study, run)
        batch = study.batches.create(name=run.name[:255], status=Batch.Status.IMPORTED)
        new_items = _write_items(batch, run, inputs)
        chosen, new_outputs = _write_outputs(batch, system, replies, new_version)
        if new_items and had_models:
            warnings.append(f"The data adds items ({new_items:,}), which count as missing for other models.")
        if new_items or new_outputs:
            study.batches.filter(pk=batch.pk).update(
                system=chosen.label[:_LONGEST_NAME],
                summary={
                    "new_items": new_items,
                    "new_outputs": new_outputs,
                    "read_as": list(map(storable, run.read_as)),
                },
                problems=[Problem(Severity.WARNING, "", None, storable(warning)) for warning in warnings],
            )
        else:
            batch.delete()
        request_scoring(study)
        missing = study.items.count() - chosen.outputs.count()
    update_drafts(study)
    return Imported(study, chosen, new_items, new_outputs, missing, warnings)


def _check_items(study: Study, run: Run) -> None:
    if study.suite != run.suite and study.items.exists():
        holds = f"the {study.suite} suite" if study.suite else "batches of speech"
        raise InputError(f"'{study.name}' holds {holds}. Import the {run.suite} suite into a new study.")
    stored = {item.key: item for item in study.items.all()}
    for item in run.items:
        for name, value in item_fields(item).items() if item.key in stored else ():
            if getattr(stored[item.key], name) != value:
                what = "choices, labels or other details" if name == "facts" else name
                raise InputError(
                    f"Item {item.key} differs from the study's in its {what}. Items never change: "
                    "import this data into a new study, or give the responses alone."
                )


def _store_audio(
    run: Run, warnings: list[str], on_progress: Callable[[int, int], object]
) -> tuple[dict[str, str], dict[str, _Reply]]:
    """The hashes of the inputs, and the replies, by item key."""
    inputs, replies, unreadable = {}, {}, []
    for done, item in enumerate(run.items):
        on_progress(done, len(run.items))
        try:
            if sha256 := _store_input(item):
                inputs[item.key] = sha256
        except AudioError:
            unreadable.append(item.key)
        if response := run.responses.get(item.key):
            try:
                audio = _store_file(response.audio) if response.audio else None
            except AudioError as error:
                raise InputError(f"{response.audio}: {error}. Replace the file, or leave it out.") from error
            replies[item.key] = _Reply(storable(response.text), audio)
    if unreadable:
        warnings.append(f"Input audio that cannot be read is left out: {some_of(unreadable)}.")
    if inputs and (absent := len(run.items) - len(inputs) - len(unreadable)):
        warnings.append(f"Items whose input audio is not there: {absent:,}. They are scored all the same.")
    return inputs, replies


def _store_input(item: BenchItem) -> str | None:
    if item.audio is None or not _is_there(item.audio):
        return None
    return store_sound(item.sound()).sha256 if item.span else _store_file(item.audio)


def _store_file(path: Path) -> str:
    if not _is_there(path):
        raise AudioError("is not there")
    try:
        LIMITS.check_file(path.name, path.stat().st_size)
        if Audio.objects.filter(pk=(sha256 := file_hash(path))).exists():
            return sha256
        data = path.read_bytes()
    except OSError as error:
        raise AudioError(f"cannot be read ({error.strerror})") from error
    return store_wav(data, decode(data, max_seconds=LIMITS.clip_seconds)).sha256


def _is_there(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # such as a name that is too long
        return False


def _adopt_suite(study: Study, run: Run) -> None:
    if not study.suite:
        # CER and WER need a text that the reply should say, and a benchmark has none.
        ScoringSettings.objects.update_or_create(study=study, defaults={"metrics": []})
    study.suite, study.notes = run.suite, list(dict.fromkeys([*study.notes, *run.notes]))
    study.save(update_fields=["suite", "notes"])


def _write_items(batch: Batch, run: Run, inputs: Mapping[str, str]) -> int:
    study = batch.study
    stored = {item.key: item for item in study.items.all()}
    new = Item.objects.bulk_create(
        Item(
            study=study,
            batch=batch,
            key=item.key,
            file_name=item.file_name,
            input_audio_id=inputs.get(item.key),
            **item_fields(item),
        )
        for item in run.items
        if item.key not in stored
    )
    # In a listening test, what the model was asked is the earlier turn.
    Turn.objects.bulk_create(
        Turn(item=item, position=0, text=item.question, audio_id=item.input_audio_id)
        for item in new
        if item.question or item.input_audio_id
    )
    for key, item in stored.items():
        if key in inputs and item.input_audio_id is None:
            study.items.filter(pk=item.pk).update(input_audio=inputs[key])
            item.turns.update_or_create(position=0, defaults={"text": item.question, "audio_id": inputs[key]})
        elif key in inputs and item.input_audio_id != inputs[key]:
            raise InputError(
                f"Item {key} has other input audio than the study's. Items never change: "
                "import this data into a new study, or give the responses alone."
            )
    return len(new)


def _write_outputs(
    batch: Batch, name: str, replies: Mapping[str, _Reply], new_version: bool
) -> tuple[System, int]:
    study, labels = batch.study, labels_of(batch.study)
    versions = list(study.systems.filter(name=name).order_by("-version"))
    held = {
        system: {
            key: _Reply(*reply) for key, *reply in system.outputs.values_list("item__key", "text", "audio")
        }
        for system in versions
    }
    if same := next((system for system in versions if replies.items() <= held[system].items()), None):
        return same, 0
    if versions and not new_version:
        system, known = versions[0], held[versions[0]]
        if changed := [key for key, reply in replies.items() if known.get(key, reply) != reply]:
            raise InputError(
                f"{system.label} already has other responses to {some_of(changed)}. Responses never change: "
                "use another name, or import these as a new version (--new-version)."
            )
    elif not versions and (clash := name_clash(name, labels)):
        raise InputError(f"'{name}' {clash}")
    else:
        version = next_version(name, versions[0].version, labels) if versions else 1
        system, known = study.systems.create(name=name, version=version), {}
    ids = dict(study.items.values_list("key", "pk"))
    outputs = Output.objects.bulk_create(
        Output(system=system, item_id=ids[key], text=reply.text, audio_id=reply.audio, batch=batch)
        for key, reply in replies.items()
        if key not in known
    )
    return system, len(outputs)
