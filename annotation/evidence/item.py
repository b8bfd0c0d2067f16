"""All that is known about one item: each system's output, with its ratings, comments and scores."""

import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from annotation.evidence.breakdown import figure
from annotation.evidence.grades import grade_text, marked_errors
from annotation.evidence.marked_words import MarkedText, marked_texts
from annotation.listening.counted_ratings import counting
from annotation.listening.kinds.base import Kind, kind_of, questions_of
from annotation.models import Item, ListeningTest, Output, Rating, Score
from annotation.models.ordering import Natural
from annotation.reports.wording.cells import decimal
from annotation.scoring.stored import SUITE_PREFIX
from autometrics.suites import find_suite
from autometrics.text.edits import Stretch, align, is_unspaced, tokens_to_compare
from autometrics.text.markup import markup_step

_PREFERENCES = {-1: "lost", 0: "tied", 1: "won"}


@dataclass
class Evidence:
    """`ratings` holds each question's name, mean and spread of answers; `scores` each metric's value."""

    output: Output
    ratings: list[tuple[str, str, str]] = field(default_factory=list)
    comments: list[tuple[str, str, str]] = field(default_factory=list)
    scores: list[tuple[str, str]] = field(default_factory=list)
    remarks: list[tuple[str, str]] = field(default_factory=list)
    transcript: str | None = None
    marked: list[Stretch] = field(default_factory=list)
    raters_marks: MarkedText | None = None


def evidence_for(item: Item, test: ListeningTest | None) -> list[Evidence]:
    outputs = (
        item.outputs.filter(system__study=item.study_id)
        .select_related("system")
        .order_by(Natural("system__name"), "system__version", Natural("take"))
    )
    found = {output.pk: Evidence(output) for output in outputs}
    in_force = item.study.metrics.values("recipe")
    for score in (
        Score.objects.filter(output__in=outputs, recipe__in=in_force)
        .select_related("recipe")
        .order_by("recipe")
    ):
        _add_score(found[score.output_id], score, item)
    if test:
        _add_ratings(found, item, test)
        for output, text in marked_texts(item, test).items():
            found[output].raters_marks = text
    return list(found.values())


def _add_score(evidence: Evidence, score: Score, item: Item) -> None:
    recipe = score.recipe
    evidence.transcript = score.details.get("transcript", evidence.transcript)
    if recipe.metric.startswith(SUITE_PREFIX):
        _add_grade(evidence, score, item)
        return
    if score.value is None:
        evidence.remarks.append((f"{recipe.label} failed", score.error))
        return
    evidence.scores.append((recipe.label, f"{figure(score.value, recipe.unit)} {recipe.unit}".strip()))
    if reason := score.details.get("reason"):
        evidence.remarks.append((recipe.label, reason))
    if recipe.metric in ("cer", "wer") and evidence.transcript is not None:
        normaliser, said = (
            recipe.settings.get("normaliser", "seed"),
            markup_step("markup" not in recipe.settings),
        )
        evidence.marked = _marked(said(item.text), said(evidence.transcript), item.language, normaliser)


def _add_grade(evidence: Evidence, score: Score, item: Item) -> None:
    suite = find_suite(item.study.suite)
    if score.value is None:
        evidence.scores.append(("Grade", "Failed"))
        evidence.remarks.append(("Why it failed", score.error))
    else:
        evidence.scores.append(("Grade", grade_text(suite, score.value)))
        evidence.marked = marked_errors(suite, item, evidence.output.text, score)
    for name, detail in score.details.items():
        # A judge's other details are bookkeeping, such as its tokens.
        is_wanted = name == "reason" if suite.uses_judge else name != "transcript"
        if is_wanted and isinstance(detail, str | int) and detail != "":
            evidence.remarks.append((name.replace("_", " ").capitalize(), str(detail)))


def _marked(text: str, transcript: str, language: str, normaliser: str) -> list[Stretch]:
    words = not is_unspaced(language)
    return align(*tokens_to_compare(text, transcript, language, normaliser, words=words), joiner=" " * words)


def _add_ratings(found: dict[int, Evidence], item: Item, test: ListeningTest) -> None:
    ratings = Rating.objects.filter(
        counting("trial__sitting__"), clip__test=test, clip__item=item, clip__variant="plain", counted=True
    )
    values: dict[tuple[int, str], list[int]] = defaultdict(list)
    for rating in ratings.select_related("clip", "versus", "trial__sitting__rater").order_by("pk"):
        sides = [(rating.clip, rating.value, rating.slot)]
        sides += [(rating.versus, -rating.value, 0)] if rating.versus else []
        for clip, value, slot in sides:
            assert clip.output_id is not None
            values[clip.output_id, rating.question].append(value)
            # A comment is about a page, so the reader needs to know which clip this one was.
            place = f"as {chr(ord('A') + slot)}" if len(rating.trial.stimuli) > 1 else ""
            comment = (rating.trial.sitting.rater.pseudonym, place, rating.trial.comment)
            if rating.trial.comment and comment not in found[clip.output_id].comments:
                found[clip.output_id].comments.append(comment)
    for question in questions_of(test):
        for pk, evidence in found.items():
            if answers := values.get((pk, question.key)):
                evidence.ratings.append((question.name, *_summed_up(answers, kind_of(test))))


def _summed_up(answers: list[int], kind: Kind) -> tuple[str, str]:
    """On the report's scale."""
    mean, words = statistics.fmean(answers), _PREFERENCES if kind.is_share else {}
    spread = (
        f"{words.get(value, decimal(value, 0))} (×{n})" for value, n in sorted(Counter(answers).items())
    )
    return decimal((mean + 1) / 2 if kind.is_share else mean), ", ".join(spread)
