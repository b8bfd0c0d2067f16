from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

from annotation.listening.kinds.base import Kind, Layout
from annotation.listening.kinds.questions import NATURALNESS, ONE_CLIP, QUALITY, question

if TYPE_CHECKING:
    from annotation.models import ListeningTest

_SUITED = _("How well do the tone, stress and rhythm suit what is being said?")
_PROSODY = question(
    "prosody", "Prosodic appropriateness", _("Prosodic appropriateness"), _SUITED, enumerate(QUALITY, 1)
)


class _Cmos(Kind):
    def instructions(self, test: "ListeningTest") -> str:
        return super().instructions(test) if test.systems.count() > 1 else str(ONE_CLIP)


KIND = _Cmos(
    key="cmos",
    name="CMOS",
    summary="Two systems side by side; each clip gets 1 to 5 for naturalness and for prosodic "
    "appropriateness.",
    low=1,
    high=5,
    layout=Layout.PAIR,
    headline=("naturalness", "prosody"),
    questions=[NATURALNESS, _PROSODY],
    task=_("Each page has two clips, A and B, of the same words. Rate each of them from 1 to 5."),
    task_for_replies=_(
        "Each page has two replies, A and B, to the same question. Their words may differ. "
        "Rate each of them from 1 to 5."
    ),
    method="a Conversational-style Mean Opinion Score (CMOS) test, in which each page held two systems' "
    "clips of one item and raters scored both",
    report_note="CMOS here is the Conversational-style Mean Opinion Score, from 1 to 5. It is not the "
    "comparative score from −3 to +3 that many papers give the same name.",
    often_mistaken_for="comparative",
)
