"""Importing a folder, zip or benchmark run: all of it, or nothing.

First the audio is stored, which no study sees yet, and then every row is written at once.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from django.db import connection, models, transaction
from django.db.models import Q

from annotation.audio_store import save_file
from annotation.imports.checking import Facts, Progress, check_audio
from annotation.imports.planning import ImportPlan, check_kind, plan_import
from annotation.imports.runs import RunFiles, open_run
from annotation.listening.setup.lifecycle import update_drafts
from annotation.models import Audio, Batch, Item, Output, ScoringSettings, SpeakerPrompt, Study, System, Turn
from annotation.scoring.control import request_scoring
from annotation.studies.lifecycle import claim_name, create_study, find_study
from autometrics.audio.sound import file_hash
from autometrics.errors import InputError
from autometrics.options import BatchOptions
from autometrics.reading.batches import contents
from autometrics.reading.batches.reading import open_batch
from autometrics.reading.batches.sources import Held

# Items in these languages are told apart by their script, so a study in one may take a batch in the other.
_DETECTED_LANGUAGES = {"en", "zh"}
_AUDIO_ROWS_AT_ONCE = 250
_ITEM_TEXTS = (
    *("key", "text", "language", "speaker", "prompt_text", "instruction"),
    *("question", "reference", "test_set", "file_name"),
)


class RefusedError(InputError):
    """The batch has errors, and nothing of it was imported."""

    def __init__(self, plan: ImportPlan) -> None:
        super().__init__("\n  ".join(["Nothing was imported.", *map(str, plan.errors)]))
        self.plan = plan


def _silently(done: int, total: int, step: str) -> None:
    pass


def import_folder(*, study: Study, path: Path | str, **options: Any) -> ImportPlan:
    """Import a folder or zip now, with any of `BatchOptions`, and ask for it to be scored."""
    with open_plan(study, Path(path), BatchOptions(**options)) as plan:
        return apply_plan(plan, Batch(study=study, name=Path(path).resolve().name, options=options))


@contextmanager
def open_plan(
    study: Study | None,
    source: Path | RunFiles | None,
    options: BatchOptions,
    *,
    may_leave: bool = False,
    facts: dict[str, Facts] | None = None,
    progress: Progress = _silently,
) -> Iterator[ImportPlan]:
    """Check a batch or run, and say what it would add.

    Files in `facts` are not decoded again, and the rest join it.
    """
    facts = {} if facts is None else facts
    with (
        open_run(study, source) if isinstance(source, RunFiles) else _open(study, source, options, may_leave)
    ) as batch:
        check_audio(batch, facts, progress)
        yield plan_import(study, batch, facts, new_version=options.new_version)


def _open(
    study: Study | None, path: Path | None, options: BatchOptions, may_leave: bool
) -> AbstractContextManager[contents.Batch]:
    check_kind(study, suite="")
    usual = study.language if study and study.language not in _DETECTED_LANGUAGES else ""
    items = study.items.order_by("pk").values_list("key", "test_set", "text") if study else []
    prompted = Item.objects.filter(Q(prompt_audio__isnull=False) | Q(speaker_prompts__isnull=False))
    prompts = set(prompted.filter(study=study).values_list("key", flat=True))
    held = {key: Held(test_set, text, key in prompts) for key, test_set, text in items}
    return open_batch(path, options, may_leave=may_leave, held=held, usual_language=usual)


def apply_plan(
    plan: ImportPlan, record: Batch, *, new_study: str = "", progress: Progress = _silently
) -> ImportPlan:
    """Import an open plan into `record.study`, or into a study called `new_study`, made if there is none."""
    if plan.errors:
        raise RefusedError(plan)
    while True:
        _store_audio(plan, progress)
        # Storing takes long enough for another import to finish, so the plan is made afresh.
        study = find_study(new_study) if new_study else record.study
        if study:
            study.refresh_from_db()
        state = _state(study)
        fresh = plan_import(study, plan.batch, plan.facts, new_version=plan.new_version)
        if fresh.errors:
            raise RefusedError(fresh)
        is_stored = (fresh.systems, fresh.items_to_store) == (plan.systems, plan.items_to_store)
        plan = fresh
        if is_stored and _commit(plan, record, study or new_study, state):
            request_scoring(record.study)
            update_drafts(record.study)
            return plan


def _commit(plan: ImportPlan, record: Batch, study: Study | str, state: object) -> bool:
    """Write the rows into a study, or a new one of this name, unless another import came first."""
    rows, summary = _Rows(plan), plan.summary()
    with transaction.atomic():
        if isinstance(study, str):
            if not claim_name(study):
                return False
            language = Counter(item.language for item in plan.new_items).most_common(1)[0][0]
            study = create_study(name=study, language=language)
        elif _state(Study.objects.select_for_update(no_key=True).get(pk=study.pk)) != state:
            return False
        record.study = study
        if record.pk or plan.adds_something:
            record.status, record.summary, record.problems = Batch.Status.IMPORTED, summary, plan.problems
            record.name = record.name[:255]
            record.save()
        rows.write(study, record.pk)
    return True


def _state(study: Study | None) -> object:
    if study is None:
        return None
    systems = list(study.systems.values_list("pk", "name", "version"))
    return study.items.count(), Output.objects.filter(system__study=study).count(), systems


def _store_audio(plan: ImportPlan, progress: Progress) -> None:
    wanted: list[Path | None] = [path for item in plan.items_to_store for path in item.input_audio]
    wanted += [path for system in plan.systems for path in plan.added(system).values()]
    paths = list({sha256: path for path in wanted if path and (sha256 := plan.hash_of(path))}.values())
    for start in range(0, len(paths), _AUDIO_ROWS_AT_ONCE):
        rows = []
        for done, path in enumerate(paths[start : start + _AUDIO_ROWS_AT_ONCE], start + 1):
            name = plan.batch.name_of(path)
            facts = plan.facts[name]
            if not path.is_file() or file_hash(path) != facts.sha256:
                raise InputError(f"{name}: changed during the import. Import again once it is complete.")
            with path.open("rb") as file:
                save_file(facts.sha256, file)
            rows.append(facts.as_row())
            progress(done, len(paths), "Storing")
        Audio.objects.bulk_create(rows, ignore_conflicts=True)
        # Deleting another study may have taken a file between its saving and the making of its row.
        for path in paths[start : start + _AUDIO_ROWS_AT_ONCE]:
            with path.open("rb") as file:
                save_file(plan.facts[plan.batch.name_of(path)].sha256, file)


class _Rows:
    """A plan's rows, made ready beforehand: while they are written, raters wait for SQLite's one lock."""

    def __init__(self, plan: ImportPlan) -> None:
        self._batch = batch = plan.batch
        self._items = [
            (
                *(getattr(item, name) for name in _ITEM_TEXTS),
                plan.hash_of(item.prompt_audio),
                json.dumps(item.prompt_embedding) if item.prompt_embedding else None,
                json.dumps(item.tags),
                json.dumps(item.facts),
                plan.input_hash(item),
            )
            for item in plan.new_items
        ]
        self._prompts = [(item.key, plan.hash_of(item.prompt_audio)) for item in plan.late_prompts]
        self._inputs = [(item.key, item.question, plan.input_hash(item)) for item in plan.late_inputs]
        self._embeddings = [(item.key, item.prompt_embedding) for item in plan.new_embeddings]
        self._speaker_prompts = [
            (item.key, speaker, text, plan.hash_of(audio))
            for item in (*plan.new_items, *plan.late_speaker_prompts)
            for speaker, text, audio in item.speaker_prompts
        ]
        self._turns = [
            (item.key, position, turn.speaker, turn.text, plan.hash_of(turn.audio))
            for item in plan.new_items
            for position, turn in enumerate(item.turns)
        ]
        self._outputs = {
            (system.name, system.version): [
                (
                    key,
                    take,
                    plan.hash_of(path),
                    batch.name_of(path) if path and not batch.suite else "",
                    batch.replies.get(key, ""),
                    json.dumps(facts)
                    if (facts := batch.synthesis.get(system.name, {}).get((key, take)))
                    else None,
                )
                for (key, take), path in plan.added(system).items()
            ]
            for system in plan.systems
            if system.added
        }
        self._checkpoints = {
            (one.name, one.version): one.checkpoint for one in plan.systems if one.checkpoint
        }

    def write(self, study: Study, batch_id: int | None = None) -> None:
        """Call this inside a transaction."""
        if self._batch.suite:
            _adopt_suite(study, self._batch)
        columns = [*_ITEM_TEXTS, "prompt_audio", "prompt_embedding", "tags", "facts", "input_audio"]
        _insert(Item, columns, self._items, study=study.pk, batch=batch_id)
        ids = dict(study.items.values_list("key", "pk"))
        for key, sha256 in self._prompts:
            Item.objects.filter(pk=ids[key]).update(prompt_audio=sha256)
        for key, text, sha256 in self._inputs:
            Item.objects.filter(pk=ids[key]).update(input_audio=sha256)
            Turn.objects.update_or_create(
                item_id=ids[key], position=0, defaults={"text": text, "audio_id": sha256}
            )
        for key, embedding in self._embeddings:
            Item.objects.filter(pk=ids[key]).update(prompt_embedding=embedding)
        prompts = ((ids[key], *rest) for key, *rest in self._speaker_prompts)
        _insert(SpeakerPrompt, ["item", "speaker", "text", "audio"], prompts)
        turns = ((ids[key], *rest) for key, *rest in self._turns)
        _insert(Turn, ["item", "position", "speaker", "text", "audio"], turns)
        for (name, version), outputs in self._outputs.items():
            system = System.objects.get_or_create(study=study, name=name, version=version)[0]
            rows = [(ids[key], *rest) for key, *rest in outputs]
            if not self._batch.suite:
                _delete_failures(system, {(item, take) for item, take, *_ in rows})
            columns = ["item", "take", "audio", "file_name", "text", "synthesis"]
            _insert(Output, columns, rows, system=system.pk, batch=batch_id)
        for (name, version), (run, step) in self._checkpoints.items():
            study.systems.filter(name=name, version=version).update(run=run, step=step)


def _delete_failures(system: System, added: set[tuple[Any, Any]]) -> None:
    """Those whose places are about to be taken. One with no take's name gives way to any take."""
    items = {item for item, _ in added}
    for failed in system.outputs.filter(audio=None):
        if (failed.item_id, failed.take) in added or (not failed.take and failed.item_id in items):
            failed.delete()
            if failed.batch:  # undoing it checks this count
                failed.batch.summary["new_outputs"] -= 1
                failed.batch.save(update_fields=["summary"])


def _adopt_suite(study: Study, run: contents.Batch) -> None:
    if not study.suite:
        # CER and WER need a text that the reply should say, and a benchmark has none.
        ScoringSettings.objects.update_or_create(study=study, defaults={"metrics": []})
    study.suite, study.notes = run.suite, list(dict.fromkeys([*study.notes, *run.notes]))
    study.save(update_fields=["suite", "notes"])


def _insert(
    model: type[models.Model], names: Sequence[str], rows: Iterable[Sequence[Any]], **same: int | None
) -> None:
    """As `bulk_create`, which spends most of its time, and so of the lock's, on building objects."""
    fields = {field.name: field for field in model._meta.concrete_fields if not field.primary_key}
    constants = {
        name: field.get_db_prep_save(same.get(name, field.get_default()), connection)
        for name, field in fields.items()
        if name not in names
    }
    quote = connection.ops.quote_name
    columns = [quote(str(fields[name].column)) for name in (*names, *constants)]
    marks = ", ".join(["%s"] * len(columns))
    statement = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(columns)}) VALUES ({marks})"
    with connection.cursor() as cursor:
        cursor.executemany(statement, [(*row, *constants.values()) for row in rows])
