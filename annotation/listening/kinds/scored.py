"""The kinds in which each clip gets a score of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

from annotation.listening.kinds.base import QUALITY, Control, Kind, Layout, question
from autometrics.errors import InputError

if TYPE_CHECKING:
    from django.db.models import QuerySet

    from annotation.models import Item, ListeningTest, System

_ONE_CLIP = _("Each page has one clip. Rate it from 1 to 5.")
_NATURAL = _("How much does it sound like a real person talking?")
_NATURALNESS = question("naturalness", "Naturalness", _("Naturalness"), _NATURAL, enumerate(QUALITY, 1))
_SUITED = _("How well do the tone, stress and rhythm suit what is being said?")
_PROSODY = question(
    "prosody", "Prosodic appropriateness", _("Prosodic appropriateness"), _SUITED, enumerate(QUALITY, 1)
)


class _Cmos(Kind):
    def instructions(self, test: ListeningTest) -> str:
        return super().instructions(test) if test.systems.count() > 1 else str(_ONE_CLIP)


CMOS = _Cmos(
    key="cmos",
    name="CMOS",
    summary="Two systems side by side; each clip gets 1 to 5 for naturalness and for prosodic "
    "appropriateness.",
    layout=Layout.PAIR,
    headline=("naturalness", "prosody"),
    questions=[_NATURALNESS, _PROSODY],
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

MOS = Kind(
    key="mos",
    name="MOS",
    summary="One clip at a time, from 1 to 5.",
    questions=[_NATURALNESS],
    task=_ONE_CLIP,
    method="a mean opinion score (MOS) test, in which each page held one clip",
)

_SAME = _("How much does it sound like the same person as the reference? Ignore the words.")
_ALIKE = [_("Not at all"), _("Slightly"), _("Somewhat"), _("Very"), _("The same")]

SIMILARITY = Kind(
    key="similarity",
    name="Similarity",
    summary="The speaker prompt and one clip; how alike the voices are, from 1 to 5.",
    has_reference=True,
    questions=[question("similarity", "Similarity", _("Similarity"), _SAME, enumerate(_ALIKE, 1))],
    task=_(
        "Each page has a reference voice and one clip. Their words may differ: listen to who is speaking."
    ),
    nothing_to_play="A similarity test needs items with a speaker prompt, and these systems have none.",
    method="a speaker similarity test, in which each page held the speaker prompt and one clip",
)

_WORSE = _("How much worse does it sound than the reference?")
_DEGRADATION = [_("Very annoying"), _("Annoying"), _("Slightly annoying")]
_DEGRADATION += [_("Audible, not annoying"), _("Inaudible")]

# The degradation category rating of ITU-T P.800.
DMOS = Kind(
    key="dmos",
    name="DMOS",
    summary="The reference system's clip, then one clip; how degraded it is, from 5 (inaudible) to 1 (very "
    "annoying).",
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

_MOST_SYSTEMS = 12
_BOTH_ANCHORS = "low-pass anchors of 3.5 and 7 kHz"
_OVERALL = _("How good does it sound, compared with the reference?")
_BANDS = zip(range(10, 100, 20), QUALITY, strict=True)


class _Mushra(Kind):
    def for_test(self, test: ListeningTest) -> Kind:
        if not test.mid_anchor:
            return self
        return replace(self, method=self.method.replace("a 3.5 kHz low-pass anchor", _BOTH_ANCHORS))

    def playable(self, test: ListeningTest, systems: Sequence[System]) -> QuerySet[Item]:
        items = super().playable(test, systems)
        if not 2 <= len(systems) <= _MOST_SYSTEMS:
            raise InputError(
                f"A MUSHRA page holds from 2 to {_MOST_SYSTEMS} systems, the reference among them."
            )
        return items


MUSHRA = _Mushra(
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
    answers_for_checks=(20, 40, 60, 80, 100),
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
