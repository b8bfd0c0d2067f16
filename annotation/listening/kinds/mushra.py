from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

from annotation.listening.kinds.base import Control, Kind, Layout
from annotation.listening.kinds.questions import QUALITY, question
from autometrics.errors import InputError

if TYPE_CHECKING:
    from django.db.models import QuerySet

    from annotation.models import Item, ListeningTest, System

_MOST_SYSTEMS = 12
_BOTH_ANCHORS = "low-pass anchors of 3.5 and 7 kHz"
_OVERALL = _("How good does it sound, compared with the reference?")
_BANDS = zip(range(10, 100, 20), QUALITY, strict=True)


class _Mushra(Kind):
    def for_test(self, test: "ListeningTest") -> Kind:
        if not test.mid_anchor:
            return self
        return replace(self, method=self.method.replace("a 3.5 kHz low-pass anchor", _BOTH_ANCHORS))

    def playable(self, test: "ListeningTest", systems: "Sequence[System]") -> "QuerySet[Item]":
        items = super().playable(test, systems)
        if not 2 <= len(systems) <= _MOST_SYSTEMS:
            raise InputError(
                f"A MUSHRA page holds from 2 to {_MOST_SYSTEMS} systems, the reference among them."
            )
        return items


KIND = _Mushra(
    key="mushra",
    name="MUSHRA",
    summary="A reference, then every system, the hidden reference and an anchor; each from 0 to 100.",
    low=0,
    high=100,
    layout=Layout.ALL,
    has_reference=True,
    hidden_reference=True,
    fields=("reference_system", "mid_anchor"),
    questions=[question("quality", "Quality", _("Quality"), _OVERALL, _BANDS)],
    control=Control.SLIDER,
    task=_(
        "Each page has a reference and several clips of the same words. Give each clip 0 to 100 with its "
        "slider. One of them is the reference again, so at least one deserves 100."
    ),
    task_for_replies=_(
        "Each page has a reference and several replies to the same question. Give each clip 0 to 100 with "
        "its slider. One of them is the reference again, so at least one deserves 100."
    ),
    nothing_to_play="The reference system has no audio.",
    check_answers=(20, 40, 60, 80, 100),
    check_files=("slider20", "slider40", "slider60", "slider80", "slider100"),
    check_wording="Set it to {answer}.",
    check_tolerance=5,
    beep_rule=_(
        "Now and then beeps interrupt a clip. Count them, and give that clip 20 for each beep: "
        "three beeps mean 60."
    ),
    method="a MUSHRA test, in which each page held the reference and, unlabelled, every system's clip of one "
    "item, a hidden copy of the reference and a 3.5 kHz low-pass anchor",
)
