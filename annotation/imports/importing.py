"""Importing a folder, zip or benchmark run: all of it, or nothing."""

from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import Q

from annotation.imports.checking import Facts, Progress, check_audio
from annotation.imports.planning import ImportPlan, check_kind, plan_import
from annotation.imports.runs import RunFiles, open_run
from annotation.imports.writing import Rows, store_audio
from annotation.listening.setup.lifecycle import update_drafts
from annotation.models import Batch, Item, Output, Study
from annotation.scoring.control import request_scoring
from annotation.studies.lifecycle import claim_name, create_study, find_study
from autometrics.errors import InputError
from autometrics.options import BatchOptions
from autometrics.reading.batches import contents
from autometrics.reading.batches.existing_items import Held
from autometrics.reading.batches.reading import open_batch
from autometrics.reading.batches.sources import sources_from

# Items in these languages are told apart by their script, so a study in one may take a batch in the other.
_DETECTED_LANGUAGES = {"en", "zh"}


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
    held = {key: Held(test_set, text) for key, test_set, text in items}
    prompted = Item.objects.filter(Q(prompt_audio__isnull=False) | Q(speaker_prompts__isnull=False))
    prompts = set(prompted.filter(study=study).values_list("key", flat=True))
    sources, system = sources_from(options, may_leave=may_leave), options.system or None
    return open_batch(
        path,
        options.language,
        system=system,
        held=held,
        sources=sources,
        known_prompts=prompts,
        alone=False,
        usual_language=usual,
    )


def apply_plan(
    plan: ImportPlan, record: Batch, *, new_study: str = "", progress: Progress = _silently
) -> ImportPlan:
    """Import an open plan into `record.study`, or into a study called `new_study`, made if there is none."""
    if plan.errors:
        raise RefusedError(plan)
    while True:
        store_audio(plan, progress)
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
    rows, summary = Rows(plan), plan.summary()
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
