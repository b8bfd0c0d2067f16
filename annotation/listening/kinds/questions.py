"""Questions as a test stores them, and the words that several kinds share."""

from collections.abc import Iterable
from typing import Any

from django.utils import translation
from django.utils.translation import gettext_lazy as _

from annotation.listening.kinds.base import KINDS
from autometrics.text.languages import language_name


def page_language(study_language: str) -> str:
    """The language of the raters' pages, as Django names it."""
    return "zh-hans" if study_language == "zh" else "en"


def language_for_raters(code: str, written_in: str) -> str:
    # Unicode's tables have no Chinese name for Mandarin.
    return "普通话" if code == written_in == "zh" else language_name(code, written_in=written_in)


def default_questions(kind: str, study_language: str) -> list[dict[str, Any]]:
    """As a test stores them, so that a later rewording leaves old tests as their raters saw them."""
    with translation.override(page_language(study_language)):
        return [translated(each) for each in KINDS[kind].questions]


def question(
    key: str, name: str, heading: object, text: object, labels: Iterable[tuple[int, object]]
) -> dict[str, Any]:
    return {"key": key, "name": name, "heading": heading, "text": text, "labels": dict(labels)}


def translated(asked: dict[str, Any]) -> dict[str, Any]:
    labels = {str(value): str(label) for value, label in asked["labels"].items()}
    return asked | {"heading": str(asked["heading"]), "text": str(asked["text"]), "labels": labels}


QUALITY = [_("Bad"), _("Poor"), _("Fair"), _("Good"), _("Excellent")]
_NATURAL = _("How much does it sound like a real person talking?")
NATURALNESS = question("naturalness", "Naturalness", _("Naturalness"), _NATURAL, enumerate(QUALITY, 1))
ONE_CLIP = _("Each page has one clip. Rate it from 1 to 5.")
NEEDS_PAIRS = "A comparison needs items that at least two of the chosen systems have."
BEEPS_BY_PLACE = _(
    "Now and then beeps interrupt a clip. Count them, and on every question count as many answers from the "
    "left (in a list, from the top): two beeps mean the second answer."
)
