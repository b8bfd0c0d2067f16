"""Undoing an import. Its rows pass at once into a hidden study, which is then deleted in short steps."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, When

from annotation.backups.deletion import clear_hidden_study, clear_if_abandoned
from annotation.listening.coverage import outputs_of
from annotation.listening.setup.lifecycle import drop_from_draft, update_drafts
from annotation.models import Batch, Item, ListeningTest, Output, Score, ScoringSettings, Study, System
from annotation.models.tokens import new_token
from autometrics.errors import InputError


@dataclass(frozen=True)
class Undoing:
    """What goes with a batch, besides its outputs."""

    batch: Batch
    systems: list[System]
    """Those that have no other outputs."""
    items: QuerySet[Item]
    """Those that it brought, and that no other import has answered."""
    drafts: list[ListeningTest]
    checkpoints: list[System]
    """Those that stay, and lose the run and step that it gave them."""

    def losses(self) -> dict[str, int]:
        return {
            "Outputs": self.batch.outputs.count(),
            "Scores": Score.objects.filter(output__batch=self.batch).count(),
            "Items": self.items.count(),
        }


def plan_undoing(batch: Batch) -> Undoing:
    """InputError says why the batch cannot be undone."""
    if batch.status != Batch.Status.IMPORTED:
        raise InputError("This batch is not imported, so there is nothing to undo. Discard it instead.")
    if batch.outputs.count() != batch.summary.get("new_outputs"):
        raise InputError("An earlier release kept no record of what this import added. Retire its systems.")
    others = Output.objects.exclude(batch=batch)
    answering = batch.study.systems.filter(pk__in=batch.outputs.values("system"))
    systems = list(answering.exclude(Exists(others.filter(system=OuterRef("pk")))))
    items = batch.items.exclude(Exists(others.filter(item=OuterRef("pk"))))
    placed = batch.summary.get("new_checkpoints", [])
    checkpoints = [
        system
        for system in batch.study.systems.filter(step__isnull=False)
        if [system.name, system.version] in placed and system not in systems
    ]
    if not (batch.outputs.exists() or items.exists() or checkpoints):
        raise InputError("This import added no outputs, and no items that later imports do not use.")
    using = [
        test
        for test in batch.study.tests.order_by("pk")
        if outputs_of(test).filter(batch=batch).exists()
        or test.systems.filter(pk__in=[system.pk for system in systems]).exists()
        or test.items.filter(pk__in=items).exists()
    ]
    if opened := [f"'{test.name}'" for test in using if test.status != ListeningTest.Status.DRAFT]:
        raise InputError(
            f"This import cannot be undone, because a listening test that has opened uses it: "
            f"{', '.join(opened)}. Retire its systems instead."
        )
    return Undoing(batch, systems, items, using, checkpoints)


def undo_import(batch: Batch) -> None:
    with transaction.atomic():
        # Under these locks no import commits and no draft opens.
        study = Study.objects.select_for_update(no_key=True).get(pk=batch.study_id)
        list(study.tests.select_for_update().filter(status=ListeningTest.Status.DRAFT))
        if not study.batches.filter(pk=batch.pk).exists():
            raise InputError("This import is already undone.")
        undoing = plan_undoing(batch)
        for draft in undoing.drafts:
            drop_from_draft(draft, systems=undoing.systems, items=undoing.items)
        study.systems.filter(pk__in=[system.pk for system in undoing.checkpoints]).update(run="", step=None)
        hidden = Study.objects.create(slug=new_token(), hidden=True)
        _move(undoing, hidden)
        if study.suite and not study.items.exists():  # it is no longer a benchmark
            Study.objects.filter(pk=study.pk).update(suite="", notes=[])
            study.metrics.all().delete()
            ScoringSettings.objects.filter(study=study).update(metrics=ScoringSettings().metrics)
        clear_if_abandoned(hidden)
    update_drafts(study)
    clear_hidden_study(hidden.pk)


def _move(undoing: Undoing, hidden: Study) -> None:
    batch = undoing.batch
    undoing.items.update(study=hidden)
    # An item that stays goes later with the first import that answered it.
    heirs = Output.objects.filter(~Q(batch=batch), item=OuterRef("pk")).order_by("pk").values("batch")
    batch.items.exclude(study=hidden).update(batch=Subquery(heirs[:1]))
    System.objects.filter(pk__in=[system.pk for system in undoing.systems]).update(study=hidden)
    if extended := list(batch.study.systems.filter(pk__in=batch.outputs.values("system"))):
        parts = [hidden.systems.create(name=each.name, version=each.version) for each in extended]
        moves = (When(system=each, then=part.pk) for each, part in zip(extended, parts, strict=True))
        batch.outputs.filter(system__in=extended).update(system=Case(*moves))
    Batch.objects.filter(pk=batch.pk).update(study=hidden)
