"""What a kind of test says about itself. Needs no database."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext_lazy as _

from autometrics.errors import InputError

if TYPE_CHECKING:
    from django.db.models import QuerySet
    from django_stubs_ext import StrOrPromise

    from annotation.models import Item, ListeningTest, Rating, System, Trial

_BEEPS_BY_NUMBER = _(
    "Now and then beeps interrupt a clip. Count them, and give that clip their number on every question: "
    "three beeps mean 3."
)


class Layout(StrEnum):
    """How many of an item's clips one page holds."""

    SINGLE = "single"
    PAIR = "pair"
    ALL = "all"


class Control(StrEnum):
    """What a rater answers with: labelled numbers (plain, signed or wrapped), labels alone, or a slider."""

    POINTS = "points"
    SIGNED = "signed"
    WORDY = "wordy"
    """Labels too long for a row on a phone."""
    OPTIONS = "options"
    LABELS = "labels"
    SLIDER = "slider"


@dataclass(frozen=True)
class Kind:
    """Its scale, page, questions, needs and checks, and how its answers are read."""

    key: str
    name: str
    summary: str
    low: int = 1
    high: int = 5
    layout: Layout = Layout.SINGLE
    answers: tuple[int, ...] = ()
    """What a rater can send, if that is not every number from `low` to `high`."""
    answers_for_checks: tuple[int, ...] = ()
    """Where they are not its first five answers."""
    is_keyed: bool = False
    """An answer is a pick, which `score` turns into `high` or `low`. Such a test has one question."""
    compares: bool = False
    """One answer is about the pair, and is positive when it favours B."""
    has_reference: bool = False
    """The item's speaker prompts are played first, or else the clip of the `reference_system`."""
    replays_one: bool = False
    """One of the page's clips is played again after them, as X."""
    has_gold: bool = True
    """False where no answer is sure to be right for a degraded clip."""
    fields: tuple[str, ...] = ()
    """The draft's settings that only some kinds have, such as "reference_system"."""
    fewest_checks: int = 4
    headline: tuple[str, ...] = ()
    """The questions whose mean is the kind's score. Without any, the first question is."""
    questions: Sequence[dict[str, Any]] = field(default=(), compare=False)
    control: Control = Control.POINTS
    task: StrOrPromise = ""
    """What raters are told of each page; `task_for_replies` if the clips are a benchmark's replies."""
    task_for_replies: StrOrPromise = ""
    hidden_reference: bool = False
    """The reference is also rated among the other clips of its page, beside low-passed anchors."""
    is_read: bool = False
    """Its stimuli are text, and nothing is played."""
    nothing_to_play: str = "The chosen systems have no audio. Upload a batch first."
    check_files: tuple[str, ...] = ()
    """The spoken instructions for `check_answers`, where they are not named by the number."""
    check_wording: str = "Choose number {answer}."
    """What an admin is asked to record. It may also use {label}, or {signed} for "minus 2"."""
    check_tolerance: int = 0
    beep_rule: StrOrPromise = _BEEPS_BY_NUMBER
    is_share: bool = False
    """Its answers are reported as a share of preferences, and not as a mean."""
    method: str = "a listening test"
    """Ends the methods paragraph's "We evaluated 3 systems on 30 items in"."""
    report_note: str = ""
    often_mistaken_for: str = ""
    """The key of another kind, which the form offers beside this one."""
    own_page: str = ""
    """The URL name of a page that starts and reports such tests, in place of drafts and the report."""

    def for_test(self, test: ListeningTest) -> Kind:
        """Override this where the scale or the page depends on the test."""
        return self

    def instructions(self, test: ListeningTest) -> str:
        return str((test.study.suite and self.task_for_replies) or self.task or self.summary)

    def settle(self, test: ListeningTest, systems: Sequence[System]) -> None:
        """Fill in the settings that a draft left empty."""

    def playable(self, test: ListeningTest, systems: Sequence[System]) -> QuerySet[Item]:
        """The items that have what it needs besides outputs. Raises InputError if the draft cannot work."""
        items = test.study.items.all()
        if self.plays_prompt:
            return items.exclude(prompt_audio=None, speaker_prompts=None)
        if not self.plays_reference_system:
            return items
        if not test.reference_system or test.reference_system not in list(systems):
            raise InputError(
                f"{self.name} needs a reference: choose one of the test's systems, such as the recordings."
            )
        return items.filter(pk__in=test.reference_system.outputs.filter(audio__isnull=False).values("item"))

    def score(self, rating: Rating, trial: Trial) -> None:
        """In a keyed kind, set the unsaved rating's `value` from its `choice`."""

    @property
    def valid_answers(self) -> Sequence[int]:
        return self.answers or range(self.low, self.high + 1)

    @property
    def check_answers(self) -> tuple[int, ...]:
        """What an attention check can ask for. One beep means the first, two the second, and so on."""
        return self.answers_for_checks or tuple(self.valid_answers[:5])

    @property
    def has_options(self) -> bool:
        """Its answers are picks among named options, and not about a pair."""
        return self.is_keyed and not self.compares

    @property
    def is_paired(self) -> bool:
        return self.layout == Layout.PAIR

    @property
    def plays_prompt(self) -> bool:
        return self.has_reference and not self.plays_reference_system

    @property
    def plays_reference_system(self) -> bool:
        return "reference_system" in self.fields


@dataclass(frozen=True)
class Question:
    """`name` is for reports; `heading`, `text` and `labels` are what raters read."""

    key: str
    name: str
    heading: str
    text: str
    labels: dict[int, str]


REGISTERED: dict[str, Kind] = {}
# Those that a draft can have.
KINDS: dict[str, Kind] = {}


def register(kind: Kind) -> None:
    if kind.key in REGISTERED:
        raise ValueError(f"There is already a kind called '{kind.key}'.")
    if not set(kind.check_answers) <= set(kind.valid_answers):
        raise ValueError(f"The answers_for_checks of '{kind.key}' must lie on its scale.")
    REGISTERED[kind.key] = kind
    if not kind.own_page:
        KINDS[kind.key] = kind


def kind_of(test: ListeningTest) -> Kind:
    return REGISTERED[test.kind].for_test(test)


def questions_of(test: ListeningTest) -> list[Question]:
    def by_value(labels: dict[str, str]) -> dict[int, str]:
        return dict(sorted((int(value), label) for value, label in labels.items()))

    return [Question(**each | {"labels": by_value(each["labels"])}) for each in test.questions]


def main_questions(test: ListeningTest) -> list[str]:
    """The keys of those whose mean is the test's score."""
    asked, headline = [question["key"] for question in test.questions], kind_of(test).headline
    return [key for key in asked if key in headline] or asked[:1]
