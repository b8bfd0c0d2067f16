from django.utils.translation import gettext_lazy as _

from annotation.listening.kinds.base import Control, Kind, Layout, checks_for
from annotation.listening.kinds.questions import BEEPS_BY_PLACE, question

_CLOSER = _("Which sounds more like the same person as the reference? Ignore the words.")
_CHOICES = [(-1, _("Clip A")), (1, _("Clip B"))]

KIND = Kind(
    key="xab",
    name="XAB",
    summary="The speaker prompt, then two systems; which is closer to the prompt.",
    low=-1,
    high=1,
    answers=(-1, 1),
    layout=Layout.PAIR,
    compares=True,
    has_reference=True,
    questions=[question("closer", "Closer to the prompt", _("Similarity"), _CLOSER, _CHOICES)],
    control=Control.LABELS,
    task=_("Each page has a reference voice and two clips, A and B. Choose the one that is closer to it."),
    nothing_to_play="An XAB test needs items with a speaker prompt, and with audio from two of the systems.",
    fewest_checks=checks_for(2),
    check_answers=(-1, 1),
    check_files=("a", "b"),
    check_wording="Choose {label}.",
    beep_rule=BEEPS_BY_PLACE,
    is_share=True,
    method="an XAB test, in which each page held the speaker prompt and two systems' clips of one item, and "
    "raters chose the one closer to the prompt",
)
