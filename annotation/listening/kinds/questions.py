"""Questions as a test stores them, and the words that several kinds share."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

from django.utils import translation
from django.utils.translation import gettext_lazy as _

from annotation.listening.kinds.base import kind_of
from autometrics.errors import InputError
from autometrics.text.languages import language_name
from autometrics.text.placeholders import fill_placeholders, placeholders_in

if TYPE_CHECKING:
    from annotation.models import ListeningTest

QUALITY = [_("Bad"), _("Poor"), _("Fair"), _("Good"), _("Excellent")]
INSTRUCTION_FOLLOWING = "instruction_following"
TURN_TAKING = "turn_taking"
# Ready to add to a test: the name in reports, the heading, and the wording for one clip and for a pair.
READY_QUESTIONS = {
    INSTRUCTION_FOLLOWING: (
        "Instruction following",
        _("Following the instruction"),
        _("How well does the way of speaking follow the instruction?"),
        _("Which follows the instruction better?"),
    ),
    TURN_TAKING: (
        "Turn-taking",
        _("Turn-taking"),
        _("How natural are the pauses and timing when the speaker changes?"),
        _("In which are the pauses and timing more natural when the speaker changes?"),
    ),
}


def page_language(study_language: str) -> str:
    """The language of the raters' pages, as Django names it."""
    return "zh-hans" if study_language == "zh" else "en"


def language_for_raters(code: str, written_in: str) -> str:
    # Unicode's tables have no Chinese name for Mandarin.
    return "普通话" if code == written_in == "zh" else language_name(code, written_in=written_in)


def usual_questions(test: "ListeningTest", ready: Collection[str] = ()) -> list[dict[str, Any]]:
    """Its kind's, and these of `READY_QUESTIONS`, on its scale and in its raters' language.

    A test stores them, so that a later rewording leaves old tests as their raters saw them.
    """
    kind = kind_of(test)
    if ready and kind.is_keyed:
        raise InputError(f"A test of the kind {kind.key} has only its one question.")
    labels = enumerate(QUALITY, 1) if (kind.low, kind.high) == (1, 5) else kind.questions[0]["labels"].items()
    scale = list(labels)
    added = [
        question(key, name, heading, of_pair if kind.compares else of_clip, scale)
        for key, (name, heading, of_clip, of_pair) in READY_QUESTIONS.items()
        if key in ready
    ]
    with translation.override(page_language(test.raters_language)):
        return [translated(each) for each in (*kind.questions, *added)]


def filled(text: str, values: dict[str, str]) -> str:
    """A page about no item in particular has a gap for each placeholder."""
    return fill_placeholders(text, dict.fromkeys(placeholders_in(text), "…") | values)


def question(
    key: str, name: str, heading: object, text: object, labels: Iterable[tuple[int, object]]
) -> dict[str, Any]:
    return {"key": key, "name": name, "heading": heading, "text": text, "labels": dict(labels)}


def translated(asked: dict[str, Any]) -> dict[str, Any]:
    labels = {str(value): str(label) for value, label in asked["labels"].items()}
    return asked | {"heading": str(asked["heading"]), "text": str(asked["text"]), "labels": labels}
