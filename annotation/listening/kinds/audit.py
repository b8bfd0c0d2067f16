"""A test of reading, not listening. It is made from a judge's verdicts, and takes the judge's scale."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from annotation.listening.kinds.base import Kind, language_for_raters, question, translated

if TYPE_CHECKING:
    from django.db.models import QuerySet

    from annotation.models import Item, ListeningTest, Study

AUDIT = "audit"
CHECK_TEXT = _("This page checks that you are reading. Choose answer %(number)s.")
# By the keys of a suite's `context`, which is all that its judge is told.
_PASSAGES = {
    "task": _("What is asked about"),
    "source_language": _("Translated from"),
    "target_language": _("Translated into"),
    "question": _("Question"),
    "instruction": _("Instruction"),
    "source": _("Text to translate"),
    "criterion": _("What a good response does"),
    "label": _("Label of the recording"),
    "reference": _("Reference answer"),
}
_TASKS = {
    "Gender": _("Gender"),
    "Age": _("Age"),
    "Timbre": _("Timbre"),
    "Scenario": _("Scenario"),
    "Event": _("Event"),
    "Emotion": _("Emotion"),
    "Pitch": _("Pitch"),
    "Rhythm": _("Rhythm"),
    "Speed": _("Speed"),
    "Style": _("Style"),
    "Vocal": _("Vocal sound"),
}


class _Audit(Kind):
    def for_test(self, test: "ListeningTest") -> Kind:
        return replace(self, high=len(test.questions[0]["labels"]))


VERDICT = _Audit(
    key=AUDIT,
    name="Verdict",
    summary="One response at a time, read beside its reference.",
    high=10,
    is_read=True,
    task=_(
        "Each page has a question, a reference answer and a response. Read them, then give your verdict on "
        "the response. It may be a transcript of speech, so overlook its spelling and punctuation."
    ),
    own_page="audits",
)


def audits_of(study: "Study") -> "QuerySet[ListeningTest]":
    return study.tests.filter(kind=AUDIT)


def told_to_the_judge(item: "Item") -> list[tuple[str, str]]:
    """Headings and texts, in the active language, from the very record that the judge's prompt is made of."""
    from autometrics.suites import find_suite
    from autometrics.suites.judged import JudgedSuite
    from autometrics.suites.scoring import bench_item

    if not (item.study.suite and isinstance(suite := find_suite(item.study.suite), JudgedSuite)):
        return []
    told = dict(suite.context(bench_item(item)))
    codes = {"source_language": item.facts.get("source_language"), "target_language": item.language}
    for key in told.keys() & codes:
        told[key] = language_for_raters(codes[key], get_language()[:2])
    if "task" in told:
        told["task"] = str(_TASKS.get(told["task"], told["task"]))
    return [(str(_PASSAGES.get(key, key)), text) for key, text in told.items() if text]


def verdict_question(suite: str, best: float) -> dict[str, Any]:
    """In the active language. `best` is the judge's highest mark in this suite."""
    between = [""] * 8 if best == 10 else [_("Partly correct")] * (suite == "paralinguistic")
    text = _("Is the response right, going by the reference? Judge its meaning, not its wording.")
    if suite == "instructions":
        text = _("Does the response do all that a good response does? Overlook its spelling and punctuation.")
    labels = enumerate([_("Wrong"), *between, _("Correct")], 1)
    return translated(question("verdict", "Verdict", _("Your verdict"), text, labels))
