"""The kinds of listening test, and the questions of a test."""

from dataclasses import dataclass
from enum import StrEnum

from annotation.models import ListeningTest

__all__ = ["AUDIT", "KINDS", "Kind", "Layout", "Question", "kind_of", "questions_of"]


class Layout(StrEnum):
    """How many of an item's clips one page holds."""

    SINGLE = "single"
    PAIR = "pair"
    ALL = "all"


@dataclass(frozen=True)
class Kind:
    key: str
    name: str
    summary: str
    low: int
    high: int
    layout: Layout
    check_answers: tuple[int, ...] = (1, 2, 3, 4, 5)
    """What an attention check can ask for. One beep means the first, two the second, and so on."""
    compares: bool = False
    """One answer is about the pair, and is positive when it favours B."""
    has_reference: bool = False
    fewest_checks: int = 4
    headline: tuple[str, ...] = ()
    """The questions whose mean is the kind's score. Without any, the first question is."""


@dataclass(frozen=True)
class Question:
    """`name` is for reports; `heading`, `text` and `labels` are what raters read."""

    key: str
    name: str
    heading: str
    text: str
    labels: dict[int, str]


_ALL = [
    Kind(
        "cmos",
        "CMOS",
        "Two systems side by side; each clip gets 1 to 5 for naturalness and for prosodic appropriateness.",
        1,
        5,
        Layout.PAIR,
        headline=("naturalness", "prosody"),
    ),
    Kind("mos", "MOS", "One clip at a time, from 1 to 5.", 1, 5, Layout.SINGLE),
    Kind(
        "comparative",
        "Comparative score",
        "Two systems side by side; how much better one is, from −3 to +3.",
        -3,
        3,
        Layout.PAIR,
        check_answers=(-3, -2, -1, 0, 1),
        compares=True,
    ),
    Kind(
        "preference",
        "Preference",
        "Two systems side by side; A, B or no preference.",
        -1,
        1,
        Layout.PAIR,
        check_answers=(-1, 0, 1),
        compares=True,
        fewest_checks=5,
    ),
    Kind(
        "similarity",
        "Similarity",
        "The speaker prompt and one clip; how alike the voices are, from 1 to 5.",
        1,
        5,
        Layout.SINGLE,
        has_reference=True,
    ),
    Kind(
        "mushra",
        "MUSHRA",
        "A reference, then every system, the hidden reference and an anchor; each from 0 to 100.",
        0,
        100,
        Layout.ALL,
        check_answers=(20, 40, 60, 80, 100),
        has_reference=True,
    ),
]
KINDS = {kind.key: kind for kind in _ALL}


# A test of reading, not listening. It is made from a judge's verdicts, and takes the judge's scale.
AUDIT = "audit"


def kind_of(test: ListeningTest) -> Kind:
    if test.kind != AUDIT:
        return KINDS[test.kind]
    points = len(test.questions[0]["labels"])
    answers = tuple(range(1, min(points, 5) + 1))
    summary = "One response at a time, read beside its reference."
    # The fewer the answers, the more checks it takes to catch a guesser.
    return Kind(
        AUDIT, "Verdict", summary, 1, points, Layout.SINGLE, answers, fewest_checks=max(4, 10 - 2 * points)
    )


def questions_of(test: ListeningTest) -> list[Question]:
    return [
        Question(
            **{**stored, "labels": dict(sorted((int(v), label) for v, label in stored["labels"].items()))}
        )
        for stored in test.questions
    ]
