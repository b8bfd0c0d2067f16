"""The kinds in which one answer is about two systems' clips."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

from annotation.listening.kinds.base import Control, Kind, Layout, question
from autometrics.errors import InputError

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

    from annotation.models import ListeningTest, Rating, System, Trial

_A, _B = _("Clip A"), _("Clip B")
_BEEPS_BY_PLACE = _(
    "Now and then beeps interrupt a clip. Count them, and on every question count as many answers from the "
    "left (in a list, from the top): two beeps mean the second answer."
)


@dataclass(frozen=True)
class _Paired(Kind):
    """By default, raters pick A or B."""

    low: int = -1
    high: int = 1
    layout: Layout = Layout.PAIR
    compares: bool = True
    is_share: bool = True
    control: Control = Control.LABELS
    nothing_to_play: str = "A comparison needs items that at least two of the chosen systems have."
    check_files: tuple[str, ...] = ("a", "b")
    check_wording: str = "Choose {label}."
    beep_rule: StrOrPromise = _BEEPS_BY_PLACE


_WHICH = _("Which sounds more like a real person talking?")
_BETTER = [_("A is much better"), _("A is better"), _("A is slightly better"), _("About the same")]
_BETTER += [_("B is slightly better"), _("B is better"), _("B is much better")]

COMPARATIVE = _Paired(
    key="comparative",
    name="Comparative score",
    summary="Two systems side by side; how much better one is, from −3 to +3.",
    low=-3,
    high=3,
    questions=[question("comparison", "Comparative score", _("Comparison"), _WHICH, enumerate(_BETTER, -3))],
    is_share=False,
    control=Control.SIGNED,
    task=_(
        "Each page has two clips, A and B, of the same words. Compare them, from −3 (for A) to +3 (for B)."
    ),
    task_for_replies=_(
        "Each page has two replies, A and B, to the same question. Their words may differ. "
        "Compare them, from −3 (for A) to +3 (for B)."
    ),
    check_files=("minus3", "minus2", "minus1", "zero", "plus1"),
    check_wording="Choose {signed}.",
    method="a comparative test, in which each page held two systems' clips of one item and raters said how "
    "much better one was",
)

_CHOICES = [(-1, _A), (0, _("No preference")), (1, _B)]

PREFERENCE = _Paired(
    key="preference",
    name="Preference",
    summary="Two systems side by side; A, B or no preference.",
    questions=[question("preference", "Preference", _("Preference"), _("Which do you prefer?"), _CHOICES)],
    task=_("Each page has two clips, A and B, of the same words. Choose one, or neither."),
    task_for_replies=_(
        "Each page has two replies, A and B, to the same question. Their words may differ. "
        "Choose one, or neither."
    ),
    fewest_checks=5,
    check_files=("a", "same", "b"),
    method="a preference test, in which each page held two systems' clips of one item and raters chose one "
    "or neither",
)

_CLOSER = _("Which sounds more like the same person as the reference? Ignore the words.")

XAB = _Paired(
    key="xab",
    name="XAB",
    summary="The speaker prompt, then two systems; which is closer to the prompt.",
    answers=(-1, 1),
    has_reference=True,
    questions=[question("closer", "Closer to the prompt", _("Similarity"), _CLOSER, [(-1, _A), (1, _B)])],
    task=_("Each page has a reference voice and two clips, A and B. Choose the one that is closer to it."),
    nothing_to_play="An XAB test needs items with a speaker prompt, and with audio from two of the systems.",
    method="an XAB test, in which each page held the speaker prompt and two systems' clips of one item, and "
    "raters chose the one closer to the prompt",
)

_WHICH_IS_X = _("Which clip is the same as X? If you cannot tell, guess.")


class _Abx(_Paired):
    """Whether raters can tell each system from a baseline. A right answer is stored as that system's win."""

    def settle(self, test: ListeningTest, systems: Sequence[System]) -> None:
        if not test.baseline and len(systems) > 2:
            raise InputError("ABX tells each system from one baseline. Choose it, or only two systems.")
        test.baseline = test.baseline or (systems[0] if len(systems) == 2 else None)

    def score(self, rating: Rating, trial: Trial) -> None:
        picked, x = trial.stimuli[rating.answer - 1]["clip"], trial.context[-1]["clip"]
        rating.value = self.high if picked == x else self.low
        test = trial.sitting.rater.test
        if test.clips.filter(pk=rating.clip_id, output__system=test.baseline_id).exists():
            rating.slot, rating.clip_id, rating.versus_id = 0, trial.stimuli[0]["clip"], rating.clip_id


ABX = _Abx(
    key="abx",
    name="ABX",
    summary="Two systems, A and B, then X, which is one of them; whether raters can tell which.",
    answers=(1, 2),
    is_keyed=True,
    replays_one=True,
    questions=[question("right", "Right answers", _("Which is X?"), _WHICH_IS_X, [(1, _A), (2, _B)])],
    task=_("Each page has two clips, A and B, and a third, X, which is the same as one of them. Say which."),
    method="an ABX test, in which each page held the baseline's and one other system's clip of one item, and "
    "raters said which of them a third clip was",
    report_note="The score is the share of right answers, and guessing gives 0.5. A higher share means that "
    "a system is easier to tell from the baseline, not that it is better.",
)
