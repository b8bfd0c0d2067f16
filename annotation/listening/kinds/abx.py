"""Whether raters can tell each system from a baseline. A right answer is stored as that system's win."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

from annotation.listening.kinds.base import Control, Kind, Layout, checks_for
from annotation.listening.kinds.questions import BEEPS_BY_PLACE, NEEDS_PAIRS, question
from autometrics.errors import InputError

if TYPE_CHECKING:
    from annotation.models import ListeningTest, Rating, System, Trial

_WHICH = _("Which clip is the same as X? If you cannot tell, guess.")
_CHOICES = [(1, _("Clip A")), (2, _("Clip B"))]


class _Abx(Kind):
    def settle(self, test: "ListeningTest", systems: "Sequence[System]") -> None:
        if not test.baseline and len(systems) > 2:
            raise InputError("ABX tells each system from one baseline. Choose it, or only two systems.")
        test.baseline = test.baseline or (systems[0] if len(systems) == 2 else None)

    def score(self, rating: "Rating", trial: "Trial") -> None:
        picked, x = trial.stimuli[rating.answer - 1]["clip"], trial.context[-1]["clip"]
        rating.value = self.high if picked == x else self.low
        test = trial.sitting.rater.test
        if test.clips.filter(pk=rating.clip_id, output__system=test.baseline_id).exists():
            rating.slot, rating.clip_id, rating.versus_id = 0, trial.stimuli[0]["clip"], rating.clip_id


KIND = _Abx(
    key="abx",
    name="ABX",
    summary="Two systems, A and B, then X, which is one of them; whether raters can tell which.",
    low=-1,
    high=1,
    answers=(1, 2),
    is_keyed=True,
    layout=Layout.PAIR,
    compares=True,
    replays_one=True,
    questions=[question("right", "Right answers", _("Which is X?"), _WHICH, _CHOICES)],
    control=Control.LABELS,
    task=_("Each page has two clips, A and B, and a third, X, which is the same as one of them. Say which."),
    nothing_to_play=NEEDS_PAIRS,
    fewest_checks=checks_for(2),
    check_answers=(1, 2),
    check_files=("a", "b"),
    check_wording="Choose {label}.",
    beep_rule=BEEPS_BY_PLACE,
    is_share=True,
    method="an ABX test, in which each page held the baseline's and one other system's clip of one item, and "
    "raters said which of them a third clip was",
    report_note="The score is the share of right answers, and guessing gives 0.5. A higher share means that "
    "a system is easier to tell from the baseline, not that it is better.",
)
