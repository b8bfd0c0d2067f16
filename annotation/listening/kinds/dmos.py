"""The degradation category rating of ITU-T P.800."""

from django.utils.translation import gettext_lazy as _

from annotation.listening.kinds.base import Control, Kind, Layout
from annotation.listening.kinds.questions import question

_WORSE = _("How much worse does it sound than the reference?")
_DEGRADATION = [_("Very annoying"), _("Annoying"), _("Slightly annoying")]
_DEGRADATION += [_("Audible, not annoying"), _("Inaudible")]

KIND = Kind(
    key="dmos",
    name="DMOS",
    summary="The reference system's clip, then one clip; how degraded it is, from 5 (inaudible) to 1 (very "
    "annoying).",
    low=1,
    high=5,
    layout=Layout.SINGLE,
    has_reference=True,
    fields=("reference_system",),
    questions=[question("degradation", "DMOS", _("Degradation"), _WORSE, enumerate(_DEGRADATION, 1))],
    control=Control.WORDY,
    task=_(
        "Each page has a reference and one clip. Play the reference first. Give the clip 5 if you hear no "
        "loss of quality, and 1 if the loss is very annoying."
    ),
    nothing_to_play="The reference system has no audio.",
    method="a degradation mean opinion score (DMOS) test, in which each page held the reference and one clip",
)
