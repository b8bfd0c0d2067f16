"""Importing a folder or zip: all of it, or nothing."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import transaction
from django.db.models import Q

from annotation.imports.checking import Facts, Progress, check_audio
from annotation.imports.planning import Plan, plan_import
from annotation.imports.writing import Rows, store_audio
from annotation.listening.setup.lifecycle import update_drafts
from annotation.models import Batch, Item, Output, Study
from annotation.scoring.control import request_scoring
from annotation.studies.lifecycle import create_study
from autometrics.errors import InputError
from autometrics.reading.batches.existing_items import Held
from autometrics.reading.batches.reading import open_batch
from autometrics.reading.batches.sources import AS_UPLOADED, Sources

# Items in these languages are told apart by their script, so a study in one may take a batch in the other.
_DETECTED_LANGUAGES = {"en", "zh"}


class RefusedError(InputError):
    """The batch has errors, and nothing of it was imported."""

    def __init__(self, plan: Plan) -> None:
        super().__init__("\n  ".join(["Nothing was imported.", *map(str, plan.errors)]))
        self.plan = plan


def _silently(step: str, done: int, total: int) -> None:
    pass


def import_folder(
    *,
    study: Study,
    path: Path | str,
    language: str | None = None,
    new_version: bool = False,
    system: str | None = None,
) -> Plan:
    """Import a folder or zip now, ask for it to be scored, and return what was added."""
    with open_plan(study=study, path=path, language=language, new_version=new_version, system=system) as plan:
        record = Batch(study=study, name=Path(path).resolve().name, new_version=new_version)
        return apply_plan(plan, record)


@contextmanager
def open_plan(
    *,
    study: Study | None,
    path: Path | str | None,
    language: str | None = None,
    new_version: bool = False,
    system: str | None = None,
    facts: dict[str, Facts] | None = None,
    progress: Progress = _silently,
    sources: Sources = AS_UPLOADED,
) -> Iterator[Plan]:
    """Check a batch and say what it would add. Files in `facts` are not decoded again; the rest join it."""
    if study and study.suite:
        raise InputError(
            f"'{study.name}' holds a benchmark. Add a model to it with `earwitness bench import`."
        )
    facts = {} if facts is None else facts
    if not language and study and study.language not in _DETECTED_LANGUAGES:
        language = study.language
    items = study.items.order_by("pk").values_list("key", "test_set", "text") if study else []
    held = {key: Held(test_set, text) for key, test_set, text in items}
    prompted = Item.objects.filter(Q(prompt_audio__isnull=False) | Q(speaker_prompts__isnull=False))
    prompts = set(prompted.filter(study=study).values_list("key", flat=True))
    with open_batch(
        path, language, system=system, held=held, sources=sources, known_prompts=prompts, alone=False
    ) as batch:
        check_audio(batch, facts, progress)
        yield plan_import(study, batch, facts, new_version=new_version)


def apply_plan(plan: Plan, record: Batch, *, new_study: str = "", progress: Progress = _silently) -> Plan:
    """Import an open plan into `record.study`, or into a study called `new_study` that is made with it."""
    if plan.errors:
        raise RefusedError(plan)
    study = None if new_study else record.study
    while True:
        store_audio(plan, progress)
        # Storing takes long enough for another import to finish, so the plan is made afresh.
        state = _state(study)
        fresh = plan_import(study, plan.batch, plan.facts, new_version=record.new_version)
        if fresh.errors:
            raise RefusedError(fresh)
        is_stored = (fresh.systems, fresh.new_items) == (plan.systems, plan.new_items)
        plan = fresh
        if is_stored and _commit(plan, record, new_study, state):
            request_scoring(record.study)
            update_drafts(record.study)
            return plan


def _commit(plan: Plan, record: Batch, new_study: str, state: object) -> bool:
    """Write the rows, unless the study is no longer as the plan found it."""
    rows, summary = Rows(plan), plan.summary()
    with transaction.atomic():
        if new_study:
            language = Counter(item.language for item in plan.new_items).most_common(1)[0][0]
            record.study = create_study(name=new_study, language=language)
        elif _state(Study.objects.select_for_update(no_key=True).get(pk=record.study_id)) != state:
            return False
        if record.pk or plan.adds_something:
            record.status, record.summary, record.problems = Batch.Status.IMPORTED, summary, plan.problems
            record.name = record.name[:255]
            record.save()
        rows.write(record.study, record.pk)
    return True


def _state(study: Study | None) -> object:
    if study is None:
        return None
    systems = list(study.systems.values_list("pk", "name", "version"))
    return study.items.count(), Output.objects.filter(system__study=study).count(), systems
