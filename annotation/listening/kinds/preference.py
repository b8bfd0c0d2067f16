from django.utils.translation import gettext_lazy as _

from annotation.listening.kinds.base import Control, Kind, Layout
from annotation.listening.kinds.questions import BEEPS_BY_PLACE, NEEDS_PAIRS, question

_CHOICES = [(-1, _("Clip A")), (0, _("No preference")), (1, _("Clip B"))]

KIND = Kind(
    key="preference",
    name="Preference",
    summary="Two systems side by side; A, B or no preference.",
    low=-1,
    high=1,
    layout=Layout.PAIR,
    compares=True,
    questions=[question("preference", "Preference", _("Preference"), _("Which do you prefer?"), _CHOICES)],
    control=Control.LABELS,
    task=_("Each page has two clips, A and B, of the same words. Choose one, or neither."),
    task_for_replies=_(
        "Each page has two replies, A and B, to the same question. Their words may differ. "
        "Choose one, or neither."
    ),
    nothing_to_play=NEEDS_PAIRS,
    fewest_checks=5,
    check_answers=(-1, 0, 1),
    check_files=("a", "same", "b"),
    check_wording="Choose {label}.",
    beep_rule=BEEPS_BY_PLACE,
    is_share=True,
    method="a preference test, in which each page held two systems' clips of one item and raters chose one "
    "or neither",
)
