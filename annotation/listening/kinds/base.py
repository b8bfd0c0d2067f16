"""What a kind of test says about itself, and the questions that a test asks. Needs no database."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from django.utils import translation
from django.utils.translation import gettext_lazy as _

from autometrics.errors import InputError
from autometrics.text.languages import language_name
from autometrics.text.placeholders import fill_placeholders, placeholders_in

if TYPE_CHECKING:
    from django.db.models import QuerySet
    from django_stubs_ext import StrOrPromise

    from annotation.models import Item, ListeningTest, Rating, System, Trial

QUALITY = [_("Bad"), _("Poor"), _("Fair"), _("Good"), _("Excellent")]
INSTRUCTION_FOLLOWING = "instruction_following"
TURN_TAKING = "turn_taking"
# Ready to add to a test: the name in reports, the heading, and the wording for one clip and for a pair.
READY_QUESTIONS = {
    INSTRUCTION_FOLLOWING: (
        "Instruction following",
        _("Following the instruction"),
        _("How well does the way of speaking follow the instruction?"),
        _("Which follows the instruction better?"),
    ),
    TURN_TAKING: (
        "Turn-taking",
        _("Turn-taking"),
        _("How natural are the pauses and timing when the speaker changes?"),
        _("In which are the pauses and timing more natural when the speaker changes?"),
    ),
}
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


def page_language(study_language: str) -> str:
    """The language of the raters' pages, as Django names it."""
    return "zh-hans" if study_language == "zh" else "en"


def in_page_language(study_language: str) -> translation.override:
    return translation.override(page_language(study_language))


def language_for_raters(code: str, written_in: str) -> str:
    # Unicode's tables have no Chinese name for Mandarin.
    return "普通话" if code == written_in == "zh" else language_name(code, written_in=written_in)


def usual_questions(test: ListeningTest, ready: Collection[str] = ()) -> list[dict[str, Any]]:
    """Its kind's, and these of `READY_QUESTIONS`, on its scale and in its raters' language.

    A test stores them, so that a later rewording leaves old tests as their raters saw them.
    """
    kind = kind_of(test)
    if ready and kind.is_keyed:
        raise InputError(f"A test of the kind {kind.key} has only its one question.")
    labels = enumerate(QUALITY, 1) if (kind.low, kind.high) == (1, 5) else kind.questions[0]["labels"].items()
    scale = list(labels)
    added = [
        question(key, name, heading, of_pair if kind.compares else of_clip, scale)
        for key, (name, heading, of_clip, of_pair) in READY_QUESTIONS.items()
        if key in ready
    ]
    with in_page_language(test.raters_language):
        return [translated(each) for each in (*kind.questions, *added)]


def filled(text: str, values: dict[str, str]) -> str:
    """A page about no item in particular has a gap for each placeholder."""
    return fill_placeholders(text, dict.fromkeys(placeholders_in(text), "…") | values)


def question(
    key: str, name: str, heading: object, text: object, labels: Iterable[tuple[int, object]]
) -> dict[str, Any]:
    return {"key": key, "name": name, "heading": heading, "text": text, "labels": dict(labels)}


def translated(asked: dict[str, Any]) -> dict[str, Any]:
    labels = {str(value): str(label) for value, label in asked["labels"].items()}
    return asked | {"heading": str(asked["heading"]), "text": str(asked["text"]), "labels": labels}
