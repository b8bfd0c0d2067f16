"""A listening test from draft to closed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from annotation import clock
from annotation.jobs.queue import Queue, enqueue
from annotation.listening.kinds.base import kind_of, usual_questions
from annotation.listening.looks import decision_of, go_on, has_stopped
from annotation.listening.marks import causes_to_offer
from annotation.listening.planning.designs import design_of
from annotation.listening.pool import workload_of
from annotation.listening.setup.item_choice import ItemChoice, choose_items, settle_language, systems_in_sets
from annotation.listening.setup.rendering import render_clips
from annotation.listening.setup.sizing import bearable_workload, planned_cap, size_draft
from annotation.models import Item, Job, ListeningTest, Study, System
from autometrics.errors import InputError

_Status = ListeningTest.Status
FROZEN = "A test is frozen once it opens. Copy it to change it."
_NOT_COPIED = {
    *("id", "name", "status", "sample_rate", "preparation", "created_at", "opened_at", "closed_at"),
    *("open_link_token", "completion_code", "screen_out_code", "history"),
}


def create_test(
    *,
    study: Study,
    name: str,
    systems: Sequence[System] | None = None,
    items: ItemChoice | None = None,
    **settings: Any,
) -> ListeningTest:
    """A draft of every current system on every item, unless told otherwise."""
    test = ListeningTest(study=study, name=name, **settings)
    chosen = list(study.systems.filter(retired=False)) if systems is None else systems
    return save_draft(test, systems=chosen, items=items or ItemChoice())


def save_draft(test: ListeningTest, *, systems: Sequence[System], items: ItemChoice) -> ListeningTest:
    with changing_draft(test):
        systems, chosen = settle_draft(test, systems, items)
        chosen = size_draft(test, systems, chosen)
        bearable_workload(test, systems, chosen)
        test.causes = causes_to_offer(test.causes, test.raters_language) if test.allow_marks else []
        test.save()
        test.systems.set(systems)
        test.items.set(chosen)
    return test


def settle_draft(
    test: ListeningTest, systems: Sequence[System], items: ItemChoice
) -> tuple[Sequence[System], Sequence[Item]]:
    """Fill in what follows from its settings, without saving. Returns the systems and items that it plays."""
    settle_language(test)
    test.item_choice = asdict(items)
    kind_of(test).settle(test, systems_in_sets(test, systems))
    test.gold_checks = test.gold_checks and kind_of(test).has_gold
    test.questions = test.questions or usual_questions(test)
    chosen = choose_items(test, systems, items)
    return systems_in_sets(test, systems), chosen


def update_drafts(study: Study) -> None:
    """After an import, or its undoing. A draft left with nothing to play says so when it is opened."""
    for pk in study.tests.filter(status=_Status.DRAFT).values_list("pk", flat=True):
        with suppress(InputError), transaction.atomic():
            if test := study.tests.select_for_update().filter(pk=pk, status=_Status.DRAFT).first():
                _update_items(test)


def _update_items(test: ListeningTest) -> None:
    """A choice of all items, or by tag, follows the study. Any other keeps those that can still be played."""
    choice, systems = ItemChoice(**test.item_choice), list(test.systems.all())
    if choice.mode in ("all", "tag"):
        test.items.set(choose_items(test, systems, choice))
    else:
        playable = [item.pk for item in choose_items(test, systems, ItemChoice())]
        test.items.remove(*set(test.items.values_list("pk", flat=True)).difference(playable))
        if not test.items.exists():
            raise InputError("This draft's items are no longer in the study. Edit it to choose others.")
    if design_of(test).has_looks:
        test.items.set(size_draft(test, systems, list(test.items.all())))
        test.save(update_fields=["plan", "target", "items_per_rater"])


def set_questions(test: ListeningTest, questions: list[dict[str, Any]]) -> None:
    """The items follow, since a question may name a tag that only some of them have."""
    with changing_draft(test):
        test.questions = questions
        test.save(update_fields=["questions"])
        _update_items(test)


def drop_from_draft(test: ListeningTest, *, systems: Sequence[System], items: QuerySet[Item]) -> None:
    with changing_draft(test):
        test.systems.remove(*systems)
        ListeningTest.items.through.objects.filter(listeningtest=test, item__in=items).delete()
        for role in ("reference_system", "baseline"):
            if getattr(test, role) in systems:
                _change(test, **{role: None})


@contextmanager
def changing_draft(test: ListeningTest, refusal: str = FROZEN) -> Iterator[None]:
    """For any change to a draft, whose previews it outdates."""
    with transaction.atomic():
        if test.pk:
            if _locked_status(test) != _Status.DRAFT:
                raise InputError(refusal)
            test.raters.filter(preview=True).delete()
            test.clips.all().delete()
        yield


@transaction.atomic
def copy_test(test: ListeningTest) -> ListeningTest:
    """A draft with the same settings, questions and recordings, its own link, and no raters."""
    if kind_of(test).own_page:
        raise InputError("Such a test is not copied. Start another, with the same seed for the same sample.")
    fields = (field.attname for field in ListeningTest._meta.concrete_fields if field.name not in _NOT_COPIED)
    copy = ListeningTest.objects.create(
        name=f"{test.name[:190]} (copy)", **{name: getattr(test, name) for name in fields}
    )
    if test.opened_at and test.open_link_cap == default_cap(test):  # the copy's plan may change
        _change(copy, open_link_cap=None)
    copy.systems.set(test.systems.all())
    copy.items.set(test.items.all())
    for recording in test.recordings.all():
        copy.recordings.create(audio_id=recording.audio_id, answer=recording.answer, text=recording.text)
    with suppress(InputError):
        _update_items(copy)
    return copy


@transaction.atomic
def follow_up(test: ListeningTest) -> ListeningTest:
    """A draft of the systems in its undecided comparisons, sized by the variances that it measured."""
    if not ((decision := decision_of(test)) and decision.undecided):
        raise InputError("This test has no undecided comparison to follow up.")
    labels = {label for each in decision.undecided for label in (each.a, each.b)}
    systems = [each for each in test.systems.all() if each.label in labels or each == test.reference_system]
    draft = copy_test(test)
    draft.name, draft.seed = f"{test.name[:185]} (follow-up)", test.seed + 1
    return save_draft(draft, systems=systems, items=ItemChoice(**test.item_choice))


def delete_draft(test: ListeningTest) -> None:
    with changing_draft(test, "Only a draft can be deleted."):
        test.delete()


def open_test(test: ListeningTest, *, wait: bool = False) -> None:
    """Open a draft once a worker, or with `wait` this process, has rendered its audio; or reopen a test."""
    with transaction.atomic():
        status = _locked_status(test)
        if status == _Status.CLOSED and has_stopped(test):
            go_on(test)
        elif status == _Status.CLOSED:
            _change(test, status=_Status.OPEN, closed_at=None)
        elif status == _Status.DRAFT:
            test.refresh_from_db()
            with changing_draft(test):
                _update_items(test)
                bearable_workload(test, test.systems.all(), test.items.all())
            queued = partial(enqueue, "prepare_test", queue=Queue.MEDIA, study=test.study, test_id=test.pk)
            _change(test, status=_Status.PREPARING, preparation=None if wait else queued())
    if wait:
        prepare_test(test.pk)
        test.refresh_from_db()


def prepare_test(test_id: int) -> None:
    preparing = ListeningTest.objects.filter(pk=test_id, status=_Status.PREPARING)
    if test := preparing.first():
        rate = render_clips(test)
        cap = test.open_link_cap or default_cap(test)
        preparing.update(status=_Status.OPEN, sample_rate=rate, opened_at=clock.now(), open_link_cap=cap)


def default_cap(test: ListeningTest) -> int:
    return planned_cap(test, workload_of(test))


def preparation_error(test: ListeningTest) -> str:
    job = test.preparation
    return job.error if test.status == _Status.PREPARING and job and job.status == Job.Status.FAILED else ""


@transaction.atomic
def return_to_draft(test: ListeningTest) -> None:
    if not preparation_error(test):
        raise InputError("Only a test whose audio could not be prepared can return to draft.")
    _change(test, status=_Status.DRAFT, preparation=None)


@transaction.atomic
def close_test(test: ListeningTest) -> None:
    if _locked_status(test) == _Status.OPEN:
        _change(test, status=_Status.CLOSED, closed_at=clock.now())


def _locked_status(test: ListeningTest) -> str:
    return ListeningTest.objects.select_for_update().values_list("status", flat=True).get(pk=test.pk)


def _change(test: ListeningTest, **fields: object) -> None:
    ListeningTest.objects.filter(pk=test.pk).update(**fields)
    test.refresh_from_db()


ACTIONS: dict[str, tuple[Callable[[ListeningTest], ListeningTest | None], str]] = {
    "open": (open_test, "opened"),
    "close": (close_test, "closed"),
    "draft": (return_to_draft, "returned to draft"),
    "go-on": (go_on, "went on after its stop"),
    "copy": (copy_test, "copied"),
    "follow-up": (follow_up, "drafted a follow-up"),
    "delete": (delete_draft, "deleted"),
    "enable-link": (partial(_change, open_link_enabled=True), "turned open link on"),
    "disable-link": (partial(_change, open_link_enabled=False), "turned open link off"),
}
"""By the name in an address: what to do, which may make a draft, and how the log tells it."""
