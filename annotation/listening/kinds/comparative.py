from django.utils.translation import gettext_lazy as _

from annotation.listening.kinds.base import Control, Kind, Layout
from annotation.listening.kinds.questions import BEEPS_BY_PLACE, NEEDS_PAIRS, question

_WHICH = _("Which sounds more like a real person talking?")
_BETTER = [_("A is much better"), _("A is better"), _("A is slightly better"), _("About the same")]
_BETTER += [_("B is slightly better"), _("B is better"), _("B is much better")]

KIND = Kind(
    key="comparative",
    name="Comparative score",
    summary="Two systems side by side; how much better one is, from −3 to +3.",
    low=-3,
    high=3,
    layout=Layout.PAIR,
    compares=True,
    questions=[question("comparison", "Comparative score", _("Comparison"), _WHICH, enumerate(_BETTER, -3))],
    control=Control.SIGNED,
    task=_(
        "Each page has two clips, A and B, of the same words. Compare them, from −3 (for A) to +3 (for B)."
    ),
    task_for_replies=_(
        "Each page has two replies, A and B, to the same question. Their words may differ. "
        "Compare them, from −3 (for A) to +3 (for B)."
    ),
    nothing_to_play=NEEDS_PAIRS,
    check_answers=(-3, -2, -1, 0, 1),
    check_files=("minus3", "minus2", "minus1", "zero", "plus1"),
    check_wording="Choose {signed}.",
    beep_rule=BEEPS_BY_PLACE,
    method="a comparative test, in which each page held two systems' clips of one item and raters said how "
    "much better one was",
)
