"""Importing a folder, zip or benchmark run: all of it, or nothing.

First the audio is stored, which no study sees yet, and then every row is written at once.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.db import DEFAULT_DB_ALIAS, connections, models, transaction
from django.db.models import Q

from annotation.audio_store import saving_files
from annotation.imports.checking import Facts, Progress, check_audio
from annotation.imports.planning import ImportPlan, check_kind, plan_import
from annotation.imports.runs import open_run
from annotation.listening.setup.lifecycle import update_drafts
from annotation.models import Audio, Batch, Item, Output, ScoringSettings, SpeakerPrompt, Study, System, Turn
from annotation.quick_sql import Row, insert_prepared, prepared
from annotation.records import in_chunks
from annotation.scoring.control import request_scoring
from annotation.studies.lifecycle import claim_name, create_study, find_study
from autometrics.audio.sound import file_hash
from autometrics.errors import InputError
from autometrics.options import BatchOptions, RunFiles
from autometrics.reading.batches import contents
from autometrics.reading.batches.reading import open_batch
from autometrics.reading.batches.sources import Held

# Items in these languages are told apart by their script, so a study in one may take a batch in the other.
_DETECTED_LANGUAGES = {"en", "zh"}
_AS_READ = (
    *("key", "text", "language", "speaker", "prompt_text", "instruction"),
    *("question", "reference", "test_set", "file_name", "tags", "facts"),
)


class RefusedError(InputError):
    """The batch has errors, and nothing of it was imported."""

    def __init__(self, plan: ImportPlan) -> None:
        super().__init__("\n  ".join(["Nothing was imported.", *map(str, plan.errors)]))
        self.plan = plan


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
    progress: Progress = lambda *_: None,
) -> Iterator[ImportPlan]:
    """Check a batch or run, and say what it would add.

    Files in `facts` are not decoded again, and the rest join it.
    """
    facts = {} if facts is None else facts
    if isinstance(source, RunFiles):
        opened = open_run(study, source, options)
    else:
        check_kind(study, suite="")
        usual = study.language if study and study.language not in _DETECTED_LANGUAGES else ""
        opened = open_batch(source, options, may_leave=may_leave, held=_held(study), usual_language=usual)
    with opened as batch:
        check_audio(batch, facts, progress)
        yield plan_import(study, batch, facts, new_version=options.new_version)


def _held(study: Study | None) -> dict[str, Held]:
    items = Item.objects.filter(study=study).order_by("pk")
    prompted = items.filter(Q(prompt_audio__isnull=False) | Q(speaker_prompts__isnull=False))
    prompts, rows = set(prompted.values_list("key", flat=True)), items.values_list("key", "test_set", "text")
    return {key: Held(test_set, text, key in prompts) for key, test_set, text in rows}


def apply_plan(
    plan: ImportPlan, record: Batch, *, new_study: str = "", progress: Progress = lambda *_: None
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
        is_stored = fresh.audio.keys() <= plan.audio.keys()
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
    stored = itertools.count(1)

    def source(sha256: str) -> IO[bytes]:
        path = plan.audio[sha256]
        if not path.is_file() or file_hash(path) != sha256:
            name = plan.batch.name_of(path)
            raise InputError(f"{name}: changed during the import. Import again once it is complete.")
        progress(next(stored), len(plan.audio), "Storing")
        return path.open("rb")

    for rows in in_chunks(facts.as_row() for facts in map(plan.facts_of, plan.audio.values()) if facts):
        with saving_files(rows, source):
            Audio.objects.bulk_create(rows, ignore_conflicts=True)


class _Rows:
    """A plan's rows, made ready beforehand: while they are written, raters wait for SQLite's one lock.

    Until then, a row's `item_id` is its item's key.
    """

    def __init__(self, plan: ImportPlan) -> None:
        self._plan, self._database = plan, connections[DEFAULT_DB_ALIAS]
        self._items = [self._item(item) for item in plan.new_items]
        self._turns = [
            self._row(Turn, item.key, turn.audio, position=position, speaker=turn.speaker, text=turn.text)
            for item in plan.new_items
            for position, turn in enumerate(item.turns)
        ]
        self._speaker_prompts = [
            self._row(SpeakerPrompt, key, prompt.audio, speaker=prompt.speaker, text=prompt.text)
            for key, prompt in plan.speaker_prompts
        ]
        self._outputs = {
            system.name: [self._output(system.name, *place, path) for place, path in system.added.items()]
            for system in plan.systems
        }

    def _item(self, item: contents.Item) -> Row:
        row = {name: getattr(item, name) for name in _AS_READ}
        row["prompt_audio_id"] = self._plan.hash_of(item.prompt_audio)
        row["input_audio_id"] = self._plan.hash_of(self._plan.input_of(item))
        row["prompt_embedding"] = item.prompt_embedding or None
        return prepared(Item, row, self._database)

    def _output(self, system: str, key: str, take: str, path: Path | None) -> Row:
        batch = self._plan.batch
        file_name = batch.name_of(path) if path and not batch.suite else ""
        synthesis = batch.synthesis.get(system, {}).get((key, take)) or None
        text = batch.replies.get(key, "")
        return self._row(Output, key, path, take=take, file_name=file_name, text=text, synthesis=synthesis)

    def _row(self, model: type[models.Model], key: str, audio: Path | None, **values: object) -> Row:
        row = {"item_id": key, "audio_id": self._plan.hash_of(audio), **values}
        return prepared(model, row, self._database)

    def write(self, study: Study, batch_id: int | None) -> None:
        """Call this inside a transaction."""
        plan, owners = self._plan, {"study_id": study.pk, "batch_id": batch_id}
        if plan.batch.suite:
            _adopt_suite(study, plan.batch)
        insert_prepared(Item, (row | owners for row in self._items), self._database)
        ids = dict(study.items.values_list("key", "pk"))

        def insert(model: type[models.Model], rows: Iterable[Row], **same: int | None) -> None:
            linked = ({**row, **same, "item_id": ids[row["item_id"]]} for row in rows)
            insert_prepared(model, linked, self._database)

        insert(Turn, self._turns)
        insert(SpeakerPrompt, self._speaker_prompts)
        for key, gained in plan.completions.items():
            Item.objects.filter(pk=ids[key]).update(**gained)
            if "input_audio_id" in gained:
                turn = {"text": plan.batch.items[key].question, "audio_id": gained["input_audio_id"]}
                Turn.objects.update_or_create(item_id=ids[key], position=0, defaults=turn)
        for one in plan.systems:
            if one.added:
                system, is_new = study.systems.get_or_create(name=one.name, version=one.version)
                if not (is_new or plan.batch.suite):
                    _delete_failures(system, {(ids[key], take) for key, take in one.added})
                insert(Output, self._outputs[one.name], system_id=system.pk, batch_id=batch_id)
            if one.checkpoint:
                study.systems.filter(name=one.name, version=one.version).update(**one.checkpoint._asdict())


def _delete_failures(system: System, added: set[tuple[int, str]]) -> None:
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
