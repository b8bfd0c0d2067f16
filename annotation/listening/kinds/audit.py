"""A test of reading, not listening. It is made from a judge's verdicts, and takes the judge's scale."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext_lazy as _

from annotation.listening.kinds.base import Kind, Layout
from annotation.listening.kinds.questions import question, translated

if TYPE_CHECKING:
    from django.db.models import QuerySet

    from annotation.models import ListeningTest, Study

AUDIT = "audit"
CHECK_TEXT = _("This page checks that you are reading. Choose answer %(number)s.")


class _Audit(Kind):
    def for_test(self, test: "ListeningTest") -> Kind:
        points = len(test.questions[0]["labels"])
        answers = tuple(range(1, min(points, 5) + 1))
        # The fewer the answers, the more checks it takes to catch a guesser.
        return replace(self, high=points, check_answers=answers, fewest_checks=max(4, 10 - 2 * points))


KIND = _Audit(
    key=AUDIT,
    name="Verdict",
    summary="One response at a time, read beside its reference.",
    low=1,
    high=10,
    layout=Layout.SINGLE,
    is_read=True,
    task=_(
        "Each page has a question, a reference answer and a response. Read them, then give your verdict on "
        "the response. It may be a transcript of speech, so overlook its spelling and punctuation."
    ),
    own_page="audits",
)


def audits_of(study: "Study") -> "QuerySet[ListeningTest]":
    return study.tests.filter(kind=AUDIT)


def verdict_question(suite: str, best: float) -> dict[str, Any]:
    """In the active language. `best` is the judge's highest mark in this suite."""
    between = [""] * 8 if best == 10 else [_("Partly correct")] * (suite == "paralinguistic")
    text = _("Is the response right, going by the reference? Judge its meaning, not its wording.")
    if suite == "instructions":
        text = _("Does the response do all that a good response does? Overlook its spelling and punctuation.")
    labels = enumerate([_("Wrong"), *between, _("Correct")], 1)
    return translated(question("verdict", "Verdict", _("Your verdict"), text, labels))
